//! All the runs that a verb needs of a case: one, or an ensemble's.
//!
//! Each member has a slot. The first has the verb's own, and gains the figures of all as a native file. So a
//! baseline of many runs is stored, fetched and packed as any other is.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use basemint_compare::Ensemble;
use basemint_compare::ensemble::{Members, Reference};
use basemint_config::client::RelPath;
use basemint_proto::{BlobInfo, Digest};

use super::adopt::adopt;
use super::committed::summary_of;
use super::lanes::each_member;
use super::locked_case::{Built, ExtractFrom, LockedCase};
use super::slot::{Label, Record, Slot, Spans, programs_in, runs_of};
use crate::error::{Error, Result};
use crate::project::{MEMBERS, catalog};
use crate::system::owned::SLOT_MARKER;
use crate::terminal::count;

/// Which of an ensemble's runs a verb takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
    /// Those of a baseline.
    Whole,
    /// Those that are set against a baseline of so many members.
    After(usize),
    Any,
}

impl Runs {
    fn numbers(self, ensemble: Ensemble) -> Vec<u64> {
        let (before, count) = match self {
            Self::Whole => (0, ensemble.members),
            Self::After(members) => (members, ensemble.check),
            Self::Any => (0, 1),
        };
        (before + 1..=before + count).map(|number| number as u64).collect()
    }

    fn setting(self) -> &'static str {
        if self == Self::Whole { "members" } else { "check" }
    }
}

/// Its slot, and its line of the members' file.
type Member = (Slot, String);

