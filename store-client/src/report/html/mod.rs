//! The report as one page, which needs no other file and no network.
//!
//! Its size is bounded, whatever was compared: each list says how much it leaves out.

mod chart;
mod figures;
mod maps;
mod scale;

use std::cmp::Reverse;

use askama::Template;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use basemint_compare::{FileReport, Status};
use basemint_proto::Digest;

use super::finding_row::FindingRow;
use super::review::{Review, Subject, Tone, failing};
use crate::ci::Job;
use crate::error::{Error, Result};
use crate::terminal::clipped as text;
use crate::terminal::count;
use crate::verdict::CaseReport;

const SCRIPT: &str = include_str!("../../../templates/report/slider.js");
const STYLE: &str = include_str!("../../../templates/report/style.css");

/// The most files that get figures, and the bytes after which no further one does.
const DRAWN_FILES: usize = 40;
const FIGURE_BYTES: usize = 8 << 20;
/// The most files that differ, and the most that pass, on a page. Also the most cases or regressions of a kind.
const LISTED: usize = 1000;
/// The most findings of one file, and of a page, beyond the worst of each file.
const FILE_ROWS: usize = 50;
const PAGE_ROWS: usize = 2000;
/// Of each case's details and warnings.
const NOTES: usize = 50;

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    review: &'a Review<'a>,
    tone: Tone,
    verdict: String,
    notable: Vec<Section<'a>>,
    quiet: Vec<Section<'a>>,
    unlisted_cases: usize,
    has_cases: bool,
    job: Job,
    script_hash: String,
}

struct Section<'a> {
    case: &'a CaseReport,
    tone: Tone,
    status: &'static str,
    failing: Vec<Card<'a>>,
    /// Those whose bytes changed, or that were not compared, and then the identical ones.
    passing: [Vec<&'a FileReport>; 2],
    unlisted_files: usize,
}

struct Card<'a> {
    file: &'a FileReport,
    rows: Vec<FindingRow>,
    /// HTML.
    figures: String,
    is_drawn: bool,
}

pub fn render(review: &Review) -> Result<String> {
    let ((tone, verdict), (notable, quiet)) = (review.verdict(), review.split());
    let [mut notable, mut quiet] = [notable, quiet]
        .map(|cases| Vec::from_iter(cases.into_iter().take(LISTED).map(|case| Section::new(review, case))));
    fill_cards(&mut notable)?;
    let mut room = LISTED;
    for kind in 0..2 {
        for section in notable.iter_mut().chain(&mut quiet) {
            section.passing[kind].truncate(room);
            room -= section.passing[kind].len();
            section.unlisted_files -= section.passing[kind].len();
        }
    }
    let page = Page {
        review,
        tone,
        verdict,
        unlisted_cases: review.cases.len() - notable.len() - quiet.len(),
        notable,
        quiet,
        has_cases: !matches!(review.subject, Subject::Diff { .. }),
        job: Job::current(),
        script_hash: STANDARD.encode(Digest::of(SCRIPT.as_bytes()).as_bytes()),
    };
    page.render().map_err(|error| Error::caused_by(&error))
}

/// Each case's worst file comes before any case's second, so that one case cannot take the whole page.
fn fill_cards(sections: &mut [Section]) -> Result<()> {
    let mut queue = Vec::new();
    for (owner, section) in sections.iter().enumerate() {
        queue.extend(failing(section.case).into_iter().enumerate().map(|(rank, file)| (rank, file, owner)));
    }
    queue.sort_by_key(|(rank, file, _)| (*rank, Reverse(file.severity())));
    let (mut rows_left, mut drawn, mut bytes) = (PAGE_ROWS, 0, 0);
    for (_, file, owner) in queue.into_iter().take(LISTED) {
        let rows = Vec::from_iter(FindingRow::all(file).take(FILE_ROWS.min(rows_left + 1)));
        rows_left -= rows.len().saturating_sub(1);
        let is_drawn = drawn < DRAWN_FILES && bytes < FIGURE_BYTES;
        let figures = if is_drawn { figures::of(file)? } else { String::new() };
        drawn += usize::from(is_drawn && file.status == Status::Different);
        bytes += figures.len();
        sections[owner].failing.push(Card { file, rows, figures, is_drawn });
        sections[owner].unlisted_files -= 1;
    }
    Ok(())
}

impl<'a> Section<'a> {
    fn new(review: &Review, case: &'a CaseReport) -> Self {
        let passing = case.files.iter().filter(|file| file.status.passes());
        let (identical, others) = passing.partition(|file| file.status == Status::Identical && file.compared);
        let (tone, status) = review.status(case);
        Self {
            case,
            tone,
            status,
            failing: Vec::new(),
            passing: [others, identical],
            unlisted_files: case.files.len(),
        }
    }

    /// A command's output ends with its cause.
    fn last_details(&self) -> &[String] {
        &self.case.details[self.case.details.len().saturating_sub(NOTES)..]
    }

    /// The worst difference, in a few words.
    fn gist(&self) -> String {
        self.failing
            .first()
            .map_or_else(|| self.case.message.clone(), |card| format!("{}: {}", card.file.path, card.gist()))
    }
}

impl Card<'_> {
    fn gist(&self) -> String {
        let Some(row) = self.rows.first() else { return String::new() };
        let what = match row {
            _ if !row.sentence.is_empty() => row.sentence.split(" (").next().unwrap_or_default().to_owned(),
            _ if row.relative.is_empty() => format!("{} → {}", row.baseline, row.new),
            _ => format!("off by {} ({})", row.difference, row.relative),
        };
        format!("{} {what}", row.key).trim().to_owned()
    }

    fn unlisted_findings(&self) -> u64 {
        self.file.findings.len().saturating_sub(self.rows.len()) as u64 + self.file.omitted_findings
    }

    fn has_values(&self) -> bool {
        self.rows.iter().any(|row| row.sentence.is_empty())
    }
}

fn why_it_passes(file: &FileReport) -> String {
    match &file.cause {
        _ if file.compared => "within tolerance".into(),
        Some(cause) => format!("not compared: {cause}"),
        None => "ignored".into(),
    }
}
