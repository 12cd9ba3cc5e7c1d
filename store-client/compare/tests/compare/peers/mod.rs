//! Every name and value that we read must be what each format's usual library reads.
//!
//! Each script writes files in every encoding, reads them and the outside files with that library, and prints
//! what it read, a line for each file: see `telling.py`.
#![allow(clippy::unwrap_used)]

mod flat;

use std::path::Path;

use basemint_compare::json::{self, Value};
use basemint_compare::model::ReadRules;
use basemint_compare::{Status, formats};
use basemint_needs::needs;

use crate::support::{among_siblings, diff, required, script, told};
use flat::Flat;

/// A file, and what its library read in it.
struct Reading(Value);

impl Reading {
    fn path(&self) -> &Path {
        Path::new(self.0.get("path").and_then(Value::as_str).unwrap())
    }

    fn name(&self) -> &str {
        self.path().file_name().unwrap().to_str().unwrap()
    }

    fn listed(&self, what: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.0.get(what).and_then(Value::as_object).into_iter().flatten()
    }

    fn dtype(&self) -> Option<Vec<String>> {
        Some(self.0.get("dtype")?.as_array()?.iter().map(|it| it.as_str().unwrap().into()).collect())
    }

    fn ours(&self) -> Result<Flat, String> {
        let source = among_siblings(self.path());
        let rules = ReadRules { dtype: self.dtype(), ..ReadRules::default() };
        let read = || match formats::members(self.name(), &source, &rules)? {
            Some(members) => Flat::of_members(&members),
            None => {
                let source = formats::unwrapped(&source)?.unwrap_or(source.clone());
                Flat::of(&formats::open(self.name(), &source, &rules)?)
            }
        };
        read().map_err(|error| error.to_string())
    }

    fn misread(&self) -> Vec<String> {
        let ours = match self.ours() {
            Ok(ours) => ours,
            Err(cause) => return vec![format!("refused: {cause}")],
        };
        let rtol = self.0.get("rtol").and_then(Value::as_f64).unwrap_or(0.0);
        let unknown = ours.values.keys().filter(|key| self.0.get("values").unwrap().get(key).is_none());
        let theirs = self.listed("values").map(|(key, value)| (key, ours.values.get(key), value));
        let described = self.listed("attributes").map(|(key, value)| (key, ours.attributes.get(key), value));
        let wrong = theirs.chain(described).filter_map(|(key, ours, theirs)| match ours {
            Some(ours) => flat::mismatch(ours, theirs, rtol).map(|how| format!("{key}{how}")),
            None => Some(format!("{key}: we lack it")),
        });
        wrong.chain(unknown.map(|key| format!("{key}: only we have it"))).take(5).collect()
    }

    /// A file that ends early passes only if all that it lost is padding, or what ends a list.
    fn damage(&self) -> Option<String> {
        let whole = std::fs::read(self.path()).unwrap();
        if self.0.get("stands_alone") != Some(&Value::Bool(true)) || whole.len() > 1 << 16 {
            return None;
        }
        let rule = self.dtype().map(|types| format!("{{ dtype = {types:?} }}")).unwrap_or_default();
        let verdict = |damaged: &[u8]| diff(self.name(), &whole, damaged, &rule);
        for at in (0..whole.len()).step_by(1 + whole.len() / 13) {
            let mut damaged = whole.clone();
            damaged[at] ^= 0x55;
            assert_ne!(verdict(&damaged).status, Status::Identical);
        }
        let used = whole.iter().rposition(|byte| !b"\0\n ".contains(byte)).unwrap();
        (0..used * 9 / 10).step_by(1 + used / 11).find_map(|len| {
            let report = verdict(&whole[..len]);
            (![Status::Different, Status::Unreadable].contains(&report.status))
                .then(|| format!("its first {len} bytes are {}", told(&report)))
        })
    }
}

#[track_caller]
fn assert_read_alike(name: &str, files: usize) {
    let folder = tempfile::tempdir().unwrap();
    let outside = required("BASEMINT_TEST_DATA").join("formats");
    let printed = script(&format!("peers/{name}"), folder.path(), &[outside]);
    let readings = Vec::from_iter(printed.lines().map(|line| Reading(json::parse(line.as_bytes()).unwrap())));
    let faults = Vec::from_iter(readings.iter().flat_map(|reading| {
        let path = reading.path().strip_prefix(folder.path()).unwrap_or(reading.path()).display();
        reading.misread().into_iter().chain(reading.damage()).map(move |fault| format!("{path}: {fault}"))
    }));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(readings.len(), files);
}

macro_rules! peers {
    ($($test:ident: $script:literal, $files:literal;)*) => {$(
        #[needs("data", "python")]
        #[test]
        fn $test() {
            assert_read_alike($script, $files);
        }
    )*};
}

peers! {
    vtk_files_are_read_as_vtk_does: "of_vtk.py", 79;
    other_meshes_are_read_as_meshio_and_vtk_do: "of_meshes.py", 10;
    fits_is_read_as_astropy_does: "of_fits.py", 38;
    tables_are_read_as_pyarrow_and_openpyxl_do: "of_tables.py", 25;
    zarr_is_read_as_zarr_does: "of_zarr.py", 6;
    tiff_is_read_as_tifffile_does: "of_tiff.py", 46;
    matlab_and_raw_files_are_read_as_scipy_does: "of_scipy.py", 23;
    xml_and_archives_are_read_as_python_does: "of_python.py", 22;
}
