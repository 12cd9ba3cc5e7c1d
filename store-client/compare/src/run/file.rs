//! Compares two files, from their bytes to the report.

use std::path::PathBuf;
use std::sync::Arc;

use super::metrics::score;
use super::opening::{self, is_lines};
use super::outputs::{Output, members, outputs};
use super::survey::open;
use super::volatile::{Machine, Survey};
use crate::align::{Paired, by_name, on_both};
use crate::evidence::{Evidence, Plot, Revisit};
use crate::outcome::{Change, Difference, FileReport, Finding, Ledger, Status, labelled};
use crate::rules::{FileRules, Rounding, Rules};
use crate::{select, walk};
use basemint_formats::{self as formats, Reach};
use basemint_model::json::float_text;
use basemint_model::{Container, Input, Key, Node, ReadError, Source};

/// Compares two versions of the file `name`, which selects the rules and, failing a signature, the format.
pub fn compare(name: &str, baseline: Input, new: Input, rules: &Rules, rounding: Rounding) -> FileReport {
    if rules.holds_metrics(name)
        && let Some(report) = score(&[(name, baseline)], &[(name, new)], rules).files.pop()
    {
        return report;
    }
    match try_compare(name, [baseline, new], rules, rounding, None) {
        Ok((report, _)) if report.status == Status::Different => {
            FileReport { evidence: evidence(name, [baseline, new], rules, rounding), ..report }
        }
        Ok((report, _)) => report,
        Err(cause) => FileReport::unreadable(name, cause),
    }
}

/// Compares two trees that are already read.
pub fn compare_nodes(
    name: &str,
    baseline: &Node,
    new: &Node,
    rules: &Rules,
    rounding: Rounding,
) -> FileReport {
    walk::compare([baseline, new], &rules.for_file(name), rounding, None).0
}

fn try_compare(
    name: &str,
    inputs: [Input; 2],
    rules: &Rules,
    rounding: Rounding,
    watched: Option<&[&str]>,
) -> Result<(FileReport, Vec<Plot>), ReadError> {
    let packed = [
        Source::open(inputs[0]).map_err(ReadError::in_baseline)?,
        Source::open(inputs[1]).map_err(ReadError::in_new)?,
    ];
    let (is_ignored, plain) = (rules.ignores_file(name), |report| Ok((report, Vec::new())));
    let for_file = rules.for_file(name);
    let mut offset = packed[0].first_difference(&packed[1])?;
    if offset.is_none() && (is_ignored || reach_the_same(packed.each_ref(), &for_file)?) {
        return plain(FileReport { compared: !is_ignored, ..FileReport::identical(name) });
    }
    if is_ignored {
        return plain(FileReport::ignored(name));
    }
    if let [Some(old), Some(fresh)] = on_both(packed.each_ref(), |source| members(name, source, rules))? {
        return Ok(archives([&old, &fresh], &for_file, rules, watched));
    }
    let unpacked = on_both(packed.each_ref(), |source| opening::unwrapped(source, &for_file))?;
    let sources = [0, 1].map(|side| unpacked[side].as_ref().unwrap_or(&packed[side]));
    if unpacked.iter().any(Option::is_some) {
        offset = sources[0].first_difference(sources[1])?;
        if offset.is_none() && reach_the_same(sources, &for_file)? {
            return plain(FileReport::new(name, Status::Equivalent));
        }
    }
    let (offset, [baseline_size, new_size]) = (offset.unwrap_or(0), sources.map(Source::len));
    if baseline_size == 0 || new_size == 0 {
        return plain(Ledger::of_sizes(&for_file, [baseline_size, new_size]));
    }
    let nodes = opening::nodes(sources, &for_file)?;
    let note = nodes.iter().any(is_lines).then(|| encoding_note(sources)).flatten();
    let noted = |mut report: FileReport| {
        if !report.status.passes() {
            report.notes.extend(note.into_iter().chain(part_note(sources[1], &for_file, rules)));
        }
        report
    };
    match &nodes {
        [Node::Bytes, Node::Bytes] if let Err(cause) = select::kept(Node::Bytes, &for_file) => {
            return Err(cause);
        }
        [old, fresh]
            if is_lines(old) != is_lines(fresh) || matches!(nodes, [Node::Bytes, _] | [_, Node::Bytes]) =>
        {
            let bytes =
                Finding::new("", Change::Mismatch, Difference::Bytes { offset, baseline_size, new_size });
            return plain(noted(Ledger::of_one(&for_file, bytes)));
        }
        _ => {}
    }
    let rounding = rounding.of_file(name);
    let nodes = on_both(nodes, |mut node| {
        if let Node::Document(document) = &mut node {
            document.is_as_printed &= rounding == Rounding::None;
        }
        select::kept(select::renamed(node, &for_file), &for_file)
    })?;
    let (mut report, plots) = walk::compare(nodes.each_ref(), &for_file, rounding, watched);
    // Lines that are all comments, or all ignored, hold no keys.
    report.compared &= !rules.reads_tolerances_in(name) || report.keys != Default::default();
    Ok((noted(report), plots))
}

