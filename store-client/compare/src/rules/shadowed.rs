//! Finds a rule that can never win any of its settings.

use super::{Compiled, Rule, RuleError};

/// Refuses a list in which earlier rules shadow one wholly. It is for the rules that one person wrote in
/// one place: flags are meant to shadow a project's rules, and those a preset's.
pub fn require_reachable(rules: &[Rule]) -> Result<(), RuleError> {
    let compiled: Vec<_> =
        (0..).zip(rules).map(|(rank, rule)| Compiled::new(rule, rank)).collect::<Result<_, _>>()?;
    let settings = Vec::from_iter(rules.iter().map(Rule::settings));
    for (rank, later) in compiled.iter().enumerate() {
        let covering = Vec::from_iter(compiled[..rank].iter().filter(|earlier| earlier.covers(later)));
        let winner = |(name, value): (&String, &toml::Value)| {
            covering.iter().find(|earlier| match (name.as_str(), settings[earlier.rank].get(name)) {
                (_, None) | ("aliases" | "ignore_rows", _) => false,
                // Said again of one key or file, these mean more: see `SelectRules`, and what makes a table.
                ("ignore" | "key_columns", Some(theirs)) => theirs != value,
                _ => true,
            })
        };
        let winners: Option<Vec<_>> = settings[rank].iter().map(winner).collect();
        if let Some(earlier) = winners.and_then(|winners| winners.into_iter().min_by_key(|rule| rule.rank)) {
            let [rule, by] =
                [later, earlier].map(|one| format!("[[compare]] {} ({})", one.rank + 1, one.rule));
            return Err(RuleError::Shadowed { rule, by });
        }
    }
    Ok(())
}
