//! A journal that several processes share: numbered entries, each of which can be created only once.
//!
//! A writer takes the number after the last that it knows to exist. So the numbers have no gap, and their order is
//! the same for everyone. An entry is lines of the ledger, and a last line that vouches for them with the
//! entry's number and their sha256. Entry 1,234 is `log/000/000/001/234`. None is ever deleted.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use basemint_proto::{BlobInfo, Digest};
use bytes::Bytes;
use parking_lot::Mutex;

use crate::{
    Journal, Ledger, Line, Lines, Listed, Mark, Objects, Owner,
    fault::{Fault, Result},
    pin_list,
    report::lists_in_force,
};

const ENTRIES: &str = "log";
const LISTS: &str = "pins";
/// What an operator puts in place of an entry that cannot be had again.
const LOST: &[u8] = b"lost";
const LOSS: &str = "This log once had another entry ";
/// `within` of an entry's last line.
const ALL: u64 = u64::MAX;
/// For so long, the last number seen is tried without a listing.
const END_STANDS: Duration = Duration::from_secs(1);
const TRIES: u32 = 200;
const TRIES_PER_LISTING: u32 = 3;
const OBJECTS_PER_READ: usize = 256;
const BYTES_PER_READ: u64 = 8 << 20;
/// A list is written before its record, and read by those who lag. Neither takes this many seconds.
const LISTS_STAY: i64 = 24 * 3600;

pub struct Log {
    objects: Arc<dyn Objects>,
    /// The highest number known to exist, and when it was last seen to be the last.
    end: Mutex<(u64, Option<Duration>)>,
    /// The newest entry read: its number, its sha256 and its version.
    newest_read: Mutex<Option<(u64, Digest, String)>>,
}

/// In folders of a thousand, since some servers read a whole folder to list any of it.
fn name(number: u64) -> String {
    let [units, thousands, millions] = [1, 1000, 1_000_000].map(|unit| number / unit % 1000);
    format!("{:03}/{millions:03}/{thousands:03}/{units:03}", number / 1_000_000_000)
}

pub(crate) fn key(number: u64) -> String {
    format!("{ENTRIES}/{}", name(number))
}

/// A line that is no record, and so keeps everyone from collecting.
pub(crate) fn loss_of(mark: &Mark) -> String {
    format!("{LOSS}{}\n", mark.piece)
}

fn list_key(owner: &Owner, list: &Digest) -> String {
    format!("{LISTS}/{}/{list}", owner.folder())
}

fn last_line(number: u64, lines: Digest) -> String {
    format!("{{\"entry\":{number},\"sha256\":\"{lines}\"}}\n")
}

pub(crate) fn entry(number: u64, lines: &[u8]) -> Bytes {
    [lines, last_line(number, Digest::of(lines)).as_bytes()].concat().into()
}

/// The entry's lines, and whether they are all that was written.
fn open_entry(number: u64, entry: &Bytes) -> (Bytes, bool) {
    let length = entry.len().saturating_sub(last_line(number, Digest::of(b"")).len());
    if entry[length..] == *last_line(number, Digest::of(&entry[..length])).as_bytes() {
        (entry.slice(..length), true)
    } else if Log::is_given_up(entry) {
        (Bytes::new(), true)
    } else {
        (entry.clone(), false)
    }
}

/// The lines of one object that follow `after`. One that is not whole gains a line that is no record.
pub(crate) fn lines_of(
    piece: u64,
    sum: Digest,
    text: &Bytes,
    is_whole: bool,
    after: Option<&Mark>,
) -> Vec<Line> {
    let texts = text.split_inclusive(|byte| *byte == b'\n').map(|line| text.slice_ref(line));
    let texts = (!is_whole).then(Bytes::new).into_iter().chain(texts);
    let mut lines = Vec::from_iter(
        (0..).zip(texts).map(|(within, text)| Line { text, mark: Mark { piece, within, sum } }),
    );
    lines.last_mut().into_iter().for_each(|last| last.mark.within = ALL);
    lines.retain(|line| after.is_none_or(|mark| mark.piece != piece || mark.within < line.mark.within));
    lines
}

/// The first piece that may have a line after `mark`.
pub(crate) fn resume_at(mark: &Mark) -> u64 {
    mark.piece + u64::from(mark.within == ALL)
}

