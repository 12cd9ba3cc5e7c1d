//! Rewrites a script so that `set -e` sees the failures that it otherwise overlooks.

use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

/// A step that starts so asks a question, as in `[ -f old ] && rm old`. No is not a failure.
const QUESTIONS: [&str; 6] = ["test ", "grep ", "command -v ", "which ", "type ", "hash "];
/// Makes the step before it a statement of its own. Where `set -e` is off, the list means what it did.
const AND: &str = "; (exit $?) &&";
const WATCH: &str = "trap '_basemint_step_failed $?' ERR; ";
/// In case the script sets an `EXIT` trap of its own.
const END: &str = "\n_basemint_end";

/// Those of the shell's own commands that can start others, or look at them.
const OF_THE_SHELL: [&str; 12] =
    [".", "builtin", "command", "coproc", "eval", "exec", "fc", "kill", "source", "time", "trap", "wait"];

fn parse(script: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("Cargo.lock pairs the two crates");
    parser.parse(script, None)
}

/// The name of the one command that `script` is, as it is written there, unless it could hide a second step.
pub fn only_command(script: &str) -> Option<&str> {
    let tree = parse(script)
        .filter(|_| !["$(", "<(", ">(", "`", "<<", "${ ", "${|"].iter().any(|mark| script.contains(mark)))?;
    let mut step =
        Some(tree.root_node()).filter(|root| !root.has_error() && root.child_count() == 1)?.child(0)?;
    if step.kind() == "redirected_statement" {
        step = step.child(0)?;
    }
    let name = &script[step.child_by_field_name("name").filter(|_| step.kind() == "command")?.byte_range()];
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-/".contains(c));
    let is_a_path = name.starts_with('"') && name.ends_with('"') && name.contains('/');
    (is_plain && !OF_THE_SHELL.contains(&name) || is_a_path).then_some(name)
}

/// `is_bash` allows for what `jobs.bash` defines. Lines keep their numbers.
pub fn checked(script: &str, is_bash: bool) -> String {
    let Some(tree) = parse(script) else { return script.to_owned() };
    let (mut edits, mut nodes) = (Vec::<(Range<usize>, &str)>::new(), vec![tree.root_node()]);
    while let Some(node) = nodes.pop() {
        if node.kind() == "&&" && follows_a_step(node, script) {
            edits.push((node.byte_range(), AND));
        }
        edits.extend(start_of_unseen_steps(node, script).filter(|_| is_bash).map(|at| (at..at, WATCH)));
        nodes.extend(node.children(&mut node.walk()).filter(|child| !child.is_error()));
    }
    edits.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
    let mut checked = script.to_owned();
    edits.into_iter().for_each(|(place, text)| checked.replace_range(place, text));
    if is_bash && !tree.root_node().has_error() && !script.ends_with('\\') {
        checked.push_str(END);
    }
    checked
}

/// Whether a failure before this `&&` is one that the script neither asks about nor handles.
fn follows_a_step(and: Node, script: &str) -> bool {
    let Some(list) = and.parent().filter(|list| ["list", "heredoc_redirect"].contains(&list.kind())) else {
        return false;
    };
    let is_part =
        |node: &Node| ["list", "pipeline", "redirected_statement", "heredoc_redirect"].contains(&node.kind());
    let mut wholes = std::iter::successors(Some(list), |part| part.parent().filter(is_part));
    // A job's status is that of its whole list.
    let is_handled = wholes.any(|whole| {
        let is_a_later_or = |child: Node| child.kind() == "||" && child.start_byte() > and.start_byte();
        whole.children(&mut whole.walk()).any(is_a_later_or)
            || whole.next_sibling().is_some_and(|next| next.kind() == "&")
    });
    !is_handled && !list.child(0).is_some_and(|before| only_asks(before, script))
}

fn only_asks(step: Node, script: &str) -> bool {
    let asks = |part: Option<Node>| part.is_some_and(|part| only_asks(part, script));
    match step.kind() {
        "test_command" | "negated_command" => true,
        "list" => asks(step.child(0)) && asks(step.children(&mut step.walk()).last()),
        "pipeline" => asks(step.children(&mut step.walk()).last()),
        "redirected_statement" => asks(step.child(0)),
        _ => QUESTIONS.iter().chain(&["(("]).any(|start| script[step.byte_range()].starts_with(start)),
    }
}

/// Where the steps of `echo "$(STEP)"` or `cat <(STEP)` start. The shell throws their status away.
fn start_of_unseen_steps(node: Node, script: &str) -> Option<usize> {
    let first = node
        .named_child(0)
        .filter(|_| ["command_substitution", "process_substitution"].contains(&node.kind()))?;
    let mut around = std::iter::successors(node.parent(), Node::parent);
    let is_asked_about = around.any(|outer| ["test_command", "negated_command"].contains(&outer.kind()));
    let is_a_step = !["file_redirect", "comment", "subshell"].contains(&first.kind());
    let is_assigned = node.parent().is_some_and(|outer| {
        outer.kind() == "variable_assignment"
            && outer.parent().is_none_or(|step| !["command", "declaration_command"].contains(&step.kind()))
    });
    (is_a_step && !is_assigned && !is_asked_about && !only_asks(first, script)).then(|| first.start_byte())
}
