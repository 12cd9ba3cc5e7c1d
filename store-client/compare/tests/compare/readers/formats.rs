use std::io::Write;

use basemint_compare::{Input, Rounding, Rules, Status, compare};
use flate2::{Compression, write::GzEncoder};

use crate::support::{assert_reports, diff, in_each_format, npy_of, told};

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes.as_ref()).expect("memory takes any write");
    encoder.finish().expect("memory takes any write")
}

#[test]
fn json_lines() {
    let baseline = "{\"loss\": 1.0}\n{\"loss\": NaN}\n";
    assert_reports(
        "log.jsonl",
        &[
            (baseline, "{\"loss\":1.0000001}\r\n\r\n{\"loss\":NaN}", "", "equivalent"),
            (
                baseline,
                "{\"loss\": 1.0}\n{\"loss\": 2}\n",
                "",
                "loss: 1 of 2 values differ; at [line 2].loss: baseline NaN, new 2",
            ),
            (baseline, "{\"loss\": 1.0}\n", "", "1 missing row: line 2"),
            (
                baseline,
                "{\"loss\": 1.0}\n{\"lo",
                "",
                "unreadable: new file: cannot be read as JSON Lines: line 2, column",
            ),
        ],
    );
}

#[test]
fn yaml() {
    assert_reports(
        "m.yaml",
        &[
            (
                "a: [1.0, .nan, -.inf]\nb: x\n",
                "b: 'x' # note\na:\n- 1.0000001\n- .NaN\n- -.inf\n",
                "",
                "equivalent",
            ),
            ("a: .nan\n", "a: null\n", "", "a: baseline NaN, new null"),
            ("y: 1e-5\n2: n\n", "y: 2e-5\n2: n\n", "", "y: baseline 1e-05, new 2e-05"),
            ("a: &x {b: 1}\nc: {<<: *x}\n", "a: {b: 1}\nc: {b: 1}\n", "", "equivalent"),
            ("a: 1\n---\na: 2\n", "a: 1\n---\na: 3\n", "", "a: 1 of 2 values differ; at [1].a"),
            ("a: !!python/tuple [1.0]\n", "a: !!python/tuple [2.0]\n", "", "a.!!python/tuple: at"),
            (
                "a: 1000000000000000000000000000000000000000001\n",
                "a: 1000000000000000000000000000000000000000002\n",
                "",
                "a: ",
            ),
            ("a: 2024_01\n", "a: 202_401\n", "", "a: baseline \"2024_01\""),
            ("a: 1e999\n", "a: 2e999\n", "", "a: baseline \"1e999\""),
            ("a: !metres 1\n", "a: !feet 1\n", "", "a.!metres: missing"),
            ("a: '1'\n", "a: 1\n", "", "a: baseline \"1\", new 1"),
            ("a: 1\n", "a: [1\n", "", "unreadable: new file: cannot be read as YAML"),
            ("a: 1\n", "a: 1\na: 1\n", "", "unreadable: new file: cannot be read as YAML: line 2: duplicate"),
        ],
    );
}

#[test]
fn toml() {
    assert_reports(
        "m.toml",
        &[
            ("a.b = 1.0\nc = nan\n", "c = nan\n[a]\nb = 1.0000001\n", "", "equivalent"),
            ("on = 2024-01-02\n", "on = 2024-01-03\n", "", "on: baseline \"2024-01-02\", new \"2024-01-03\""),
            ("a = 1\n", "a = 1\nb = \n", "", "unreadable: new file: cannot be read as TOML: line 2: "),
        ],
    );
}