/// For two files with the same bytes: whether those that they refer to are all there, and the same too.
fn reach_the_same(sources: [&Source; 2], rules: &FileRules) -> Result<bool, ReadError> {
    let reach = |side: usize| Reach::of(rules.name, sources[side], &rules.read);
    let new = reach(1);
    let (Some((old_files, _)), Some((new_files, _)), false) =
        (sources[0].place(), sources[1].place(), new.is_empty())
    else {
        return Ok(true);
    };
    if new.lacks_any || Some(reach(0)).is_some_and(|old| old.lacks_any || old.files != new.files) {
        return Ok(false);
    }
    for name in &new.files {
        if old_files
            .open(name)
            .map_err(ReadError::in_baseline)?
            .first_difference(&new_files.open(name).map_err(ReadError::in_new)?)?
            .is_some()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Each member is compared as the file `ARCHIVE/MEMBER` would be.
fn archives(
    sides: [&Container; 2],
    own: &FileRules,
    rules: &Rules,
    watched: Option<&[&str]>,
) -> (FileReport, Vec<Plot>) {
    let (named, mut plots) = (|member: &str| format!("{}/{member}", own.name), Vec::new());
    let [baseline, new] = sides.map(|files| outputs(files, rules, &named));
    let report = |(member, paired): (String, Paired<Output>)| {
        let name = named(&member);
        let keys = watched.map(|labels| {
            let within = labels.iter().filter_map(|label| label.strip_prefix(&member));
            Vec::from_iter(within.filter_map(|rest| {
                rest.strip_prefix(": ").or(rest.strip_prefix('/')).or(rest.is_empty().then_some(rest))
            }))
        });
        match paired {
            _ if rules.ignores_file(&name) || keys.as_ref().is_some_and(Vec::is_empty) => {
                FileReport::ignored(name)
            }
            Paired::One(_, Difference::Missing) => FileReport::missing(name),
            Paired::One(..) => FileReport::of_new(&name, rules.allows_extra_file(&name)),
            Paired::Both([old, fresh]) => {
                let inputs = [Input::Member(sides[0], &old.lead), Input::Member(sides[1], &fresh.lead)];
                let (report, own) = try_compare(&name, inputs, rules, Rounding::None, keys.as_deref())
                    .unwrap_or_else(|cause| (FileReport::unreadable(&name, cause), Vec::new()));
                plots.extend(own.into_iter().map(|plot| Plot { key: labelled(&member, &plot.key), ..plot }));
                report
            }
        }
    };
    let reports = by_name(baseline, new).map(report).collect();
    (FileReport::of_members(own.name, reports, own.most_findings), plots)
}

fn part_note(source: &Source, own: &FileRules, rules: &Rules) -> Option<String> {
    let (parts, name) = (Reach::of(own.name, source, &own.read).parts, own.name);
    let part = parts.iter().find(|part| rules.sets_apart(part, name))?;
    Some(format!(
        "a rule for its part {part} does not hold for the whole; give that rule `file = \"{name}\"`"
    ))
}

fn encoding_note(sources: [&Source; 2]) -> Option<String> {
    let side = match sources.map(formats::is_unicode) {
        [true, false] => "the new file",
        [false, true] => "the baseline",
        _ => return None,
    };
    Some(format!(
        "only {side} is not UTF-8 text; if it is Latin-1, or UTF-16 without a byte order mark, save it as UTF-8"
    ))
}

/// It holds paths and not open files, of which a sweep could gather too many.
struct Held {
    name: String,
    sides: [Kept; 2],
    rules: Rules,
    rounding: Rounding,
}

enum Kept {
    Path(PathBuf),
    Bytes(Vec<u8>),
    Member(Container, String),
}

fn evidence(name: &str, inputs: [Input; 2], rules: &Rules, rounding: Rounding) -> Evidence {
    let sides = inputs.map(|input| match input {
        Input::Path(path) => Kept::Path(path.into()),
        Input::Bytes(bytes) => Kept::Bytes(bytes.into()),
        Input::Member(files, name) => Kept::Member(files.clone(), name.into()),
    });
    Evidence(Some(Arc::new(Held { name: name.into(), sides, rules: rules.clone(), rounding })))
}

impl Held {
    fn inputs(&self) -> [Input<'_>; 2] {
        self.sides.each_ref().map(|side| match side {
            Kept::Path(path) => Input::Path(path),
            Kept::Bytes(bytes) => Input::Bytes(bytes),
            Kept::Member(files, name) => Input::Member(files, name),
        })
    }
}

impl Revisit for Held {
    fn plots(&self, keys: &[&str]) -> Result<Vec<Plot>, ReadError> {
        Ok(try_compare(&self.name, self.inputs(), &self.rules, self.rounding, Some(keys))?.1)
    }

    fn looks_volatile(&self) -> bool {
        // It is only for a hint, and slower than the comparison.
        const MOST_BYTES: u64 = 8 << 20;
        let (mut survey, inputs) = (Survey::default(), self.inputs());
        if !Source::open(inputs[1]).is_ok_and(|source| source.len() <= MOST_BYTES)
            || survey.add(&self.name, &inputs, &self.rules, &Machine::default()).is_err()
        {
            return false;
        }
        let rules = Some(survey.propose())
            .filter(|proposal| !proposal.is_empty() && !proposal.may_be_simulated())
            .and_then(|proposal| self.rules.followed_by(&proposal.rules()).ok());
        rules.is_some_and(|rules| {
            try_compare(&self.name, inputs, &rules, self.rounding, None)
                .is_ok_and(|(report, _)| report.status.passes())
        })
    }
}

/// One sentence for each key to which the `head` version of a baseline file gives a wider tolerance.
pub fn loosened_in_file(name: &str, base: Input, head: Input, rules: &Rules) -> Vec<String> {
    let for_file = rules.for_file(name);
    let read = |input| open(input, &for_file).ok().flatten();
    let Some([Some(Node::Group(base)), Some(Node::Group(head))]) =
        rules.reads_tolerances_in(name).then(|| [base, head].map(read))
    else {
        return Vec::new();
    };
    let widened = |(key, old): (&String, &Node)| {
        let (Node::Document(old), Node::Document(fresh)) = (old, head.members.get(key)?) else { return None };
        let [from, to] = [old, fresh]
            .map(|side| side.rtol.unwrap_or(for_file.of(&Key::default().member(key)).floats.rtol));
        let [old, fresh] = [from, to].map(float_text);
        (to > from).then(|| format!("rtol rose from {old} to {fresh} for key `{key}` in {name}"))
    };
    base.members.iter().filter_map(widened).collect()
}
