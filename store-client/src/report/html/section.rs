//! What the page says of one case, and of each of its files that fail.

use basemint_compare::{Change, FileReport, Status};

use super::figures::Figures;
use crate::report::finding_row::FindingRow;
use crate::report::review::{Review, Tone};
use crate::terminal::{clipped, escaped};
use crate::verdict::{Adoption, CaseReport, Outcome};

/// The most details, and the most warnings, of each of the first cases, and of each later one.
const NOTES: [usize; 2] = [50, 5];
const FIRST_CASES: usize = 50;
/// Of a list that is longer than those.
const EARLY_CASES: usize = 10;

pub struct Section<'a> {
    pub case: &'a CaseReport,
    pub tone: Tone,
    pub status: &'static str,
    pub failing: Vec<Card<'a>>,
    /// Those whose bytes changed, or that were not compared, and then the identical ones.
    pub passing: [Vec<&'a FileReport>; 2],
    pub adoption: Option<Adoption>,
    pub notes: usize,
    /// A later one's details stay unparsed until it is opened, so that thousands load at once.
    pub is_early: bool,
}

pub struct Card<'a> {
    pub file: &'a FileReport,
    pub rows: Vec<FindingRow>,
    pub figures: Option<&'a Figures>,
}

impl<'a> Section<'a> {
    pub fn new(review: &Review, case: &'a CaseReport, rank: usize) -> Self {
        let passing = case.files.iter().filter(|file| file.status.passes());
        let (identical, others) = passing.partition(|file| file.status == Status::Identical && file.compared);
        let ((tone, status), is_early) =
            (review.status(case), review.cases.len() <= FIRST_CASES || rank < EARLY_CASES);
        let notes = NOTES[usize::from(rank >= FIRST_CASES)];
        let adoption = case.adoption.clone().filter(|_| case.status == Outcome::Failed).filter(is_plain);
        Self {
            case,
            adoption,
            tone,
            status,
            failing: Vec::new(),
            passing: [others, identical],
            notes,
            is_early,
        }
    }

    /// A command's output ends with its cause.
    pub fn last_details(&self) -> &[String] {
        &self.case.details[self.case.details.len().saturating_sub(self.notes)..]
    }

    pub fn first_warnings(&self) -> &[String] {
        &self.case.warnings[..self.case.warnings.len().min(self.notes)]
    }

    /// The worst difference, in a few words.
    pub fn gist(&self) -> String {
        self.failing
            .first()
            .map_or_else(|| self.case.message.clone(), |card| format!("{}: {}", card.file.path, card.gist()))
    }

    /// What the filter looks in while its files are unparsed: a line for each.
    pub fn words(&self) -> String {
        let of_card = |card: &Card| {
            let keys = card.rows.iter().map(|row| clipped(&row.key));
            Vec::from_iter([clipped(&card.file.path), card.change().words].into_iter().chain(keys)).join(" ")
        };
        Vec::from_iter(self.failing.iter().map(of_card)).join("\n")
    }

    pub fn unlisted_files(&self) -> usize {
        self.case.files.len() - self.failing.len() - self.passing.iter().map(Vec::len).sum::<usize>()
    }

    pub fn change(&self) -> Moved {
        let words = match self.case.change() {
            Change::None => String::new(),
            // It failed for another cause, which its row gives.
            Change::NotCompared if self.case.status == Outcome::Failed => "–".into(),
            change => change.to_string(),
        };
        Moved { words, size: self.case.measured().unwrap_or(f64::NAN) }
    }
}

/// How much something changed.
pub struct Moved {
    pub words: String,
    /// What `mint --below` would hold to its limit. NaN where that takes it under none.
    pub size: f64,
}

impl Card<'_> {
    pub fn change(&self) -> Moved {
        let change = self.file.change();
        Moved {
            words: change.to_string(),
            size: change.size().filter(|_| self.file.is_measured()).unwrap_or(f64::NAN),
        }
    }

    pub fn gist(&self) -> String {
        let Some(row) = self.rows.first() else { return String::new() };
        let what = match row {
            _ if !row.sentence.is_empty() => row.sentence.split(" (").next().unwrap_or_default().to_owned(),
            _ => format!("{} → {}", row.baseline, row.new),
        };
        format!("{} {what}", row.key).trim().to_owned()
    }

    pub fn unlisted_findings(&self) -> u64 {
        self.file.findings.len().saturating_sub(self.rows.len()) as u64 + self.file.omitted_findings
    }

    pub fn has_values(&self) -> bool {
        self.rows.iter().any(|row| row.sentence.is_empty())
    }
}

/// Whether its commands read as what they do.
fn is_plain(adoption: &Adoption) -> bool {
    let mut parts = [adoption.word(), adoption.minting()].into_iter().chain(adoption.proposing());
    parts.all(|part| !part.is_empty() && escaped(&part) == part && !part.contains('\t'))
}
