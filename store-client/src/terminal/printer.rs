//! All output goes through here: data to stdout, progress and diagnostics to stderr.

use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::annotation::{self, Level};
use super::text::escaped;
use crate::error::{Error, Result};
use crate::system::ci;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();
const HINT: Style = AnsiColor::Cyan.on_default().bold();
pub const PLAIN: Style = Style::new();

/// A styled lead-in of ours, and text that may be anyone's.
pub type Line = (Style, String, String);

pub struct Printer {
    /// stdout carries one JSON document, and nothing else.
    pub json: bool,
    in_actions: bool,
    bars: MultiProgress,
    stdout_fault: OnceLock<String>,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            in_actions: ci::under_github_actions(),
            bars: MultiProgress::new(),
            stdout_fault: OnceLock::new(),
        }
    }

    fn render(&self, lines: &[Line]) -> String {
        let render = |(style, lead, text): &Line| {
            let text = if self.in_actions { annotation::defused(&escaped(text)) } else { escaped(text) };
            format!("{style}{lead}{style:#}{text}\n")
        };
        lines.iter().map(render).collect()
    }

    /// Lines for people, kept together.
    pub fn block(&self, lines: &[Line]) {
        if !self.json {
            self.to_stdout(|| anstream::stdout().write_all(self.render(lines).as_bytes()));
        }
    }

    pub fn line(&self, text: &str) {
        self.block(&[(PLAIN, String::new(), text.to_owned())]);
    }

    /// Rows with their columns lined up.
    pub fn table(&self, rows: impl IntoIterator<Item = Vec<String>>) {
        let mut table = comfy_table::Table::new();
        table.load_preset(comfy_table::presets::NOTHING);
        table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>()));
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        table.lines().for_each(|line| self.line(line.trim_end()));
    }

    /// Bytes for programs, exactly as they are.
    pub fn data(&self, mut source: impl io::Read) {
        self.to_stdout(|| io::copy(&mut source, &mut io::stdout().lock()).and_then(|_| io::stdout().flush()));
    }

    /// The document of `--json`. Without that flag, nothing.
    pub fn document(&self, document: &impl Serialize) {
        if self.json {
            let write = || {
                let text = serde_json::to_string_pretty(document)?;
                // Only a string can hold this, and there the escape means the same.
                writeln!(io::stdout(), "{}", text.replace("##[", "##\\u005b"))
            };
            self.to_stdout(write);
        }
    }

    fn to_stdout(&self, write: impl FnOnce() -> io::Result<()>) {
        // A reader that has had enough, such as `head`, is no fault.
        if let Some(error) =
            self.bars.suspend(write).err().filter(|error| error.kind() != ErrorKind::BrokenPipe)
        {
            self.stdout_fault.get_or_init(|| error.to_string());
        }
    }

    /// Fails if any output was lost.
    pub fn finish(&self) -> Result<()> {
        self.stdout_fault
            .get()
            .map_or(Ok(()), |fault| Err(Error::new(format!("cannot write to stdout: {fault}"))))
    }

    fn to_stderr(&self, text: &str) {
        // There is nowhere left to report that stderr is closed.
        let _ = self.bars.suspend(|| anstream::stderr().write_all(text.as_bytes()));
    }

    pub fn note(&self, text: &str) {
        self.to_stderr(&self.render(&[(PLAIN, String::new(), text.to_owned())]));
    }

    pub fn warn(&self, text: &str) {
        self.to_stderr(&self.render(&[(NOTABLE, "warning: ".into(), text.to_owned())]));
    }

    pub fn error(&self, error: &Error) {
        let mut lines = vec![(BAD, "error: ".into(), error.message.clone())];
        lines.extend(error.details.iter().map(|detail| (PLAIN, "  | ".into(), detail.clone())));
        lines.extend(error.hint.iter().map(|hint| (HINT, "hint: ".into(), hint.clone())));
        self.to_stderr(&self.render(&lines));
    }

    /// An annotation, under GitHub Actions. `file` is relative to the repository.
    pub fn annotate(&self, level: Level, file: &str, title: &str, lines: &[String]) {
        if !self.in_actions {
            return;
        }
        let lines: Vec<_> = lines.iter().map(|line| escaped(line)).collect();
        let command = annotation::command(level, file, title, &lines) + "\n";
        // The runner reads both streams.
        if self.json { self.to_stderr(&command) } else { self.data(command.as_bytes()) }
    }

    /// Drawn on a terminal only, and gone once it is dropped.
    pub fn bytes_bar(&self, doing: &str, total: Option<u64>) -> ProgressBar {
        match total {
            Some(_) => self.bar(
                doing,
                total,
                "{msg} [{bar:30}] {decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
            ),
            None => self.bar(doing, total, "{spinner} {msg} {decimal_bytes}, {decimal_bytes_per_sec}"),
        }
    }

    pub fn busy(&self, doing: &str) -> ProgressBar {
        self.bar(doing, None, "{spinner} {msg} ({elapsed})")
    }

    fn bar(&self, doing: &str, total: Option<u64>, template: &str) -> ProgressBar {
        if self.bars.is_hidden() {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template(template)
            .expect("the templates are constants")
            .progress_chars("=> ");
        let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
        let bar = self
            .bars
            .add(bar.with_style(style).with_message(escaped(doing)).with_finish(ProgressFinish::AndClear));
        bar.enable_steady_tick(Duration::from_millis(100));
        bar
    }
}