/// Reads objects several at a time, in bounded memory. Each is given with its key and its likely size, and one that
/// is missing reads as empty.
pub(crate) fn read_in_turn<'a, T: 'a>(
    objects: &'a dyn Objects,
    wanted: impl Iterator<Item = (T, String, u64)> + 'a,
    mut open: impl FnMut(T, Bytes, String) -> Vec<Line> + 'a,
) -> Lines<'a> {
    let (mut wanted, mut ready) = (wanted.fuse(), VecDeque::new());
    Box::new(std::iter::from_fn(move || {
        while ready.is_empty() {
            let (mut labels, mut keys, mut bytes) = (Vec::new(), Vec::new(), 0);
            while keys.len() < OBJECTS_PER_READ
                && bytes < BYTES_PER_READ
                && let Some((label, key, size)) = wanted.next()
            {
                labels.push(label);
                keys.push(key);
                bytes += size;
            }
            let found = match (!keys.is_empty()).then(|| objects.read_all(&keys))? {
                Ok(found) => found,
                Err(fault) => return Some(Err(fault)),
            };
            for (label, object) in labels.into_iter().zip(found) {
                let (bytes, version) =
                    object.map(|object| (object.bytes, object.version)).unwrap_or_default();
                ready.extend(open(label, bytes, version));
            }
        }
        ready.pop_front().map(Ok)
    }))
}

impl Log {
    pub fn new(objects: Arc<dyn Objects>) -> Self {
        Self { objects, end: Mutex::default(), newest_read: Mutex::default() }
    }

    /// An entry's name below the log's folder.
    pub fn name_of(number: u64) -> String {
        name(number)
    }

    /// Whether an operator has given the entry up.
    pub fn is_given_up(entry: &[u8]) -> bool {
        entry.trim_ascii() == LOST
    }

    pub fn number_of(entry: &str) -> Option<u64> {
        entry.replace('/', "").parse().ok().filter(|number| name(*number) == entry)
    }

    /// Spares a listing of the entries before this one, if it exists.
    pub(crate) fn suggest_end(&self, number: u64) {
        let mut end = self.end.lock();
        if end.0 < number {
            *end = (number, None);
        }
    }

    /// Ascending. A listing that runs beside writers may show an entry and not the one before it.
    fn entries_from(&self, number: u64) -> Result<Vec<(u64, Listed)>> {
        let asked = self.objects.uptime();
        let after = if number > 1 { name(number - 1) } else { String::new() };
        let listed = self.objects.list_numbered(ENTRIES, &after)?;
        let numbered = |listed: Listed| Some((Self::number_of(&listed.name)?, listed));
        let entries = Vec::from_iter(listed.into_iter().filter_map(numbered));
        if let Some((last, _)) = entries.last() {
            let mut end = self.end.lock();
            if end.0 <= *last {
                *end = (*last, Some(asked));
            }
        }
        Ok(entries)
    }

    /// The last number. `known` was one, unless the objects have been put back from a backup.
    fn find_end(&self, known: u64) -> Result<u64> {
        match self.entries_from(known)?.last() {
            Some((last, _)) => Ok(*last),
            None if known > 1 => self.find_end(0),
            None => Ok(0),
        }
    }

    /// Appends with `create`, which is given each number to try and its entry.
    pub(crate) fn append_with(
        &self,
        lines: &[u8],
        create: impl Fn(u64, Bytes) -> Result<bool>,
    ) -> Result<()> {
        let (mut last, seen) = *self.end.lock();
        let is_fresh = seen.is_some_and(|seen| self.objects.uptime().saturating_sub(seen) < END_STANDS);
        for tried in 0..TRIES {
            // Between listings a loser just tries the next number, and so races the winner on even terms.
            if tried % TRIES_PER_LISTING == 0 && (tried > 0 || !is_fresh) {
                last = self.find_end(last)?;
            }
            last += 1;
            if create(last, entry(last, lines))? {
                *self.end.lock() = (last, Some(self.objects.uptime()));
                return Ok(());
            }
        }
        Err(Fault::unavailable("too many others are writing to the ledger"))
    }

