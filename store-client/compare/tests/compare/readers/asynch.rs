//! Real results of the ASYNCH solver, read by us and by Python.

use std::fs;

use basemint_compare::Difference;
use basemint_compare::json::{Value, parse};
use basemint_needs::needs;

use crate::support::{diff, python, required, told};

/// Respells each file with Python's reading of its numbers, and again with each number one step away.
const SCRIPT: &str = r#"
import json, math, os, pathlib, re
def value(token):
    try:
        return int(token)
    except ValueError:
        return float(token)
def step(number):
    return number + 1 if isinstance(number, int) else math.nextafter(number, math.inf)
files = {}
for path in pathlib.Path(os.environ["BASEMINT_TEST_DATA"], "asynch").rglob("*.*"):
    if path.suffix != ".h5":
        lines = path.read_text().splitlines(keepends=True)
        top = 2 if path.suffix == ".csv" else 0
        def respelled(change):
            body, count = re.subn(r"[^\s,]+", lambda token: repr(change(value(token[0]))), "".join(lines[top:]))
            return "".join(lines[:top]) + body + "\n", count
        (same, count), (stepped, _) = respelled(lambda number: number), respelled(step)
        files[str(path)] = {"same": same, "stepped": stepped, "count": count}
print(json.dumps(files))
"#;

#[needs("data", "python")]
#[test]
fn every_number_of_the_text_results_is_read_as_python_reads_it() {
    let files = python(SCRIPT, &required("BASEMINT_TEST_DATA"));
    let files = parse(files.as_bytes()).unwrap();
    let files = files.as_object().unwrap();
    assert_eq!(files.len(), 14);
    let exact = "{ rtol = 0, floor = 0 }";
    for (path, file) in files {
        let (bytes, text) = (fs::read(path).unwrap(), |name| file.get(name).and_then(Value::as_str).unwrap());
        assert_eq!(told(&diff(path, &bytes, text("same"), exact)), "equivalent", "{path}");
        let mut differing = 0;
        for finding in diff(path, &bytes, text("stepped"), exact).findings {
            let Difference::Values(values) = &finding.difference else { panic!("{path}: {finding}") };
            assert_eq!(values.first_mismatch, None, "{path}");
            differing += values.differing;
        }
        assert_eq!(Some(differing), file.get("count").and_then(Value::as_u64), "{path}");
    }
}

#[needs("data")]
#[test]
fn peaks_pair_by_link() {
    let data = required("BASEMINT_TEST_DATA");
    let baseline = fs::read_to_string(data.join("asynch/results/clearcreek.pea")).unwrap();
    let mut lines: Vec<&str> = baseline.lines().collect();
    lines[3..].reverse();
    let rules =
        "{ delimiter = ' ', column_names = ['link', 'area', 'time', 'peak'], key_columns = ['link'] },
        { key = 'time', atol = 20 }";
    for (time, expected) in
        [("3016.6", "equivalent"), ("3026.6", "time: 1 of 6359 values differ; at link=2527")]
    {
        let report = told(&diff("x.pea", &baseline, lines.join("\n").replace("3001.62740526", time), rules));
        assert!(report.starts_with(expected), "{report}");
    }
}
