//! JUnit XML, which CI services show as a list of tests: a suite for each case, a test for each file.

use std::io::Write;
use std::path::Path;

use basemint_compare::{FileReport, Status};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::error::{Error, Result};
use crate::system::owned::Owned;
use crate::terminal::escaped;
use crate::verdict::{CaseReport, Outcome, suggested, worst_first};

pub fn write<'a>(path: &Path, cases: impl IntoIterator<Item = &'a CaseReport>, top: usize) -> Result<()> {
    let mut report = Report::new("basemint");
    report.add_test_suites(cases.into_iter().map(|case| suite(case, top)));
    let xml = report.to_string().map_err(|error| Error::caused_by(&error))?;
    Ok(Owned::by_request(path).open_in_place()?.write_all(xml.as_bytes())?)
}

fn suite(case: &CaseReport, top: usize) -> TestSuite {
    let mut tests: Vec<_> =
        case.files.iter().map(|file| (file.path.as_str(), of_file(file, case.status, top))).collect();
    // What no file accounts for, such as a crash, must still show.
    let explained = case.files.iter().any(|file| !file.status.passes()) && case.details.is_empty();
    if case.files.is_empty() || case.status >= Outcome::Failed && !explained {
        tests.push((&case.case, status(case.status, &case.message, &case.explanation(top))));
    }
    let mut suite = TestSuite::new(escaped(&case.case));
    for (name, status) in tests {
        let mut test = TestCase::new(escaped(name), status);
        test.set_classname(escaped(&case.case));
        suite.add_test_case(test);
    }
    suite
}

fn of_file(file: &FileReport, case: Outcome, top: usize) -> TestCaseStatus {
    let outcome = match file.status {
        Status::Unreadable | Status::NotCompared => Outcome::Error,
        status if !status.passes() && case == Outcome::Xfail => Outcome::Xfail,
        status if !status.passes() => Outcome::Failed,
        _ if file.compared => Outcome::Ok,
        _ => Outcome::Skipped,
    };
    let lines = [worst_first, suggested].map(|lines| lines(std::slice::from_ref(file), top)).concat();
    status(
        outcome,
        lines.first().or(file.cause.as_ref()).map_or("the rules ignore it", String::as_str),
        &lines,
    )
}

fn status(outcome: Outcome, message: &str, lines: &[String]) -> TestCaseStatus {
    let mut status = match outcome {
        Outcome::Ok => return TestCaseStatus::success(),
        Outcome::Skipped | Outcome::Xfail => TestCaseStatus::skipped(),
        Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    // GitLab shows the body alone, so that holds the message too.
    let rest = lines.iter().map(String::as_str).filter(|line| *line != message);
    let body = Vec::from_iter([message].into_iter().chain(rest).map(escaped));
    status.set_message(escaped(message)).set_description(body.join("\n"));
    status
}
