//! The report as one page, which needs no other file and no network.
//!
//! Its size is bounded, whatever was compared: each list says how much it leaves out.

mod chart;
mod drawings;
mod field;
mod figures;
mod maps;
mod scale;
mod section;

use askama::Template;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use basemint_compare::{FileReport, Status};
use basemint_proto::Digest;

use super::finding_row::FindingRow;
use super::review::{Review, Subject, Tone};
use crate::error::{Error, Result};
use crate::system::ci::Job;
use crate::terminal::clipped as text;
use crate::terminal::count;
pub use drawings::Drawings;
use drawings::in_turns;
use section::{Card, Section};

const SCRIPT: &str = concat!(
    include_str!("../../../templates/report/figures.js"),
    include_str!("../../../templates/report/list.js"),
    include_str!("../../../templates/report/accept.js"),
);
const STYLE: &str = include_str!("../../../templates/report/style.css");

const CASES: usize = 10_000;
/// The most files that differ, beyond the worst of each case, and the most that pass. Also the most regressions
/// of a kind.
const LISTED: usize = 1000;
/// The most findings of one file, and of a page, beyond the worst of each file.
const FILE_ROWS: usize = 50;
const PAGE_ROWS: usize = 2000;
/// With more cases than this to look at, the page opens as a list of them.
const OPEN_CASES: usize = 3;

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    review: &'a Review<'a>,
    tone: Tone,
    verdict: String,
    /// Those that call for a look come first.
    sections: Vec<Section<'a>>,
    /// How many of them are open.
    open: usize,
    has_cases: bool,
    job: Job,
    script_hash: String,
}

pub fn render(review: &Review, drawings: &Drawings) -> Result<String> {
    let ((tone, verdict), (notable, quiet)) = (review.verdict(), review.split());
    let cases = Vec::from_iter(notable.iter().chain(&quiet).copied().take(CASES));
    let mut sections =
        Vec::from_iter(cases.iter().enumerate().map(|(rank, case)| Section::new(review, case, rank)));
    let mut rows_left = PAGE_ROWS;
    for (owner, file) in
        in_turns(&cases).into_iter().take(LISTED + notable.len().min(CASES) - notable.len().min(1))
    {
        let rows = Vec::from_iter(FindingRow::all(file).take(FILE_ROWS.min(rows_left + 1)));
        rows_left -= rows.len().saturating_sub(1);
        sections[owner].failing.push(Card { file, rows, figures: drawings.of_file(cases[owner], file) });
    }
    let mut room = LISTED;
    for kind in 0..2 {
        for section in &mut sections {
            section.passing[kind].truncate(room);
            room -= section.passing[kind].len();
        }
    }
    let page = Page {
        review,
        tone,
        verdict,
        sections,
        open: if notable.len() <= OPEN_CASES { notable.len() } else { 0 },
        has_cases: !matches!(review.subject, Subject::Diff { .. }),
        job: Job::current(),
        script_hash: STANDARD.encode(Digest::of(SCRIPT.as_bytes()).as_bytes()),
    };
    page.render().map_err(|error| Error::caused_by(&error))
}

impl Page<'_> {
    /// Whether there is more than one thing to filter or sort.
    fn is_list(&self) -> bool {
        self.sections.len() > 1 || self.sections.iter().any(|section| section.failing.len() > 1)
    }

    fn can_accept(&self) -> bool {
        self.sections.iter().any(|section| section.adoption.is_some())
    }

    /// Each with its number of cases.
    fn statuses(&self) -> Vec<(&'static str, usize)> {
        let mut statuses = Vec::new();
        for section in &self.sections {
            match statuses.iter_mut().find(|(status, _)| *status == section.status) {
                Some((_, number)) => *number += 1,
                None => statuses.push((section.status, 1)),
            }
        }
        statuses
    }
}

fn why_it_passes(file: &FileReport) -> String {
    match &file.cause {
        _ if file.compared => "within tolerance".into(),
        Some(cause) => format!("not compared: {cause}"),
        None => "ignored".into(),
    }
}