#[test]
fn the_reader_is_chosen_by_rule_then_signature_then_extension() {
    let (baseline, new) = (npy_of(&[1.0]), npy_of(&[1.000_000_1]));
    assert_eq!(diff("misnamed.json", &baseline, &new, "").status, Status::Equivalent);
    assert_eq!(diff("x.npy", &baseline, &new, "{ format = 'bytes' }").status, Status::Different);
    assert_eq!(diff("M.JSON", r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#, "").status, Status::Equivalent);
    assert_eq!(
        diff("m.out", "{a: 1, b: 2}", "{b: 2, a: 1}", "{ format = 'yaml' }").status,
        Status::Equivalent
    );
    assert_reports(
        "x.bin",
        &[("\0 1.0", "\0 1.00", "", "bytes differ from offset 5 (baseline 5 bytes, new 6)")],
    );
}

#[test]
fn gzip_around_any_format_changes_no_verdict() {
    let [baseline, near, far] = [1.0, 1.000_000_1, 1.1].map(|value| in_each_format(&[value, 2.0]));
    for (((name, baseline), (_, near)), (_, far)) in baseline.iter().zip(near).zip(far) {
        let packed_name = format!("{name}.gz");
        assert_eq!(diff(&packed_name, gzip(baseline), gzip(near), "").status, Status::Equivalent, "{name}");
        assert_eq!(
            told(&diff(&packed_name, baseline, gzip(&far), "")),
            told(&diff(name, baseline, &far, ""))
        );
    }
    assert_eq!(
        diff("x.bin.gz", gzip(b"\0\x01"), [gzip(b"\0"), gzip(b"\x01")].concat(), "").status,
        Status::Equivalent
    );
    assert_eq!(told(&diff("x.json.gz", gzip("[1]"), gzip(""), "")), "size changed from 3 bytes to 0 bytes");
}

#[test]
fn no_truncated_file_passes() {
    let files = in_each_format(&[1.5, 2.25]).into_iter().chain([("x.txt.gz", gzip("1.5 2.25"))]);
    for (name, bytes) in files {
        for len in 0..bytes.len() - usize::from(bytes.ends_with(b"\n")) {
            assert!(!diff(name, &bytes, &bytes[..len], "").status.passes(), "{name} cut to {len}");
        }
    }
}

#[test]
fn bombs_are_refused_at_the_stated_limits() {
    let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect::<String>();
    for (name, bomb, expected) in [
        ("x.gz", gzip(vec![0; 1 << 20]).repeat(300), "unpacks to more than 256 MiB"),
        ("x.yaml", format!("a0: &a0 [1]\n{doubling}").into(), "aliases expand beyond the limit of 64 MiB"),
        ("x.yaml", "[".repeat(100_000).into(), "cannot be read as YAML"),
        ("x.yaml", "- ".repeat(100_000).into(), "cannot be read as YAML"),
        ("x.toml", format!("a = {}", "[".repeat(100_000)).into(), "cannot be read as TOML"),
        ("x.toml", format!("{}a = 1", "a.".repeat(100_000)).into(), "cannot be read as TOML"),
        ("x.jsonl", "[".repeat(100_000).into(), "nested deeper than the limit of 128"),
        ("x.json", format!(r#"{{"{}": {{}}}}"#, "k".repeat(5000)).into(), "the limit of 4096 bytes"),
        ("x.csv", "1,".repeat(100_001).into(), "more than the limit of 100000 columns"),
        ("x.txt", vec![b'a'; 65 << 20], "line 1 is longer than the limit of 64 MiB"),
    ] {
        let report = told(&diff(name, bomb, "1", ""));
        assert!(
            report.starts_with("unreadable: baseline: ") && report.contains(expected),
            "{name}: {report}"
        );
    }
}

#[test]
fn a_path_that_is_no_file_is_unreadable() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path(), &folder.path().join("absent")] {
        let report = compare("x", Input::Path(path), Input::Path(path), &Rules::default(), Rounding::None);
        assert_eq!((report.status, report.compared), (Status::Unreadable, false));
        assert!(told(&report).contains(path.to_str().unwrap()));
    }
}

#[basemint_needs::needs("python")]
#[test]
fn a_parquet_list_whose_levels_run_out_is_refused_from_any_row() {
    use basemint_compare::model::{Block, Node, ReadRules, Region};
    let folder = tempfile::tempdir().unwrap();
    let script = "
import pyarrow as pa, pyarrow.parquet as pq
pq.write_table(pa.table({'a': [[1.5]] * 100}), 'a.parquet', compression='none', use_dictionary=False, data_page_version='1.0')
data = open('a.parquet', 'rb').read()
levels = bytes([3, 0, 0, 0, 200, 1, 0])
assert levels in data
open('a.parquet', 'wb').write(data.replace(levels, bytes([3, 0, 0, 0, 130, 0, 0]), 1))
";
    crate::support::python(script, folder.path());
    let source = std::fs::read(folder.path().join("a.parquet")).unwrap().into();
    let node = basemint_compare::formats::open("a.parquet", &source, &ReadRules::default()).unwrap();
    let Node::Records(table) = node else { panic!("it is a table") };
    let Node::Array(lists) = &table.members["a"] else { panic!("it is a column") };
    assert!(lists.read(&Region { start: vec![99], count: vec![1] }, &mut Block::default()).is_err());
}
