//! The shape of the tree: imports run one way, and no folder is a long flat list.

#![allow(clippy::unwrap_used, reason = "helpers of tests are tests too")]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const MOST_FILES: usize = 25;

/// A module may import only those before it. In any other crate, some such order must exist.
const ORDERS: [(&str, &str); 3] = [
    (
        "store-client/src",
        "error system terminal project git store retention run verdict archive baseline gate review report shard \
         interop setup cli",
    ),
    ("store-client/compare/src", "rules evidence stats outcome select judge interop align walk run"),
    (
        "store-server/src",
        "failpoint signal data_dir remote auth index backend retention vault upkeep uploads http cli",
    ),
];

/// The one import that may run backwards: a block of a VTK collection is a file of any format.
const RECURSION: (&str, &str, &str) = ("store-client/formats/src", "mesh", "registry");

fn files() -> Vec<PathBuf> {
    let flags = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let listing = Command::new("git").args(flags).current_dir(REPOSITORY).output().unwrap();
    assert!(listing.status.success(), "{listing:?}");
    let names = String::from_utf8(listing.stdout).unwrap();
    names
        .split_terminator('\0')
        .map(PathBuf::from)
        .filter(|name| Path::new(REPOSITORY).join(name).exists())
        .collect()
}

/// Without its comments and its tests.
fn code_of(file: &Path) -> String {
    let text = std::fs::read_to_string(Path::new(REPOSITORY).join(file)).unwrap();
    let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    lines.filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// Of each top-level module of the crate in `source`: the others that it imports, itself or by way of `lib.rs`.
fn imports(source: &Path, files: &[PathBuf]) -> BTreeMap<String, BTreeSet<String>> {
    let members = files.iter().filter_map(|file| {
        let below =
            file.strip_prefix(source).ok().filter(|_| file.extension().is_some_and(|end| end == "rs"))?;
        let top = below.iter().next()?.to_str()?.trim_end_matches(".rs");
        let depth = below.iter().count() - usize::from(below.ends_with("mod.rs"));
        (!["lib", "main", "tests"].contains(&top) && !below.ends_with("tests.rs"))
            .then_some((top, depth, file))
    });
    let (members, root) = (Vec::from_iter(members), code_of(&source.join("lib.rs")));
    let mut homes = BTreeMap::from_iter(members.iter().map(|(top, ..)| (*top, *top)));
    let (export, name) = (
        Regex::new(r"use (?:self::|crate::)?(\w+)::([^;]*);").unwrap(),
        Regex::new(r"(\w+)(?:::\w+)*").unwrap(),
    );
    for (_, [top, names]) in export.captures_iter(&root).map(|found| found.extract()) {
        if homes.get(top) == Some(&top) {
            names.split([' ', ',', '{', '}', ':']).for_each(|name| _ = homes.entry(name).or_insert(top));
        }
    }
    let path = Regex::new(r"(crate::|(?:super::)+)(\w+|\{[^;]*\})").unwrap();
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for (top, depth, file) in &members {
        let code = code_of(file);
        let paths = path.captures_iter(&code).map(|found| found.extract().1);
        let from_root = paths.filter(|[start, _]| *start == "crate::" || *start == "super::".repeat(*depth));
        let names =
            from_root.flat_map(|[_, rest]| name.captures_iter(rest).map(|found| found.extract::<1>().1[0]));
        let others = names.filter_map(|name| homes.get(name)).filter(|home| *home != top);
        imports.entry(top.to_string()).or_default().extend(others.map(ToString::to_string));
    }
    imports
}

#[test]
fn imports_follow_the_stated_order() {
    let files = files();
    for (source, order) in ORDERS {
        let (order, imports) = (Vec::from_iter(order.split(' ')), imports(source.as_ref(), &files));
        assert_eq!(
            BTreeSet::from_iter(imports.keys().map(String::as_str)),
            order.iter().copied().collect(),
            "{source}"
        );
        assert!(!imports[order[order.len() - 1]].is_empty(), "{source}: no import was found");
        for (place, module) in order.iter().enumerate() {
            let later =
                Vec::from_iter(order[place..].iter().filter(|other| imports[*module].contains(**other)));
            assert!(later.is_empty(), "{source}: {module} imports {later:?}, which must come before it");
        }
    }
}

#[test]
fn no_crate_has_a_cycle_of_imports() {
    let (files, mut cycles) = (files(), Vec::new());
    for source in files.iter().filter(|file| file.ends_with("src/lib.rs")).filter_map(|file| file.parent()) {
        let mut left = imports(source, &files);
        if source == Path::new(RECURSION.0) {
            assert!(
                left.get_mut(RECURSION.1).unwrap().remove(RECURSION.2),
                "the exception is needed no more"
            );
        }
        let is_apart = |left: &BTreeMap<String, BTreeSet<String>>, module: &String| {
            left[module].iter().all(|other| !left.contains_key(other))
                || left.values().all(|own| !own.contains(module))
        };
        while let Some(module) = left.keys().find(|module| is_apart(&left, module)).cloned() {
            left.remove(&module);
        }
        cycles.extend((!left.is_empty()).then_some((source, left)));
    }
    assert!(cycles.is_empty(), "these import each other: {cycles:?}");
}

#[test]
fn no_folder_is_a_long_flat_list() {
    let (files, mut sizes) = (files(), BTreeMap::<_, usize>::new());
    files.iter().for_each(|file| *sizes.entry(file.parent()).or_default() += 1);
    sizes.retain(|_, size| *size > MOST_FILES);
    assert!(sizes.is_empty(), "group the files of {sizes:?}");
}
