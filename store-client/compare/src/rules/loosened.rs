//! Finds each way in which new rules let more pass than old ones.
//!
//! The keys in a file are unknown here. So each `key` and `line` pattern stands for a key, and so does each two that may
//! overlap, if one of them belongs to a rule that changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::looser::reads_looser;
use super::{Compiled, FileRules, KeyRules, Rules};

/// The `key` and the `line` by which a rule selects within a file.
type Part<'r> = [Option<&'r str>; 2];

fn part(compiled: &Compiled) -> Part<'_> {
    [compiled.rule.key.as_deref(), compiled.rule.line.as_deref()]
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loosening {
    pub change: String,
    /// Those that it reaches, in words. Empty for a setting of the whole case.
    pub files: String,
}

impl fmt::Display for Loosening {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}{}", self.change, if self.files.is_empty() { "" } else { " in " }, self.files)
    }
}

/// Each loosening that reaches any of these files, between two versions of one case's rules.
pub fn loosened(
    base: &Rules,
    head: &Rules,
    file_names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Vec<Loosening> {
    let (mut order, mut files_of, mut known) = (Vec::new(), HashMap::<_, Vec<String>>::new(), HashMap::new());
    for name in file_names.into_iter().flat_map(|name| with_members(name.as_ref(), [base, head])) {
        let name = name.as_str();
        let sides = [base.for_file(name), head.for_file(name)];
        let reach = (!base.ignores_file(name), [base, head].map(|rules| rules.bounds_reach(name)));
        let ranks = sides.each_ref().map(|side| Vec::from_iter(side.rules.iter().map(|rule| rule.rank)));
        let changes = known.entry((ranks, reach, basemint_formats::extension(name))).or_insert_with(|| {
            let mut changes = of_file(&sides, reach);
            for (setting, differs) in [
                ("metrics", base.metrics() != head.metrics()),
                ("scenarios", base.scenarios() != head.scenarios()),
            ] {
                changes.extend((differs && reach.0).then(|| format!("`{setting}` changed")));
            }
            changes
        });
        for change in changes {
            let files = files_of.entry(change.clone()).or_default();
            order.extend(files.is_empty().then(|| change.clone()));
            files.extend(files.last().is_none_or(|last| last != name).then(|| name.to_owned()));
        }
    }
    let loosening = |change: String| {
        let files = match &files_of[&change][..] {
            [only] => only.clone(),
            files => format!("{} or {} more", files[0], files.len() - 1),
        };
        Loosening { change, files }
    };
    order.into_iter().map(loosening).collect()
}

/// An archive's members are unknown here too. So each `file` pattern stands for one.
fn with_members(name: &str, sides: [&Rules; 2]) -> Vec<String> {
    static WILDCARD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[*?]+|\[([^\]])[^\]]*\]|\{([^,}]*)[^}]*\}").expect("it is valid"));
    let rules =
        sides.into_iter().filter(|_| basemint_formats::may_be_archive(name)).flat_map(Rules::applying);
    let members = rules.filter_map(|rule| {
        let last = rule.file.as_deref()?.trim_end_matches('/');
        let example = WILDCARD.replace_all(last, |found: &Captures| {
            found.get(1).or(found.get(2)).map_or("x", |first| first.as_str()).to_owned()
        });
        let inside =
            example.trim_start_matches('/').splitn(name.matches('/').count() + 2, '/').last()?.to_owned();
        let below = format!("{name}/{}", example.trim_start_matches("x/"));
        Some([format!("{name}/{inside}"), below])
    });
    let reaches_more = |member: &String| {
        sides.iter().any(|rules| rules.for_file(member).rules.len() > rules.for_file(name).rules.len())
    };
    [name.to_owned()].into_iter().chain(BTreeSet::from_iter(members.flatten().filter(reaches_more))).collect()
}

