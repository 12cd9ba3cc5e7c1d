//! When commands ran, to tell the files that they may have written.

use std::path::Path;
use std::time::{Duration, SystemTime};

/// A file system stamps files by a coarser clock.
pub const CLOCK_LAG: Duration = Duration::from_millis(4);

/// When a command ran.
pub type Span = std::ops::Range<SystemTime>;

/// In the order of their starts, each with the latest end so far.
#[derive(Default)]
pub struct Spans(Vec<(Span, SystemTime)>);

impl FromIterator<Span> for Spans {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let (mut spans, mut latest) = (Vec::from_iter(spans), SystemTime::UNIX_EPOCH);
        spans.sort_by_key(|span| span.start);
        let with_latest = |span: Span| {
            latest = latest.max(span.end);
            (span, latest)
        };
        Self(spans.into_iter().map(with_latest).collect())
    }
}

impl Spans {
    pub fn iter(&self) -> impl Iterator<Item = &Span> {
        self.0.iter().map(|(span, _)| span)
    }

    /// Whether the file was last changed during one of them.
    pub fn saw_change_of(&self, path: &Path) -> bool {
        !self.0.is_empty()
            && path.metadata().and_then(|file| file.modified()).is_ok_and(|time| self.hold(time))
    }

    fn hold(&self, time: SystemTime) -> bool {
        let begun = self.0.partition_point(|(span, _)| span.start - CLOCK_LAG <= time);
        self.0[..begun].last().is_some_and(|(_, latest)| time <= *latest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_covers_the_gaps_between_shorter_ones() {
        let at = |second| SystemTime::UNIX_EPOCH + Duration::from_secs(second);
        let spans = Spans::from_iter([at(20)..at(21), at(4)..at(5), at(2)..at(9)]);
        assert_eq!(
            Vec::from_iter((1..23).filter(|second| spans.hold(at(*second)))),
            [2, 3, 4, 5, 6, 7, 8, 9, 20, 21]
        );
    }
}
