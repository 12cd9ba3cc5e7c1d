//! This machine's name and today's date, as a log may spell them.

use std::ops::Range;

pub(super) const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Where and when the runs are made.
#[derive(Default)]
pub struct Machine {
    pub host: String,
    /// The year, month and day of each date that is today somewhere.
    pub days: Vec<[u32; 3]>,
}

impl Machine {
    pub(super) fn is_today(&self, stamp: &[u8]) -> bool {
        let text = String::from_utf8_lossy(stamp).to_lowercase();
        // What stands beside a colon is the clock's.
        let fields = text
            .split(|mark: char| !mark.is_ascii_digit() && mark != ':')
            .filter(|field| !field.contains(':'));
        let numbers = Vec::from_iter(fields.filter_map(|field| field.parse::<u32>().ok()));
        let name = (1..).zip(MONTHS).find_map(|(month, name)| text.contains(name).then_some(month));
        self.days.iter().any(|&[year, month, day]| {
            [year, year % 100].into_iter().any(|year| match name {
                Some(named) => {
                    named == month
                        && [[day, year], [year, day]].iter().any(|order| {
                            numbers.starts_with(order)
                                || numbers.first().zip(numbers.last()) == Some((&order[0], &order[1]))
                        })
                }
                None => [
                    &[year, month, day][..],
                    &[day, month, year],
                    &[month, day, year],
                    &[year * 10_000 + month * 100 + day],
                ]
                .iter()
                .any(|order| numbers.starts_with(order)),
            })
        })
    }

    /// Today's date and a clock, with nothing between their digits.
    pub(super) fn is_compact_stamp(&self, digits: &[u8]) -> bool {
        self.days.iter().any(|&[year, month, day]| {
            let (short, day_of_year) = (format!("{:02}", year % 100), format!("{month:02}{day:02}"));
            let dates = [
                format!("{year}{day_of_year}"),
                format!("{short}{day_of_year}"),
                format!("{day_of_year}{short}"),
            ];
            dates.iter().any(|date| digits.starts_with(date.as_bytes()) && digits.len() >= date.len() + 4)
        })
    }

    pub(super) fn is_host(&self, name: &[u8]) -> bool {
        let first =
            |name: &[u8]| name.split(|byte| *byte == b'.').next().unwrap_or_default().to_ascii_lowercase();
        first(name) == first(self.host.as_bytes())
    }

    /// Wherever it stands, if it is like no word.
    pub(super) fn own_name(&self, line: &[u8]) -> Option<Range<usize>> {
        let is_unlike_words = self.host.len() > 4
            && self.host.contains(char::is_alphabetic)
            && !self.host.chars().all(char::is_alphabetic);
        let start = memchr::memmem::find(line, self.host.as_bytes()).filter(|_| is_unlike_words)?;
        Some(start..start + self.host.len())
    }
}
