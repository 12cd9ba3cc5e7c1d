//! Compares two files, from their bytes to the report.

use crate::engine::Comparison;
use crate::key::Key;
use crate::metrics::score;
use crate::model::Node;
use crate::readers::{self, Content};
use crate::{Aspect, Difference, FileReport, Format, Input, ReadError, Rounding, Rules, Severity, Source};

/// Compares two versions of the file `name`, which selects the rules and, failing a signature, the reader.
pub fn compare(name: &str, baseline: Input, new: Input, rules: &Rules, rounding: Rounding) -> FileReport {
    if rules.holds_metrics(name)
        && let Some(report) = score(&[(name, baseline)], &[(name, new)], rules).files.pop()
    {
        return report;
    }
    try_compare(name, baseline, new, rules, rounding)
        .unwrap_or_else(|cause| FileReport::unreadable(name, cause))
        .with_evidence([baseline, new], rules, rounding)
}

/// Compares two trees that are already read.
pub fn compare_nodes(
    name: &str,
    baseline: &Node,
    new: &Node,
    rules: &Rules,
    rounding: Rounding,
) -> FileReport {
    let mut comparison = Comparison::new(rules.for_file(name), rounding);
    match comparison.nodes(&Key::default(), baseline, new) {
        Ok(()) => comparison.finish(name),
        Err(cause) => FileReport::unreadable(name, cause),
    }
}

fn try_compare(
    name: &str,
    baseline: Input,
    new: Input,
    rules: &Rules,
    rounding: Rounding,
) -> Result<FileReport, ReadError> {
    let baseline = Source::open(baseline).map_err(ReadError::in_baseline)?;
    let new = Source::open(new).map_err(ReadError::in_new)?;
    let is_ignored = rules.ignores_file(name);
    let Some(offset) = first_difference(&baseline, &new)? else {
        return Ok(FileReport { compared: !is_ignored, ..FileReport::identical(name) });
    };
    let rounding = if readers::extension(name) == "json" { rounding } else { Rounding::None };
    let mut comparison = Comparison::new(rules.for_file(name), rounding);
    if is_ignored {
        return Ok(FileReport { compared: false, ..comparison.finish(name) });
    }
    match on_both([&baseline, &new], readers::gunzip)? {
        [None, None] => compare_contents(&mut comparison, name, [&baseline, &new], offset)?,
        [old, fresh] => {
            let (baseline, new) = (old.unwrap_or(baseline), fresh.unwrap_or(new));
            if let Some(offset) = first_difference(&baseline, &new)? {
                compare_contents(&mut comparison, name, [&baseline, &new], offset)?;
            }
        }
    }
    Ok(comparison.finish(name))
}

/// The files' bytes differ, first at `offset`.
fn compare_contents(
    comparison: &mut Comparison,
    name: &str,
    [baseline, new]: [&Source; 2],
    offset: u64,
) -> Result<(), ReadError> {
    if baseline.is_empty() || new.is_empty() {
        let size = |source: &Source| format!("{} bytes", source.len());
        comparison.add_change("", Aspect::Size, size(baseline), size(new));
        return Ok(());
    }
    if comparison.rules.get(|rule| rule.format) == Some(Format::Keyvalue) {
        return comparison.pairs(baseline, new);
    }
    match on_both([baseline, new], |source| readers::open(name, source, &comparison.rules))? {
        [Content::Tree(old), Content::Tree(fresh)] => comparison.nodes(&Key::default(), &old, &fresh),
        [Content::Table(old), Content::Table(fresh)] => comparison.tables(&old, &fresh),
        [Content::JsonLines, Content::JsonLines] => comparison.json_lines(baseline, new),
        [Content::Text | Content::Table(_), Content::Text | Content::Table(_)] => {
            comparison.text(baseline, new)
        }
        _ => {
            let bytes = Difference::Bytes { offset, baseline_size: baseline.len(), new_size: new.len() };
            comparison.add("", Severity::MISMATCH, bytes);
            Ok(())
        }
    }
}

fn on_both<T: Send>(
    [baseline, new]: [&Source; 2],
    read: impl Fn(&Source) -> Result<T, ReadError> + Sync,
) -> Result<[T; 2], ReadError> {
    let (old, fresh) = rayon::join(|| read(baseline), || read(new));
    Ok([old.map_err(ReadError::in_baseline)?, fresh.map_err(ReadError::in_new)?])
}

/// The offset of the first byte that differs, or that only one side has.
pub(crate) fn first_difference(baseline: &Source, new: &Source) -> Result<Option<u64>, ReadError> {
    const STEP: u64 = 128 << 10;
    let shared = baseline.len().min(new.len());
    let mut buffers = [(); 2].map(|()| vec![0; shared.min(STEP) as usize]);
    for start in (0..shared).step_by(STEP as usize) {
        let [old, fresh] =
            buffers.each_mut().map(|buffer| &mut buffer[..(shared - start).min(STEP) as usize]);
        baseline.read_at(start, old).map_err(ReadError::in_baseline)?;
        new.read_at(start, fresh).map_err(ReadError::in_new)?;
        if old != fresh {
            return Ok(Some(
                start + old.iter().zip(&*fresh).take_while(|(old, fresh)| old == fresh).count() as u64,
            ));
        }
    }
    Ok((baseline.len() != new.len()).then_some(shared))
}