    /// Whether the entry of `mark` is still the one that was read.
    fn has(&self, mark: &Mark, listed: Option<&Listed>) -> Result<bool> {
        let known = listed.map(|listed| (mark.piece, mark.sum, listed.version.clone()));
        if known.is_some() && *self.newest_read.lock() == known {
            return Ok(true);
        }
        let entry = self.objects.read(&key(mark.piece))?.map(|object| object.bytes).unwrap_or_default();
        let is_same = Digest::of(&entry) == mark.sum;
        if is_same {
            *self.newest_read.lock() = known;
        }
        Ok(is_same)
    }

    /// Deletes the lists of pins that were replaced. `now` is by the objects' own clock.
    pub fn drop_old_lists(&self, ledger: &Ledger, now: i64) -> Result<()> {
        let listed = self.objects.list(LISTS, "")?;
        let in_force =
            Vec::from_iter(lists_in_force(ledger)?.iter().map(|(owner, list)| list_key(owner, list)));
        let old = listed.iter().filter(|listed| listed.modified < now - LISTS_STAY);
        let is_list = |listed: &&Listed| {
            listed.name.rsplit('/').next().is_some_and(|name| name.parse::<Digest>().is_ok())
        };
        let keys = old.filter(is_list).map(|listed| format!("{LISTS}/{}", listed.name));
        keys.filter(|key| !in_force.contains(key)).try_for_each(|key| self.objects.delete(&key))
    }
}

impl Journal for Log {
    fn append(&self, lines: &[u8]) -> Result<()> {
        self.append_with(lines, |number, entry| self.objects.create(&key(number), entry))
    }

    fn read(&self, after: Option<&Mark>) -> Result<Option<Lines<'_>>> {
        let listed = self.entries_from(after.map_or(0, |mark| mark.piece))?;
        if let Some(mark) = after {
            let first = listed.first().filter(|(number, _)| *number == mark.piece);
            if !self.has(mark, first.map(|(_, listed)| listed))? {
                *self.end.lock() = (0, None);
                return Ok(None);
            }
        }
        // A listing only spares requests. That nothing follows is for a read to say.
        let mut end = listed.last().map(|(last, _)| *last).max(after.map(|mark| mark.piece)).unwrap_or(0);
        while self.objects.read(&key(end + 1))?.is_some() {
            end += 1;
        }
        let wanted = (after.map_or(1, resume_at)..=end).map(move |number| {
            let found = listed.binary_search_by_key(&number, |(number, _)| *number);
            (number, key(number), found.map_or(0, |at| listed[at].1.size))
        });
        let after = after.copied();
        Ok(Some(read_in_turn(&*self.objects, wanted, move |number, entry, version| {
            let (sum, (text, is_whole)) = (Digest::of(&entry), open_entry(number, &entry));
            *self.newest_read.lock() = Some((number, sum, version));
            lines_of(number, sum, &text, is_whole, after.as_ref())
        })))
    }

    fn describe_damage(&self, line: &Line, _: u64) -> String {
        let lost = line
            .text
            .strip_prefix(LOSS.as_bytes())
            .and_then(|rest| str::from_utf8(rest).ok()?.trim().parse().ok());
        let state = lost.map_or("is missing or damaged".into(), |lost: u64| {
            format!("says that the ledger has lost entry {lost}, or more")
        });
        format!("`.basemint/{}` {state}", key(line.mark.piece))
    }

    fn write_list(&self, owner: &Owner, blobs: &[BlobInfo]) -> Result<Digest> {
        let text = pin_list::encode(blobs);
        let list = Digest::of(text.as_bytes());
        self.objects.write(&list_key(owner, &list), text.into()).map(|()| list)
    }

    fn read_list(&self, owner: &Owner, list: &Digest) -> Result<Option<Vec<BlobInfo>>> {
        Ok(self
            .objects
            .read(&list_key(owner, list))?
            .and_then(|object| pin_list::decode(&object.bytes, list)))
    }

    fn is_shared(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_is_cut_changed_or_misplaced_is_not_whole() {
        let whole = entry(7, b"one\ntwo\n");
        assert_eq!(open_entry(7, &whole), (Bytes::from("one\ntwo\n"), true));
        assert!(!open_entry(8, &whole).1);
        assert!((0..whole.len()).all(|cut| !open_entry(7, &whole.slice(..cut)).1));
        assert!((1..whole.len()).all(|cut| !open_entry(7, &whole.slice(cut..)).1));
        assert_eq!(open_entry(7, &Bytes::from("lost\r\n")), (Bytes::new(), true));
    }
}
