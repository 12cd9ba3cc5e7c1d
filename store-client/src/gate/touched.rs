//! Which changes since the merge base bear on a suite's extraction and execution.

use std::path::{Path, PathBuf};

use basemint_config::client::Patterns;

use crate::error::Result;
use crate::git::{Change, Repo};
use crate::project::{Case, Project};
use crate::run::inputs;

/// The first changed file of each kind, as the project names it.
#[derive(Clone, Default)]
pub struct Touched {
    pub extraction: Option<String>,
    pub execution: Option<String>,
}

fn name_in(project: &Project, path: &Path) -> String {
    pathdiff::diff_paths(path, &project.dir).unwrap_or_default().to_string_lossy().into_owned()
}

/// The same for every case of a pair of suites. Each side's path lists count.
pub fn files(changes: &[Change], sides: [&Case; 2], case_dirs: &[PathBuf]) -> Touched {
    let listed = |patterns: &Patterns, side: &Case, change: &Change| {
        let name = name_in(side.project, &change.path);
        // git reports a submodule as one path, whichever of its files changed.
        patterns.matches(&name) || patterns.reaches_into(&name)
    };
    let in_extraction = |side: &Case, change: &Change| listed(&side.suite.extraction_paths, side, change);
    let in_baselines = |side: &Case, path: &Path| match side.project.dir.starts_with(&side.root) {
        // A root that holds the whole project would otherwise hide the simulation's code.
        true => {
            path.ancestors().any(|folder| case_dirs.binary_search_by(|dir| dir.as_path().cmp(folder)).is_ok())
        }
        false => path.starts_with(&side.root),
    };
    let in_execution = |side: &Case, change: &Change| match &side.suite.execution_paths {
        Some(patterns) => listed(patterns, side, change),
        None => {
            let in_extraction = side.suite.extraction_paths.matches(&name_in(side.project, &change.path));
            change.tracked && !in_extraction && !in_baselines(side, &change.path)
        }
    };
    let first = |bears: &dyn Fn(&Case, &Change) -> bool| {
        let change = changes.iter().find(|change| sides.iter().any(|side| bears(side, change)))?;
        Some(format!("{} has changed", name_in(sides[1].project, &change.path)))
    };
    Touched { extraction: first(&in_extraction), execution: first(&in_execution) }
}

/// The first changed file among those that a case is executed in a copy of.
pub fn inputs(changes: &[Change], sides: [&Case; 2]) -> Option<String> {
    let folders: Vec<_> = sides.iter().filter_map(|side| side.inputs_dir()).collect();
    let is_input = |change: &&Change| {
        change.tracked
            && folders.iter().any(|folder| change.path.starts_with(folder))
            && !change.path.ancestors().any(inputs::is_baseline)
    };
    changes
        .iter()
        .find(is_input)
        .map(|change| format!("{} has changed", name_in(sides[1].project, &change.path)))
}

pub fn settings(base: &Case, head: &Case) -> Touched {
    let (old, new) = (base.suite, head.suite);
    let first = |settings: &[(&str, bool)]| {
        settings
            .iter()
            .find(|(_, changed)| *changed)
            .map(|(name, _)| format!("the setting `{name}` has changed"))
    };
    Touched {
        extraction: first(&[
            ("extract", old.extract != new.extract),
            ("committed", old.committed != new.committed),
            ("redact", old.redact != new.redact),
            ("rename", old.rename != new.rename),
            ("placeholders", old.placeholders != new.placeholders),
            ("text_files", old.text_files != new.text_files),
            ("significant_figures", old.significant_figures != new.significant_figures),
        ]),
        execution: first(&[
            ("execute", base.execute != head.execute),
            ("env", base.env != head.env),
            ("inputs", base.inputs != head.inputs),
        ]),
    }
}

/// The path patterns that match no file. A typo in one would leave the gate blind to that code.
pub fn unused_patterns(project: &Project, repo: &Repo) -> Result<Vec<String>> {
    let lists = project.config.suites.iter().flat_map(|suite| {
        [
            ("extraction_paths", Some(&suite.extraction_paths)),
            ("execution_paths", suite.execution_paths.as_ref()),
        ]
    });
    let lists: Vec<_> =
        lists.filter_map(|(key, patterns)| Some((key, patterns.filter(|list| !list.is_empty())?))).collect();
    if lists.is_empty() {
        return Ok(Vec::new());
    }
    let names: Vec<_> = repo.files()?.iter().map(|path| name_in(project, path)).collect();
    let in_submodule = |pattern: &str| {
        names.iter().any(|name| pattern.strip_prefix(name).is_some_and(|rest| rest.starts_with('/')))
    };
    let mut unused = Vec::new();
    for (key, patterns) in lists {
        let patterns = patterns
            .unmatched(names.iter().map(String::as_str))
            .into_iter()
            .filter(|pattern| !in_submodule(pattern));
        unused
            .extend(patterns.map(|pattern| format!("`{pattern}` in `{key}` matches no file that git sees")));
    }
    Ok(unused)
}
