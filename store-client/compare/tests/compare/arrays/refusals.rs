//! What cannot be read is refused, with its cause: never passed, and never with a panic.

use std::path::Path;

use basemint_compare::Status;
use basemint_needs::needs;

use super::{assert_verdicts, written_by};
use crate::support::{diff, told};

#[needs("python")]
#[test]
fn what_is_not_read_never_passes() {
    let folder = written_by("refused.py");
    let folder = folder.path();
    a_refused_member_fails_the_file_until_ignored(folder);
    a_limit_fails_the_file(folder);
    for name in ["NETCDF3_CLASSIC.nc", "NETCDF3_64BIT_DATA.nc", "NETCDF4.nc", "earliest.h5"] {
        let whole = std::fs::read(folder.join(name)).unwrap();
        every_truncation_is_refused(name, &whole);
        damage_causes_no_panic(name, &whole);
    }
}

fn a_refused_member_fails_the_file_until_ignored(folder: &Path) {
    for (name, cause) in [
        ("virtual", "it refers to `other.h5`, which is not among the outputs"),
        ("external link", "it refers to `other.h5`, which is not among the outputs"),
        ("external values", "its values are stored in another file"),
        ("blosc2", "filter 32026 (blosc2) cannot be read; write it with deflate or zstd"),
        ("nested type", "a type nested more than 16 deep"),
        ("damaged fletcher32", "a chunk fails fletcher32: the file is damaged (a wrong checksum)"),
        ("damaged deflate", "a chunk fails deflate"),
        ("bomb", "a chunk fails zstd: it expands beyond its declared size"),
        ("padded", "the file is damaged (a chunk of 1000 bytes is stored in 9000)"),
        ("echoes", "the values of variable length take more than the limit of 256 MiB"),
        ("dud", "the file is damaged (a chunk has 999 bytes, not 1000)"),
    ] {
        let (baseline, new) = (format!("{name}.h5"), format!("{name} twin.h5"));
        let expected = format!("unreadable: baseline: `data`: {cause}…");
        let ignored = "{ key = 'data', ignore = true }";
        assert_verdicts(
            folder,
            &[(&baseline, &new, "", &expected), (&baseline, &new, ignored, "equivalent")],
        );
    }
}

fn a_limit_fails_the_file(folder: &Path) {
    for (name, cause) in [
        ("deep.h5", "its groups are nested more than 128 deep"),
        ("forks.h5", "the names, links and attributes take more than the limit of 16 MiB"),
        ("vast.h5", "the declared datasets take more than the limit of 4096 MiB"),
        ("wide strings.h5", "the declared datasets take more than the limit"),
        ("many strings.h5", "the declared datasets take more than the limit"),
        ("overlapping.nc", "its variables overlap"),
        ("vast in chunks.h5", "the declared chunks take more than the limit"),
        ("unclosed.h5", "it is still open for writing"),
        ("error.nc", "it lacks the signature"),
    ] {
        assert_verdicts(folder, &[("NETCDF4.nc", name, "", &format!("unreadable: new file: …{cause}"))]);
    }
}

fn every_truncation_is_refused(name: &str, whole: &[u8]) {
    for len in (8..whole.len()).rev().step_by(1 + whole.len() / 300) {
        let report = told(&diff(name, whole, &whole[..len], ""));
        assert!(
            report.starts_with("unreadable: new file") && report.contains("ends too early"),
            "{name}, {len}: {report}"
        );
    }
}

fn damage_causes_no_panic(name: &str, whole: &[u8]) {
    let damage = |at: usize| {
        let mut damaged = whole.to_vec();
        damaged[at] ^= 0xff;
        diff(name, whole, damaged, "").status
    };
    let used = (0..whole.len()).filter(|&at| whole[at] != 0);
    let statuses: Vec<Status> = used.step_by(1 + whole.len() / 2000).map(damage).collect();
    assert!(statuses.contains(&Status::Unreadable) && !statuses.contains(&Status::Identical), "{name}");
}
