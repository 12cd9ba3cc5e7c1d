//! NetCDF, HDF5 and PNG. The Python scripts beside these tests write their inputs.
#![allow(clippy::unwrap_used)]

mod arranged;
mod differential;
mod images;
mod refusals;
mod verdicts;

use std::path::{Path, PathBuf};

use basemint_compare::{Input, Rounding, compare};
use tempfile::TempDir;

use crate::support::{rules, told};

fn script(name: &str, folder: &Path, arguments: &[PathBuf]) -> String {
    crate::support::script(&format!("arrays/{name}"), folder, arguments)
}

/// A folder of the files that a script writes.
fn written_by(name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    script(name, folder.path(), &[]);
    folder
}

/// The NetCDF and HDF5 files below `folder`, sorted.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "nc" || it == "h5" || it == "hdf5")).collect()
}

/// Checks rows of baseline, new file, rules and the whole report, in which `…` stands for part of a line.
#[track_caller]
fn assert_verdicts(folder: &Path, rows: &[(&str, &str, &str, &str)]) {
    let fits = |(line, pattern): (&str, &str)| match pattern.split_once('…') {
        Some((start, end)) => line.starts_with(start) && line.contains(end),
        None => line == pattern,
    };
    let wrong = |&(baseline, new, tables, expected): &(&str, &str, &str, &str)| {
        let paths = [baseline, new].map(|name| folder.join(name));
        let [old, fresh] = paths.each_ref().map(|path| Input::Path(path));
        let report = told(&compare(baseline, old, fresh, &rules(tables), Rounding::None));
        let is_right = report.lines().count() == expected.lines().count()
            && report.lines().zip(expected.lines()).all(fits);
        (!is_right).then(|| format!("{baseline} and {new}\n  expected {expected}\n       got {report}"))
    };
    let failures: Vec<String> = rows.iter().filter_map(wrong).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
