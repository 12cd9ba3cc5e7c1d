//! As much of XPath as XDMF's writers use to share a mesh between steps.

use std::sync::LazyLock;

use regex::Regex;

use crate::xml::Element;
use basemint_model::ReadError;
use basemint_model::binary::unsupported;

static STEP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(//?)([\w:]+|\*)((?:\[(?:[^\]'"]|'[^']*'|"[^"]*")*\])*)"#).expect("it is valid")
});
static CONDITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\[((?:[^\]'"]|'[^']*'|"[^"]*")*)\]"#).expect("it is valid"));

/// `document` has the root as its only child.
pub(super) fn select<'e>(document: &'e Element, path: &str) -> Result<Vec<&'e Element>, ReadError> {
    let (mut found, mut rest) = (vec![document], path.trim());
    while !rest.is_empty() {
        let (whole, [axis, name, conditions]) =
            STEP.captures(rest).ok_or_else(|| unsupported(format_args!("the path {path}")))?.extract();
        rest = &rest[whole.len()..];
        let mut nth = 0;
        while axis == "//" && nth < found.len() {
            found.extend(&found[nth].children);
            nth += 1;
        }
        let mut next = Vec::new();
        for parent in found {
            let mut children =
                Vec::from_iter(parent.children.iter().filter(|child| name == "*" || child.name == name));
            for (_, [condition]) in CONDITION.captures_iter(conditions).map(|captures| captures.extract()) {
                let kept = children.into_iter().zip(1..).map(|(child, nth)| {
                    holds(condition.trim(), child, nth).map(|holds| holds.then_some(child))
                });
                children = kept
                    .collect::<Option<Vec<_>>>()
                    .ok_or_else(|| unsupported(format_args!("the path {path}")))?
                    .into_iter()
                    .flatten()
                    .collect();
            }
            next.extend(children);
        }
        next.dedup_by_key(|element| std::ptr::from_ref(*element));
        found = next;
    }
    if found.is_empty() { Err(ReadError::new(format!("nothing is at {path}"))) } else { Ok(found) }
}

/// None for a condition of another form.
fn holds(condition: &str, element: &Element, nth: usize) -> Option<bool> {
    if let Some((name, value)) = condition.strip_prefix('@').and_then(|test| test.split_once('=')) {
        return Some(element.get(name.trim()) == Some(value.trim().trim_matches(['\'', '"'])));
    }
    let names =
        condition.split(" or ").map(|test| test.trim().strip_prefix("self::")).collect::<Option<Vec<_>>>();
    names
        .map(|names| names.contains(&element.name.as_str()))
        .or_else(|| Some(condition.parse() == Ok(nth)).filter(|_| condition.parse::<usize>().is_ok()))
}