/// `counted` says whether the base compares the file at all, and `bounded` whether each side bounds it.
fn of_file(sides: &[FileRules; 2], (counted, bounded): (bool, [bool; 2])) -> Vec<String> {
    let by_key = sides.each_ref().map(|side| {
        let mut by_key = HashMap::<_, Vec<&Compiled>>::new();
        side.rules.iter().for_each(|rule| by_key.entry(part(rule)).or_default().push(rule));
        by_key
    });
    let changes_for = |keys: &[Part]| {
        let [base, head] = by_key.each_ref().map(|by_key| {
            let keys = keys.iter().copied().chain([Part::default()]);
            let mut rules = Vec::from_iter(keys.filter_map(|key| by_key.get(&key)).flatten());
            rules.sort_by_key(|rule| rule.rank);
            KeyRules::merged(rules.into_iter().map(|rule| &rule.settings))
        });
        let mut changes = if bounded[0] { head.bounds.looser_than(&base.bounds) } else { Vec::new() };
        changes.extend(counted.then(|| head.looser_than(&base)).into_iter().flatten());
        changes
    };
    let general = changes_for(&[]);
    let all = patterns(sides.iter().flat_map(|side| side.rules.iter().copied()));
    let own = BTreeMap::from_iter(all.keys().map(|&key| (key, changes_for(&[key]))));
    let mut changes = general.clone();
    let mut add = |part: &Part, found: &[String], known: &[&Vec<String>]| {
        let selectors = ["key", "line"]
            .into_iter()
            .zip(part)
            .filter_map(|(name, pattern)| Some(format!("{name} `{}`", (*pattern)?)));
        let part = Vec::from_iter(selectors).join(" and ");
        let fresh = found.iter().filter(|change| !known.iter().any(|known| known.contains(change)));
        changes.extend(fresh.map(|change| format!("{change} for {part}")));
    };
    own.iter().for_each(|(key, found)| add(key, found, &[&general]));
    let edited = patterns(edited(&sides[0].rules, &sides[1].rules));
    let may_be_text = sides.iter().any(|side| basemint_formats::may_be_text(side.name, &side.read));
    // A number in text has several names.
    let may_overlap = |one: &Compiled, other: &Compiled| {
        may_be_text
            || one.key.as_ref().zip(other.key.as_ref()).is_none_or(|(one, other)| one.may_overlap(other))
    };
    for (key, rule) in &edited {
        let is_new_pair = |other: &Part| other < key || !edited.contains_key(other);
        for (other, _) in all.iter().filter(|(other, theirs)| is_new_pair(other) && may_overlap(rule, theirs))
        {
            add(key, &changes_for(&[*key, *other]), &[&general, &own[key], &own[other]]);
        }
    }
    if bounded == [true, false] && !changes.iter().any(|change| change.contains("` was removed")) {
        changes.push("its bounds no longer apply".into());
    }
    changes.extend(counted.then(|| reads_looser(&sides[1].read, &sides[0].read)).into_iter().flatten());
    let mut seen = BTreeSet::new();
    changes.retain(|change| seen.insert(change.clone()));
    changes
}

fn patterns<'r>(rules: impl Iterator<Item = &'r Compiled>) -> BTreeMap<Part<'r>, &'r Compiled> {
    rules.filter(|compiled| compiled.rule.names_key()).map(|compiled| (part(compiled), compiled)).collect()
}

/// What lies between the rules that both lists start with, and those that both end with.
fn edited<'r>(base: &'r [&'r Compiled], head: &'r [&'r Compiled]) -> impl Iterator<Item = &'r Compiled> {
    let are_same = |(old, new): &(&&Compiled, &&Compiled)| old.rule == new.rule;
    let start = base.iter().zip(head).take_while(are_same).count();
    let end = base[start..].iter().rev().zip(head[start..].iter().rev()).take_while(are_same).count();
    base[start..base.len() - end].iter().chain(&head[start..head.len() - end]).copied()
}
