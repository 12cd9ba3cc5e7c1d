//! Compares two files, from their bytes to the report.

use std::path::PathBuf;
use std::sync::Arc;

use super::metrics::score;
use super::survey::open;
use crate::align::on_both;
use crate::evidence::{Evidence, Plot, Revisit};
use crate::outcome::{Difference, FileReport, Finding, Ledger, Severity, Status};
use crate::rules::{Rounding, Rules};
use crate::volatile::{Machine, Survey};
use crate::{select, walk};
use basemint_formats as formats;
use basemint_model::json::float_text;
use basemint_model::{Input, Key, Node, ReadError, RowKind, Source};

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
    let Some(mut offset) = packed[0].first_difference(&packed[1])? else {
        return plain(FileReport { compared: !is_ignored, ..FileReport::identical(name) });
    };
    if is_ignored {
        return plain(FileReport::ignored(name));
    }
    let unpacked = on_both(packed.each_ref(), formats::gunzip)?;
    let sources = [0, 1].map(|side| unpacked[side].as_ref().unwrap_or(&packed[side]));
    if unpacked.iter().any(Option::is_some) {
        let Some(found) = sources[0].first_difference(sources[1])? else {
            return plain(FileReport::new(name, Status::Equivalent));
        };
        offset = found;
    }
    let (for_file, [baseline_size, new_size]) = (rules.for_file(name), sources.map(Source::len));
    if baseline_size == 0 || new_size == 0 {
        return plain(Ledger::of_sizes(&for_file, [baseline_size, new_size]));
    }
    let mut nodes = on_both(sources, |source| formats::open(name, source, &for_file.read))?;
    let is_lines = |node: &Node| matches!(node, Node::Frame(frame) if frame.kind != RowKind::Trees);
    let note = nodes.iter().any(is_lines).then(|| encoding_note(sources)).flatten();
    let noted = |mut report: FileReport| {
        report.notes.extend(note.filter(|_| !report.status.passes()));
        report
    };
    match &nodes {
        [Node::Frame(old), Node::Frame(fresh)] if old.kind != fresh.kind && nodes.iter().all(is_lines) => {
            nodes = on_both(sources, |source| formats::as_text(source, &for_file.read))?;
        }
        [Node::Bytes, Node::Bytes] if let Err(cause) = select::kept(Node::Bytes, &for_file) => {
            return Err(cause);
        }
        [old, fresh]
            if is_lines(old) != is_lines(fresh) || matches!(nodes, [Node::Bytes, _] | [_, Node::Bytes]) =>
        {
            let bytes =
                Finding::new("", Severity::MISMATCH, Difference::Bytes { offset, baseline_size, new_size });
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
    sides: [Result<PathBuf, Vec<u8>>; 2],
    rules: Rules,
    rounding: Rounding,
}

fn evidence(name: &str, inputs: [Input; 2], rules: &Rules, rounding: Rounding) -> Evidence {
    let sides = inputs.map(|input| match input {
        Input::Path(path) => Ok(path.into()),
        Input::Bytes(bytes) => Err(bytes.into()),
    });
    Evidence(Some(Arc::new(Held { name: name.into(), sides, rules: rules.clone(), rounding })))
}

impl Held {
    fn inputs(&self) -> [Input<'_>; 2] {
        self.sides
            .each_ref()
            .map(|side| side.as_ref().map_or_else(|bytes| Input::Bytes(bytes), |path| Input::Path(path)))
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
        // These are runs of two versions, between which a simulation's own time may have moved.
        let is_simulated = |column: &String| column.to_lowercase().rsplit('/').next() == Some("time");
        let rules = Some(survey.propose())
            .filter(|proposal| !proposal.is_empty() && !proposal.columns.iter().any(is_simulated))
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
