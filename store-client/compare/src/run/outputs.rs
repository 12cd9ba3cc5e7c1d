//! What a run's files amount to: some are parts of another, and an archive holds several.

use std::collections::{BTreeMap, BTreeSet};

use crate::rules::Rules;
use basemint_formats::{self as formats, Reach};
use basemint_model::{Container, Input, ReadError, Source, Stored};

/// One file, with those that are compared through it.
#[derive(Clone)]
pub struct Output {
    /// The file that is read. It has the output's name, unless that is a folder's.
    pub lead: String,
    pub parts: Vec<String>,
}

impl Output {
    pub fn files(&self) -> impl Iterator<Item = &String> {
        [&self.lead].into_iter().chain(&self.parts)
    }
}

/// The other files that reading `lead` opens. Rules know it as `name`.
pub fn reach(files: &Container, lead: &str, name: &str, rules: &Rules) -> Reach {
    files.open(lead).map(|source| Reach::of(name, &source, &rules.for_file(name).read)).unwrap_or_default()
}

/// Each file is in at least one. `named` gives the name by which rules know a file.
pub fn outputs(files: &Container, rules: &Rules, named: &dyn Fn(&str) -> String) -> BTreeMap<String, Output> {
    let led = |lead: &str| {
        let name = named(formats::output_name(lead));
        let parts =
            if rules.ignores_file(&name) { BTreeSet::new() } else { reach(files, lead, &name, rules).parts };
        // A part that has rules of its own is compared under those too.
        Output {
            lead: lead.into(),
            parts: parts.into_iter().filter(|part| !rules.sets_apart(&named(part), &name)).collect(),
        }
    };
    let mut leads = Vec::from_iter(files.names("").filter(|name| formats::may_lead(name)).map(led));
    // The largest come first, so that two which list each other do not both vanish.
    leads.sort_by_key(|output| std::cmp::Reverse(output.parts.len()));
    let (mut outputs, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for output in
        leads.into_iter().chain(files.names("").map(|name| Output { lead: name.into(), parts: Vec::new() }))
    {
        if !taken.contains(&output.lead) {
            taken.extend(output.files().cloned());
            let name = Some(formats::output_name(&output.lead)).filter(|name| !outputs.contains_key(*name));
            outputs.insert(name.unwrap_or(&output.lead).to_owned(), output);
        }
    }
    outputs
}

/// An output, or a member of one that is an archive.
pub struct Leaf {
    pub name: String,
    files: Container,
    lead: String,
    /// Its members follow it, and hold all its values.
    pub is_archive: bool,
}

impl Leaf {
    pub fn input(&self) -> Input<'_> {
        Input::Member(&self.files, &self.lead)
    }
}

/// For what is asked of each file alone.
pub fn leaves<'a>(files: impl IntoIterator<Item = (&'a str, Input<'a>)>, rules: &Rules) -> Vec<Leaf> {
    let (mut all, mut stored) = (Vec::new(), BTreeMap::new());
    for (name, input) in files {
        match input {
            Input::Member(files, lead) => add(name.into(), files, lead, rules, &mut all),
            Input::Path(path) => drop(stored.insert(name.to_owned(), Stored::At(path.into()))),
            Input::Bytes(bytes) => drop(stored.insert(name.to_owned(), Stored::Open(bytes.to_vec().into()))),
        }
    }
    add_all("", &Container::new(stored), rules, &mut all);
    all
}

fn add_all(prefix: &str, files: &Container, rules: &Rules, all: &mut Vec<Leaf>) {
    let named = |name: &str| format!("{prefix}{name}");
    outputs(files, rules, &named)
        .into_iter()
        .for_each(|(name, output)| add(named(&name), files, &output.lead, rules, all));
}

fn add(name: String, files: &Container, lead: &str, rules: &Rules, all: &mut Vec<Leaf>) {
    let is_read = !rules.ignores_file(&name) || rules.bounds_reach(&name);
    let opened = files.open(lead).ok().filter(|_| is_read).map(|source| members(&name, &source, rules));
    let leaf = Leaf { name: name.clone(), files: files.clone(), lead: lead.into(), is_archive: false };
    match opened {
        Some(Ok(Some(members))) => {
            all.push(Leaf { is_archive: true, ..leaf });
            add_all(&format!("{name}/"), &members, rules, all);
        }
        Some(Err(cause)) => {
            all.push(Leaf { files: Container::new([(lead.into(), Stored::Lacking(cause))].into()), ..leaf })
        }
        _ => all.push(leaf),
    }
}

/// None unless it is an archive that no rule converts.
pub(super) fn members(name: &str, source: &Source, rules: &Rules) -> Result<Option<Container>, ReadError> {
    let read = rules.for_file(name).read;
    if read.convert.is_some() { Ok(None) } else { formats::members(name, source, &read) }
}

/// Those that hold values.
pub(super) fn inputs(leaves: &[Leaf]) -> Vec<(&str, Input<'_>)> {
    leaves.iter().filter(|leaf| !leaf.is_archive).map(|leaf| (leaf.name.as_str(), leaf.input())).collect()
}
