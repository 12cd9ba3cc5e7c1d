//! The ways in which a branch's settings let more of a case's results pass than its base's.

use basemint_compare::{Loosening, Rule, Rules, loosened};
use basemint_config::client::Rounding;

use super::{Case, words_of};

#[derive(Default)]
pub struct Loosenings {
    /// They take a new version of the case.
    pub bare: Vec<Loosening>,
    /// Their rules give a `reason` instead.
    pub with_reason: Vec<Loosening>,
}

/// `files` are the outputs that either baseline names.
pub fn loosenings(base: &Case, head: &Case, files: &[&str]) -> Loosenings {
    let (old, mut all) = (base.rules(), loosened(&base.rules(), &head.rules(), files));
    let mut bare = without_new_reasons(base, head).map_or(all.clone(), |new| loosened(&old, &new, files));
    all.retain(|loosening| !bare.contains(loosening));
    bare.extend(
        of_settings(base, head, files).into_iter().map(|change| Loosening { change, files: String::new() }),
    );
    Loosenings { bare, with_reason: all }
}

/// Whether a rule has become tighter for any of `files`.
pub fn is_tightened(base: &Case, head: &Case, files: &[&str]) -> bool {
    !loosened(&without_new_reasons(base, head).unwrap_or_else(|| head.rules()), &base.rules(), files)
        .is_empty()
}

/// The head's rules, with the base's put back for those that give a new `reason`. One that the base gives
/// already was for an earlier change.
fn without_new_reasons(base: &Case, head: &Case) -> Option<Rules> {
    let (old, new) = (base.rules(), head.rules());
    let selects_alike = |one: &Rule, other: &Rule| one.selectors() == other.selectors();
    let has_new_reason = |rule: &Rule| {
        rule.reason.is_some()
            && !old.applying().any(|earlier| selects_alike(earlier, rule) && earlier.reason == rule.reason)
    };
    new.applying().find(|rule| has_new_reason(rule))?;
    let rules = new.applying().flat_map(|rule| match has_new_reason(rule) {
        true => Vec::from_iter(old.applying().filter(|earlier| selects_alike(earlier, rule))),
        false => vec![rule],
    });
    Some(Rules::new(rules).ok()?.for_case(&head.id))
}

fn of_settings(base: &Case, head: &Case, files: &[&str]) -> Vec<String> {
    let (old, new) = (base.suite, head.suite);
    let is_xfail_wider = head.xfail.is_some_and(|new| !base.xfail.is_some_and(|old| new.lies_within(old)));
    let is_committed_narrower =
        old.committed.as_ref().is_some_and(|old| !new.committed.as_ref().is_some_and(|new| new.covers(old)));
    let changes = [
        (is_xfail_wider, "`xfail` is new, or excuses more"),
        (base.execute.is_some() && head.execute.is_none(), "`execute` was removed"),
        (
            base.is_executed_by_gate() && head.execute.is_some() && !head.is_executed_by_gate(),
            "`execution_paths` is now empty",
        ),
        (old.extract.is_some() && new.extract.is_none(), "`extract` was removed"),
        (!head.native.covers(base.native), "`native` is narrower"),
        (is_committed_narrower, "`committed` is narrower"),
        (new.significant_figures < old.significant_figures, "`significant_figures` is lower"),
        (
            old.rounding == Rounding::Baseline && new.rounding == Rounding::Both,
            "`rounding` now rounds both sides",
        ),
    ];
    let redacted = new
        .redact
        .iter()
        .filter(|rule| !old.redact.contains(rule) && files.iter().any(|file| rule.applies_to(file)));
    let changes = changes.into_iter().filter(|(holds, _)| *holds).map(|(_, change)| change.to_owned());
    let (rules, changed) = (head.rules(), &base.project.changed_since);
    let scripts = rules
        .conversions(files)
        .flat_map(|command| changed.iter().filter(move |file| is_named_in(command, file)));
    let changes = changes.chain(scripts.map(|file| format!("`convert` runs {file}, which has changed")));
    let changes =
        changes.chain(redacted.map(|rule| format!("a new `redact` rule hides `{}`", rule.subject())));
    changes.chain(of_ensemble(base, head)).collect()
}

fn of_ensemble(base: &Case, head: &Case) -> Vec<String> {
    let (old, new) = match (base.ensemble, head.ensemble) {
        (Some(old), Some(new)) => (old, new),
        (None, None) => return Vec::new(),
        (None, _) => return vec!["`ensemble` was set".into()],
        (_, None) => return vec!["`ensemble` was removed".into()],
    };
    // Such a rule takes a quantity out of the tests, even where a rule for all files was as wide before.
    let (earlier, rules) = (base.rules(), head.rules());
    let is_new = |rule: &&Rule| {
        let covers = |known: &Rule| {
            known.selectors() == rule.selectors() && known.rtol >= rule.rtol && known.atol >= rule.atol
        };
        rule.names_key()
            && rule.rtol.into_iter().chain(rule.atol).any(|size| size > 0.0)
            && !earlier.applying().any(covers)
    };
    let outranking =
        rules.applying().filter(is_new).map(|rule| format!("the tolerance of {rule} outranks the ensemble"));
    new.looser_than(&old).into_iter().chain(outranking).collect()
}

/// As a path, or as Python's module or package.
fn is_named_in(command: &str, file: &str) -> bool {
    words_of(command)
        .flat_map(|word| word.split('"'))
        .map(|word| {
            word.rsplit_once("_DIR")
                .map_or(word, |(_, rest)| rest.trim_start_matches(['}', '/']))
                .trim_start_matches("./")
        })
        .any(|word| {
            let module = word.replace('.', "/");
            file == word
                || file.strip_suffix(".py").is_some_and(|stem| {
                    !word.is_empty() && (stem == module || stem.starts_with(&format!("{module}/")))
                })
        })
}