impl LockedCase<'_> {
    pub fn execute_all(&self, label: &Label, from: ExtractFrom, runs: Runs) -> Result<Built> {
        let Some(ensemble) = self.case.ensemble else { return self.execute(label, from) };
        let numbers = runs.numbers(ensemble);
        let was_finished = self.release(label)?;
        let spans = self.spans_with_the_last();
        let earlier = |label: &Label, number| {
            let is_left_over = runs == Runs::Whole && !(was_finished && number == numbers[0]);
            Ok::<_, Error>(is_left_over && self.still_stands(label, number, &spans)?)
        };
        let labels = Self::labels(label, &numbers);
        let done = labels.iter().zip(&numbers).map(|(label, number)| earlier(label, *number));
        let mut done = done.collect::<Result<Vec<_>>>()?;
        // It takes some new runs to tell whether the earlier ones are of today's program.
        const FRESH: usize = 3;
        done.iter_mut()
            .filter(|is_done| **is_done)
            .skip(numbers.len().saturating_sub(FRESH))
            .for_each(|is_done| *is_done = false);
        let finish = |done: &[bool]| {
            let built = self.gather(label, &numbers, |nth| match done[nth] {
                true => self.rebuild(&labels[nth], from),
                false => self.execute_as(&labels[nth], from, Some(numbers[nth])),
            })?;
            Ok(Built { is_of_this_process: true, ..built })
        };
        let (kept, say) = (done.iter().filter(|is_done| **is_done).count(), |text: String| {
            self.tools.printer.note(&format!("{}: {text}", self.case.id))
        });
        if kept == 0 {
            return finish(&done);
        }
        say(format!("going on, with {kept} of {} done", count(numbers.len(), "member")));
        let built = finish(&done)?;
        let members = Members::parse(&fs_err::read(built.slot.dir.join(MEMBERS))?)
            .map_err(|error| Error::caused_by(&error))?;
        if Reference::new(&members, &self.case.rules(), ensemble, |_| false).are_alike(&done) {
            return Ok(built);
        }
        say("the earlier runs are unlike the new ones, so they are executed again".into());
        // Were that cut off, the next mint must not keep them.
        labels
            .iter()
            .zip(&done)
            .filter(|(_, is_done)| **is_done)
            .try_for_each(|(label, _)| self.slots.discard(label))?;
        finish(&Vec::from_iter(done.iter().map(|is_done| !is_done)))
    }

    /// Takes each folder as a run.
    pub fn adopt_all(&self, folders: &[String], label: &Label, runs: Runs) -> Result<Built> {
        let folders = folders.iter().map(|folder| fs_err::canonicalize(self.case.expand(folder)));
        let folders = folders.collect::<std::io::Result<Vec<PathBuf>>>()?;
        let Some(ensemble) = self.case.ensemble else {
            let [only] = &folders[..] else {
                return Err(Error::new("it is one run, and several folders were given")
                    .hint("give --from-dir once, or set `ensemble`"));
            };
            return adopt(self, only, label);
        };
        let least = runs.numbers(ensemble).len();
        let distinct = BTreeSet::from_iter(&folders).len();
        if distinct < folders.len().max(least) {
            return Err(Error::new(format!(
                "`{}` asks for {}, and --from-dir names {}",
                runs.setting(),
                count(least, "run"),
                if distinct < folders.len() { "a folder twice".into() } else { count(distinct, "folder") }
            ))
            .hint("give --from-dir once for each run"));
        }
        let numbers = Vec::from_iter(1..=folders.len() as u64);
        let labels = Self::labels(label, &numbers);
        let own = self.slots.path_of(label).to_string_lossy().into_owned();
        if folders.iter().any(|folder| {
            folder
                .to_string_lossy()
                .strip_prefix(&own)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
        }) {
            return Err(Error::new(format!(
                "a folder is among the slots of `{label}`, which they would fill"
            ))
            .hint("name another with --label"));
        }
        self.release(label)?;
        self.gather(label, &numbers, |nth| adopt(self, &folders[nth], &labels[nth]))
    }

    /// What `open` makes of the slot `label`, and of those that go with it.
    pub fn with_others(
        &self,
        label: &Label,
        runs: Runs,
        open: impl Fn(&Label) -> Result<Built> + Sync,
    ) -> Result<Built> {
        let record = self.record_of(label)?.unwrap_or_default();
        let Some(ensemble) = self.case.ensemble.filter(|_| !record.replayed) else { return open(label) };
        let numbers = Vec::from_iter([0].into_iter().chain(record.others));
        let (labels, least) = (Self::labels(label, &numbers), runs.numbers(ensemble).len());
        let there = labels.iter().filter(|label| self.slots.path_of(label).is_dir()).count();
        if there < least.max(labels.len()) {
            return Err(Error::new(format!(
                "the slot `{label}` holds {}, of the {} that `{}` asks for",
                count(there, "run"),
                least.max(labels.len()),
                runs.setting()
            ))
            .hint(format!("{} executes the whole ensemble", self.case.command(&label.after("run")))));
        }
        self.gather(label, &numbers, |nth| open(&labels[nth]))
    }

    /// Removes the slots that go with `label`. Says whether it was the first of a finished ensemble.
    pub fn release(&self, label: &Label) -> Result<bool> {
        let Some(record) = self.record_of(label).ok().flatten() else { return Ok(false) };
        record.others.iter().try_for_each(|number| self.slots.discard(&label.of_member(*number)))?;
        Ok(record.native.contains_key(MEMBERS))
    }

    fn record_of(&self, label: &Label) -> Result<Option<Record>> {
        Record::read(&self.slots.path_of(label).join(SLOT_MARKER))
    }

    fn labels(first: &Label, numbers: &[u64]) -> Vec<Label> {
        [first.clone()]
            .into_iter()
            .chain(numbers[1..].iter().map(|number| first.of_member(*number)))
            .collect()
    }

    /// When the project's slots were executed. The runs that were cut off have left no record, and may have
    /// written a log beside the code for as long as any other took.
    fn spans_with_the_last(&self) -> Spans {
        let spans = runs_of(self.case.project);
        let longest = spans
            .iter()
            .filter_map(|span| span.end.duration_since(span.start).ok())
            .max()
            .unwrap_or_default();
        let last =
            spans.iter().map(|span| span.end).max().map(|end| end..end + longest + Duration::from_secs(2));
        spans.iter().cloned().chain(last).collect()
    }

    /// Whether the slot holds a finished run of this member, which executing it now would repeat.
    fn still_stands(&self, label: &Label, number: u64, spans: &Spans) -> Result<bool> {
        let Ok(Some(Slot { record, .. })) = self.slots.as_recorded(self.case, label) else {
            return Ok(false);
        };
        Ok(record.member == Some(number)
            && record.sources.span().is_some()
            && record.programs == Some(programs_in(self.case))
            && record.catalog_hash == catalog::hash(self.case)?
            && record.change(self.case, spans)?.is_none())
    }

    /// Has `make` build each run, by its place among `numbers`. After a failure it starts no more.
    fn gather(
        &self,
        label: &Label,
        numbers: &[u64],
        make: impl Fn(usize) -> Result<Built> + Sync,
    ) -> Result<Built> {
        let (labels, has_failed) = (Self::labels(label, numbers), AtomicBool::new(false));
        let made = each_member(self.tools, self.case, numbers.len(), |nth| {
            let member = (!has_failed.load(Relaxed)).then(|| self.figures(make(nth)?, numbers.len()))?;
            has_failed.fetch_or(member.is_err(), Relaxed);
            Some(member.map_err(|error| match numbers[nth] {
                0 => error.about(format!("the slot `{}`", labels[nth])),
                number => error.about(format!("member {number}")),
            }))
        });
        let (mut others, lines): (Vec<_>, String) = made.into_iter().flatten().collect::<Result<_>>()?;
        let mut first = others.remove(0);
        let name = RelPath::try_from(MEMBERS.to_owned())?;
        // Off the record first, so that a crash cannot leave a slot that looks edited.
        if first.record.native.remove(&name).is_some() {
            first.save_record()?;
        }
        first.dir.join(MEMBERS).replace(lines.as_bytes())?;
        let blob = BlobInfo { digest: Digest::of(lines.as_bytes()), size: lines.len() as u64 };
        first.record.leaks.retain(|leak| leak.file != name);
        first
            .record
            .leaks
            .extend(first.secrets.find(&[(name.clone(), first.dir.join(MEMBERS).to_path_buf())])?);
        first.record.native.insert(name, blob);
        first.record.others = numbers[1..].to_vec();
        first.save_record()?;
        Ok(Built { others, ..self.build(first)? })
    }

    fn figures(&self, Built { slot, committed, .. }: Built, members: usize) -> Result<Member> {
        let committed = if committed.is_summary { committed } else { summary_of(self.case, &slot)? };
        let summary = committed.summary()?.ok_or_else(|| Error::new("it has no summary"))?;
        Members::require_room(&summary, members).map_err(|error| Error::caused_by(&error))?;
        let line = Members::line(slot.record.member, &summary);
        Ok((slot, line))
    }
}
