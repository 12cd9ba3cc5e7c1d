//! Finds a rule that can never win any of its settings.

use std::collections::HashMap;

use super::{Compiled, Rule, RuleError, RuleTable};

/// Refuses a list in which earlier rules shadow one wholly. It is for the rules that one person wrote in
/// one place: flags are meant to shadow a project's rules, and those a preset's.
pub fn require_reachable(tables: &[RuleTable]) -> Result<(), RuleError> {
    let rules = RuleTable::flatten(tables);
    let table_of =
        Vec::from_iter(tables.iter().enumerate().flat_map(|(nth, table)| table.0.iter().map(move |_| nth)));
    // The patterns of a list may overlap, as long as one of them can win.
    let mut hopes = Vec::from_iter(tables.iter().map(|table| table.0.len()));
    let compiled: Vec<_> =
        (0..).zip(&rules).map(|(rank, rule)| Compiled::new(rule, rank)).collect::<Result<_, _>>()?;
    let settings = Vec::from_iter(rules.iter().map(Rule::settings));
    let mut by_words = HashMap::<_, Vec<&Compiled>>::new();
    for (rank, later) in compiled.iter().enumerate() {
        // A plain selector covers another only if that has its last word. So no rule need meet all the others.
        let [cases, files, keys] =
            selectors(&later.rule).map(|selector| Vec::from_iter(words(selector).map(Some).chain([None])));
        let mut covering = Vec::new();
        for (&case, &file) in cases.iter().flat_map(|case| files.iter().map(move |file| (case, file))) {
            let candidates = keys.iter().filter_map(|&key| by_words.get(&[case, file, key])).flatten();
            covering.extend(candidates.copied().filter(|earlier| earlier.covers(later)));
        }
        covering.sort_by_key(|earlier| earlier.rank);
        let is_plain = |selector: &&str| !selector.contains(['*', '?', '[', '{']);
        by_words
            .entry(selectors(&later.rule).map(|selector| words(selector.filter(is_plain)).last()))
            .or_default()
            .push(later);
        let winner = |(name, value): (&String, &toml::Value)| {
            covering.iter().find(|earlier| match (name.as_str(), settings[earlier.rank].get(name)) {
                (_, None) | ("aliases" | "ignore_rows" | "ignore_text", _) => false,
                // Said again of one key or file, these mean more: see `SelectRules`, and what makes a table.
                ("ignore" | "key_columns", Some(theirs)) => theirs != value,
                _ => true,
            })
        };
        let winners: Option<Vec<_>> = settings[rank].iter().map(winner).collect();
        if let Some(earlier) = winners.and_then(|winners| winners.into_iter().min_by_key(|rule| rule.rank)) {
            hopes[table_of[rank]] -= 1;
            if hopes[table_of[rank]] == 0 {
                let [rule, by] = [later, *earlier]
                    .map(|one| format!("[[compare]] {} ({})", table_of[one.rank] + 1, one.rule));
                return Err(RuleError::Shadowed { rule, by });
            }
        }
    }
    Ok(())
}

fn selectors(rule: &Rule) -> [Option<&str>; 3] {
    [&rule.case, &rule.file, &rule.key].map(Option::as_deref)
}

fn words(selector: Option<&str>) -> impl Iterator<Item = &str> {
    selector.unwrap_or_default().split(['/', '.', '@']).filter(|word| !word.is_empty())
}
