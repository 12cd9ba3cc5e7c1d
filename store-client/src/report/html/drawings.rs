//! Which files of a report get figures.

use std::collections::BTreeMap;

use basemint_compare::{FileReport, Status};
use bincode::{Decode, Encode};

use super::figures::Figures;
use crate::error::Result;
use crate::report::review::{Review, failing};
use crate::verdict::CaseReport;

/// The most files that get figures, and the bytes after which no further one does.
const FILES: usize = 40;
const BYTES: usize = 8 << 20;

/// By case, and then by file.
#[derive(Default, Encode, Decode)]
pub struct Drawings(BTreeMap<String, BTreeMap<String, Figures>>);

/// The files that fail, each with the rank of its case. Each case's worst comes before any case's second, so that
/// one case cannot take the whole page.
pub fn in_turns<'a>(cases: &[&'a CaseReport]) -> Vec<(usize, &'a FileReport)> {
    let mut queue = Vec::new();
    for (owner, case) in cases.iter().enumerate() {
        queue.extend(failing(case).into_iter().enumerate().map(|(turn, file)| (turn, owner, file)));
    }
    queue.sort_by_key(|(turn, ..)| *turn);
    queue.into_iter().map(|(_, owner, file)| (owner, file)).collect()
}

impl Drawings {
    /// Reads the worst files again.
    pub fn of(review: &Review) -> Result<Self> {
        Self::choose(review, |_, file, room| Figures::of(file, room).map(Some))
    }

    /// Those that one page has room for.
    pub fn worst(&self, review: &Review) -> Result<Self> {
        Self::choose(review, |case, file, _| Ok(self.of_file(case, file).cloned()))
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(super) fn of_file(&self, case: &CaseReport, file: &FileReport) -> Option<&Figures> {
        self.0.get(&case.case)?.get(&file.path)
    }

    fn choose(
        review: &Review,
        draw: impl Fn(&CaseReport, &FileReport, usize) -> Result<Option<Figures>>,
    ) -> Result<Self> {
        let (mut chosen, mut room) = (Self::default(), BYTES);
        let files = in_turns(&review.cases).into_iter().filter(|(_, file)| file.status == Status::Different);
        for (case, file) in files.take(FILES).map(|(owner, file)| (review.cases[owner], file)) {
            if room > 0
                && let Some(figures) = draw(case, file, room)?
            {
                room = room.saturating_sub(figures.bytes());
                chosen.0.entry(case.case.clone()).or_default().insert(file.path.clone(), figures);
            }
        }
        Ok(chosen)
    }
}
