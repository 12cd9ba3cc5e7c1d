//! Cases as CTest's tests.

use std::collections::BTreeSet;

use basemint_config::client::Scheduler;
use basemint_proto::Digest;

use crate::project::Case;
use crate::run::Costs;
use crate::run::command::queue::Queueing;

/// The wheel installs the same file.
pub const MODULE: &str =
    include_str!("../../../packaging/wheel/data/share/cmake/Basemint/BasemintConfig.cmake");
/// For fetching and comparing, in seconds. basemint's own timeout must come first, since it says what hung.
const MARGIN: u64 = 600;

/// A call of the module's `basemint_test` for each case. Projects keep copies of the module, so arguments may only
/// be added, at the end.
pub fn tests(cases: &[Case], queueing: &Queueing) -> String {
    let tested = BTreeSet::from_iter(cases.iter().map(Case::run_id));
    let needed = BTreeSet::from_iter(cases.iter().flat_map(Case::needed).map(Case::run_id));
    // Its folder sets it apart from a case of the same name in another project.
    let fixture = |case: &Case| {
        let name = format!("{}:{}", case.project.file.display(), case.run_id());
        format!("basemint-{:.16}", Digest::of(name.as_bytes()).to_string())
    };
    let call = |case: &Case| {
        // Unless ctest runs all that it needs, it runs them itself.
        let has_fixtures = case.needed().all(|needed| tested.contains(needed.run_id()));
        let fixtures = BTreeSet::from_iter(case.needed().filter(|_| has_fixtures).map(fixture));
        let mut runs = if has_fixtures { Vec::new() } else { case.all_needed() };
        runs.push(case);
        let seconds =
            Costs::load(case).ok().and_then(|costs| costs.milliseconds().max()).map(|most| most as f64 / 1e3);
        let arguments = [
            case.id.clone(),
            Vec::from_iter(case.tags.iter().map(|tag| tag.replace(';', "\\;"))).join(";"),
            timeout(&runs, queueing).map(|seconds| seconds.to_string()).unwrap_or_default(),
            seconds.map(|seconds| seconds.to_string()).unwrap_or_default(),
            if needed.contains(case.run_id()) { fixture(case) } else { String::new() },
            Vec::from_iter(fixtures).join(";"),
        ];
        format!("basemint_test({})\n", arguments.map(|argument| quoted(&argument)).join(" "))
    };
    cases.iter().map(call).collect()
}

/// For all commands of `runs`. None leaves it to ctest, and 0 sets none, since time in a queue must not count.
fn timeout(runs: &[&Case], queueing: &Queueing) -> Option<u64> {
    if runs.iter().any(|case| queueing.scheduler_of(case) != Scheduler::Local) {
        return Some(0);
    }
    let of_case = |case: &&Case| {
        let commands =
            (1 + usize::from(case.suite.extract.is_some())) * case.ensemble.map_or(1, |own| own.check);
        Some(case.timeout?.as_secs_f64() * commands as f64)
    };
    let seconds = runs.iter().map(of_case).sum::<Option<f64>>()?;
    Some((seconds.ceil() as u64).saturating_add(MARGIN).min(i32::MAX as u64))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('@', "\\@"))
}
