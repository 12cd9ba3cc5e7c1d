//! Derives a slot's committed files: those that `committed` names, or else a summary of its native files.

use std::collections::BTreeMap;
use std::path::Path;

use basemint_compare::ensemble::{Members, overview};
use basemint_compare::json::{self, Charset, Value};
use basemint_compare::summary::{summarise, summarise_member};
use basemint_compare::{Input, Rule, round_for_commit};
use basemint_config::client::{RelPath, Target};
use basemint_proto::Digest;

use super::redact::{Placeholders, Redactor, is_json};
use super::slot::Slot;
use crate::error::{Error, Result};
use crate::project::{
    Case, CommittedFile, CommittedFiles, MAX_FILE_BYTES, MEMBERS, OVERVIEW, SUMMARY, is_extracted,
    output_name,
};
use crate::system::files::{self, shown};

/// In a summary: a digest of the readers and the settings that made it.
pub const READ_WITH: &str = "read_with";
/// It rises whenever the same file would get another summary.
const READERS: &str = "2";

/// From a slot's files as they are now. It runs no command and writes nothing.
pub fn committed_of(case: &Case, slot: &Slot) -> Result<CommittedFiles> {
    if let Some((name, blob)) = slot.record.native.get_key_value(MEMBERS) {
        let members =
            Members::parse(&fs_err::read(slot.original(name))?).map_err(|error| Error::caused_by(&error))?;
        let bytes = json::write(&overview(&members, &blob.digest.to_string()), Charset::Utf8).into_bytes();
        return Ok(CommittedFiles { files: only(OVERVIEW, bytes)?, is_summary: false, warnings: Vec::new() });
    }
    let Some(committed) = case.committed() else { return summary_of(case, slot) };
    let placeholders = slot.placeholders(case);
    let outputs = slot.outputs()?;
    if let [pattern, ..] = committed.unmatched(outputs.iter().map(RelPath::as_str))[..] {
        let writer = if case.suite.extract.is_some() { "`extract`" } else { "`execute`" };
        return Err(Error::failed(format!("no output matches `{pattern}`, which `committed` names")).hint(
            format!(
                "make {writer} write it into $BASEMINT_OUTPUT_DIR; the outputs are in {}",
                shown(&slot.dir)
            ),
        ));
    }
    let mut files = BTreeMap::new();
    for name in outputs.into_iter().filter(|name| committed.matches(name.as_str())) {
        let redactor = placeholders.redactor(name.as_str());
        let file = read(&slot.regular_file(&name)?, name.as_str(), &redactor, case)?;
        files.insert(name, file);
    }
    Ok(CommittedFiles { files, is_summary: false, warnings: Vec::new() })
}

/// Recorded files, as today's placeholders and `redact` rules would have left them.
pub fn redacted(case: &Case, committed: &CommittedFiles) -> Result<CommittedFiles> {
    let placeholders = Placeholders::of_case(case);
    let redacted = rewritten(committed, |name| placeholders.redactor(name))?;
    if committed.is_summary {
        rewritten(&redacted, |name| placeholders.paths_alone(name))
    } else {
        Ok(redacted)
    }
}

fn rewritten<'a>(
    committed: &'a CommittedFiles,
    redactor: impl Fn(&'a str) -> Redactor<'a>,
) -> Result<CommittedFiles> {
    let mut files = BTreeMap::new();
    for (name, file) in &committed.files {
        let redactor = redactor(name.as_str());
        let unrounded = file.unrounded.clone().map(|bytes| redactor.bytes(bytes)).transpose()?;
        files.insert(name.clone(), CommittedFile { bytes: redactor.bytes(file.bytes.clone())?, unrounded });
    }
    Ok(CommittedFiles { files, is_summary: committed.is_summary, warnings: committed.warnings.clone() })
}

/// The committed form of the output `name`, whose bytes are at `path`.
fn read(path: &Path, name: &str, redactor: &Redactor, case: &Case) -> Result<CommittedFile> {
    let too_large = |error: Error| error.hint("keep large outputs out of `committed`: the store takes them");
    let bytes = files::read_limited(path, MAX_FILE_BYTES).map_err(too_large)?;
    let bytes = bytes.ok_or_else(|| Error::new(format!("{} has vanished", shown(path))))?;
    if !is_json(name) {
        return Ok(CommittedFile { bytes: redactor.bytes(bytes)?, unrounded: None });
    }
    let value = json::parse(&bytes).map_err(|error| {
        Error::new(format!("{}: not valid JSON: {error}", shown(path)))
            .hint("mend the command that writes it")
    })?;
    let mut value = redactor.json(value)?;
    let unrounded = Some(json::write(&value, Charset::Utf8).into_bytes());
    round_for_commit(name, &mut value, case.rounding(), &case.rules());
    Ok(CommittedFile { bytes: json::write(&value, Charset::Utf8).into_bytes(), unrounded })
}

fn only(name: &str, bytes: Vec<u8>) -> Result<BTreeMap<RelPath, CommittedFile>> {
    Ok(BTreeMap::from([(RelPath::try_from(name.to_owned())?, CommittedFile { bytes, unrounded: None })]))
}

pub fn summary_of(case: &Case, slot: &Slot) -> Result<CommittedFiles> {
    // Of a file that both commands wrote, it shows what `execute` did.
    let (by_extract, by_execute): (Vec<_>, Vec<_>) = slot
        .record
        .native
        .keys()
        .filter(|name| name.as_str() != MEMBERS)
        .partition(|name| is_extracted(name));
    let named = by_extract
        .into_iter()
        .chain(by_execute)
        .map(|name| (output_name(name.as_str()), slot.original(name)));
    let natives = BTreeMap::from_iter(named);
    if natives.is_empty() {
        return Err(Error::failed("no output matches `native`, so there is nothing to summarise")
            .hint("widen `native`, or name the outputs that go to git with `committed`"));
    }
    let inputs = natives.iter().map(|(name, path)| (*name, Input::Path(path)));
    let summary = match case.ensemble {
        Some(_) => summarise_member(inputs, &case.rules()),
        None => summarise(inputs, &case.rules(), case.suite.significant_figures.into()),
    };
    let mut value = Redactor::new(SUMMARY, None, &case.suite.redact).json(summary.value)?;
    if let Value::Object(members) = &mut value {
        members.insert(READ_WITH.into(), read_with(case).into());
    }
    let bytes = json::write(&value, Charset::Utf8).into_bytes();
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(format!(
            "its summary is larger than the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ))
        .hint("narrow `native`, or name the outputs that go to git with `committed`"));
    }
    let unreadable =
        |(name, cause)| format!("{name} cannot be read, so its values cannot be compared: {cause}");
    let warnings = summary.unreadable.into_iter().map(unreadable).collect();
    let (committed, placeholders) = (
        CommittedFiles { files: only(SUMMARY, bytes)?, is_summary: true, warnings },
        slot.placeholders(case),
    );
    // A binary file's attributes can hold a path too.
    rewritten(&committed, |name| placeholders.paths_alone(name))
}

fn read_with(case: &Case) -> String {
    let redactions = case.suite.redact.iter().map(|rule| match &rule.target {
        Target::Key(glob) => glob.glob().to_string(),
        Target::Text(pattern) => pattern.to_string(),
    });
    let settings = Vec::from_iter(case.rules().applying().filter_map(Rule::reading).chain(redactions));
    format!("{:.12}", Digest::of(format!("{READERS}\n{}", settings.join("\n")).as_bytes()).to_string())
}
