//! Brings rows of one name together, in bounded memory: sorted runs go to a temporary file, and are merged.
//! They are sorted by their names' hashes, which are quicker to compare.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;

use std::io::{self, BufRead, BufReader, BufWriter, Cursor, Write};
use std::ops::Range;

use basemint_model::limits::KEYED_BYTES;
use basemint_model::{Line, ReadError, Source};

/// A row's line, the lengths of its name and its text, and its name's hash.
type Head = [u64; 4];

/// Rows of one name keep the order of their lines.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NamedRow {
    hash: u64,
    pub name: Vec<u8>,
    number: u64,
    text: Vec<u8>,
}

impl NamedRow {
    pub fn line(&self) -> Line<'_> {
        Line::new(self.number, &self.text)
    }

    /// Replaces it with the next row of a run, if there is one.
    fn read(&mut self, run: &mut dyn BufRead) -> io::Result<bool> {
        if run.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let mut head = Head::default();
        run.read_exact(bytemuck::bytes_of_mut(&mut head))?;
        (self.number, self.hash) = (head[0], head[3]);
        for (part, len) in [(&mut self.name, head[1]), (&mut self.text, head[2])] {
            part.resize(len as usize, 0);
            run.read_exact(part)?;
        }
        Ok(true)
    }
}

#[derive(Default)]
pub(super) struct Sorter {
    /// Each row's head, name and text.
    held: Vec<u8>,
    /// Each row's hash, where its name lies in `held`, and where it ends.
    rows: Vec<(u64, Range<usize>, usize)>,
    spilled: Option<BufWriter<File>>,
    /// The length of each run in that file.
    runs: Vec<u64>,
}

impl Sorter {
    pub fn push(&mut self, name: &[u8], line: Line) -> Result<(), ReadError> {
        let hash = super::hash(name);
        let head: Head = [line.number, name.len() as u64, line.text.len() as u64, hash];
        self.held.extend_from_slice(bytemuck::bytes_of(&head));
        let start = self.held.len();
        self.held.extend_from_slice(name);
        self.held.extend_from_slice(line.text);
        self.rows.push((hash, start..start + name.len(), self.held.len()));
        if (self.held.len() + size_of_val(&self.rows[..])) as u64 > KEYED_BYTES {
            self.spill().map_err(no_room)?;
        }
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut file = self.spilled.take().map_or_else(|| tempfile::tempfile().map(BufWriter::new), Ok)?;
        self.runs.push(self.held.len() as u64);
        self.write_run(&mut file)?;
        self.spilled = Some(file);
        Ok(())
    }

    fn write_run(&mut self, out: &mut impl Write) -> io::Result<()> {
        let rest = |(_, name, end): &(u64, Range<usize>, usize)| (&self.held[name.clone()], *end);
        self.rows
            .sort_unstable_by(|one, other| one.0.cmp(&other.0).then_with(|| rest(one).cmp(&rest(other))));
        self.rows
            .drain(..)
            .try_for_each(|(_, name, end)| out.write_all(&self.held[name.start - size_of::<Head>()..end]))?;
        self.held.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sorted, ReadError> {
        let mut last = Vec::with_capacity(self.held.len());
        self.write_run(&mut last)?;
        let mut runs: Vec<Box<dyn BufRead + Send>> = vec![Box::new(Cursor::new(last))];
        if let Some(file) = self.spilled {
            let (source, mut offset) =
                (Source::from_file(file.into_inner().map_err(|error| no_room(error.into_error()))?)?, 0);
            for len in self.runs {
                runs.push(Box::new(BufReader::with_capacity(64 << 10, source.slice(offset, len)?.stream())));
                offset += len;
            }
        }
        let mut sorted = Sorted { heads: BinaryHeap::new(), spare: Vec::new(), runs };
        (0..sorted.runs.len()).try_for_each(|run| sorted.advance(run))?;
        Ok(sorted)
    }
}

fn no_room(cause: io::Error) -> ReadError {
    ReadError::new(format!("cannot write a temporary file: {cause}; set TMPDIR to a folder with room"))
}

pub(super) struct Sorted {
    runs: Vec<Box<dyn BufRead + Send>>,
    /// The next row of each run.
    heads: BinaryHeap<Reverse<(NamedRow, usize)>>,
    /// Kept for their allocations.
    spare: Vec<NamedRow>,
}

impl Sorted {
    pub fn next_name(&self) -> Option<(u64, &[u8])> {
        self.heads.peek().map(|Reverse((row, _))| (row.hash, &row.name[..]))
    }

    /// Replaces `rows` with all that have the next name, or with none if it is not `wanted`.
    pub fn take(&mut self, wanted: bool, rows: &mut Vec<NamedRow>) -> Result<(), ReadError> {
        self.spare.append(rows);
        while wanted
            && rows.first().is_none_or(|first| self.next_name() == Some((first.hash, &first.name)))
            && let Some(Reverse((row, run))) = self.heads.pop()
        {
            rows.push(row);
            self.advance(run)?;
        }
        Ok(())
    }

    fn advance(&mut self, run: usize) -> Result<(), ReadError> {
        let mut row = self.spare.pop().unwrap_or_default();
        if row.read(&mut self.runs[run])? {
            self.heads.push(Reverse((row, run)));
        }
        Ok(())
    }
}
