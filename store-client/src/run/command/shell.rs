//! The shell that runs a suite's commands, set up so that any failing step fails the command.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::error::{Error, Result};

const JOBS: &str = include_str!("jobs.bash");
/// A step that starts so asks a question, as in `[ -f old ] && rm old`. No is not a failure.
const QUESTIONS: [&str; 9] = ["[", "[[", "((", "!", "test", "grep", "command", "which", "type"];

/// The program and its options. bash, since many a `sh` cannot see into a pipe.
static SHELL: LazyLock<Option<Vec<&str>>> = LazyLock::new(|| {
    let mut bash = vec!["bash", "+B", "-O", "expand_aliases"];
    // A script means what it means to this machine's `sh`, whose `echo` may read escapes.
    if succeeds(&["sh"], r#"[ "$(echo '\t')" != '\t' ]"#) {
        bash.extend(["-O", "xpg_echo"]);
    }
    [bash, vec!["sh"]].into_iter().find(|shell| succeeds(shell, "set -o pipefail"))
});

fn succeeds(shell: &[&str], script: &str) -> bool {
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).args(["-c", script]).env_remove("BASH_ENV");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().is_ok_and(|status| status.success())
}

/// The program and the arguments that run `script`.
pub fn arguments(script: &str) -> Result<Vec<String>> {
    let shell = SHELL.as_deref().ok_or_else(|| {
        Error::new("there is no shell here that notices a failure inside a pipe").hint("install bash")
    })?;
    let checking = [shell, &["-n"]].concat();
    let script = with_checked_lists(script, |start| {
        // An open here-document swallows what would otherwise be a mistake.
        succeeds(&checking, start) && !succeeds(&checking, &format!("{start}\n)"))
    });
    // On the script's first line, so that the shell's messages give the script's own line numbers.
    let (setup, prelude) = match shell[0] {
        "bash" => (r#"shopt -s inherit_errexit 2> /dev/null || :; eval "$1"; shift; "#, Some(JOBS)),
        _ => ("", None),
    };
    let script = format!("set -eo pipefail; {setup}{script}");
    Ok(shell.iter().copied().chain(["-c", &script, "sh"]).chain(prelude).map(str::to_owned).collect())
}

/// `set -e` overlooks a failure before `&&`, so each step that has one is followed by a look at its status.
/// `is_whole` says whether the start of a script ends between two steps.
fn with_checked_lists(script: &str, is_whole: impl Fn(&str) -> bool) -> String {
    let Some(last_list) = script.rfind("&&") else { return script.to_owned() };
    let (mut checked, mut start) = (String::new(), 0);
    for end in script.match_indices([';', '\n']).map(|(at, _)| at + 1) {
        let (before, after) = script.split_at(end);
        let is_escaped = before[..end - 1].ends_with('\\');
        if start > last_list || after.trim().is_empty() || is_escaped || !is_whole(before) {
            continue;
        }
        let step = &script[start..end];
        let asks = step.split_whitespace().next().is_some_and(|word| QUESTIONS.contains(&word));
        checked.push_str(step);
        if step.contains("&&") && !asks && !step.trim_start().starts_with('#') {
            checked.push_str("(exit $?); ");
        }
        start = end;
    }
    checked + &script[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str) -> (Option<i32>, String) {
        let arguments = arguments(script).unwrap();
        let output = Command::new(&arguments[0]).args(&arguments[1..]).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    }

    #[test]
    fn any_failing_step_fails_the_command() {
        for script in [
            "CRASH | cat",
            "CRASH\ntrue",
            "CRASH; true",
            "(CRASH; true)",
            "x=$(CRASH; true)",
            "for n in 1 2; do CRASH; true; done",
            "f() { CRASH; true; }; f",
            "CRASH && true\ntrue",
            "cd . && CRASH && true; true",
            "true &&\n  CRASH &&\n  true\n# done\ntrue",
            "CRASH & wait",
            "CRASH & sleep 0.2; sleep 0.1 & wait; true",
            "CRASH & a=$!; true & wait $a $!",
            "(CRASH & wait)",
            "CRASH & sleep 0.3",
        ] {
            assert_eq!(run(&script.replace("CRASH", "sh -c 'exit 3'")).0, Some(3), "{script}");
        }
    }

    #[test]
    fn a_script_that_handles_its_failures_means_what_it_did() {
        for (script, printed) in [
            ("false || true\necho a", "a\n"),
            ("[ -f /absent ] && echo old\necho a", "a\n"),
            ("if false && true; then\n  echo b\nfi\necho a", "a\n"),
            ("true && cat <<END\nx && y; z\nEND\necho a", "x && y; z\na\n"),
            ("true && echo 'x;\ny' \\; z \\\n  w\necho a", "x;\ny ; z w\na\n"),
            ("case x in x) true && echo b;; esac; echo a # c && d; e\necho f", "b\na\nf\n"),
            ("false & wait $! || true; wait; echo a", "a\n"),
            ("sleep 9 & kill $!; wait; echo a", "a\n"),
            ("set -u; true & (wait); wait; echo {a,b} $# $0", "{a,b} 0 sh\n"),
            ("true b; echo $_", "b\n"),
        ] {
            assert_eq!(run(script), (Some(0), printed.to_owned()), "{script}");
        }
    }
}
