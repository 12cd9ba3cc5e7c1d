//! Compares two files of `key=value` lines, by the tolerances that the baseline's lines carry.

use super::column::Column;
use super::{Comparison, Paired, pair_up};
use crate::json::float_text;
use crate::key::Key;
use crate::readers::pairs::{self, Entry};
use crate::{Aspect, Input, ReadError, Rules, Source};

impl Comparison<'_> {
    pub fn pairs(&mut self, baseline: &Source, new: &Source) -> Result<(), ReadError> {
        let baseline = pairs::read(baseline, &self.rules).map_err(ReadError::in_baseline)?;
        let new = pairs::read(new, &self.rules).map_err(ReadError::in_new)?;
        self.ignored_any |= baseline.is_empty();
        for (name, paired) in pair_up(&baseline, &new) {
            let key = Key::default().member(name);
            match paired {
                _ if self.skips(&key) => {}
                Paired::Both(old, fresh) => self.entries(&key, old, fresh),
                Paired::One(_, difference) => self.add_one_sided(&key, name, difference),
            }
        }
        Ok(())
    }

    fn entries(&mut self, key: &Key, baseline: &Entry, new: &Entry) {
        let mut column = Column::new(&self.rules.settings(key).with_own_rtol(baseline.rtol), false);
        // Were this equivalent, a baseline could be swapped for a laxer one with no new version.
        match new.rtol {
            Some(rtol) if rtol > baseline.rtol.unwrap_or(column.floats.rtol) => {
                let [from, to] = [column.floats.rtol, rtol].map(float_text);
                self.add_change(key.shown(), Aspect::Tolerance, from, to);
            }
            Some(_) => self.moved |= new.rtol != baseline.rtol,
            None => {}
        }
        column.scalars(&baseline.value, &new.value, || (0, String::new()));
        self.add_column(key, column, |_| String::new());
    }
}

/// One sentence for each key to which the `head` version of a baseline file gives a wider tolerance.
pub fn loosened_in_file(name: &str, base: Input, head: Input, rules: &Rules) -> Vec<String> {
    let (is_pairs, rules) = (rules.reads_tolerances_in(name), rules.for_file(name));
    let read = |input| pairs::read(&Source::open(input).ok()?, &rules).ok();
    let Some((base, head)) = is_pairs.then(|| read(base).zip(read(head))).flatten() else {
        return Vec::new();
    };
    let widened = |(key, old): (&String, &Entry)| {
        let by_rules = rules.settings(&Key::default().member(key)).floats(false).rtol;
        let [from, to] = [old, head.get(key)?].map(|entry| entry.rtol.unwrap_or(by_rules));
        let [old, fresh] = [from, to].map(float_text);
        (to > from).then(|| format!("rtol rose from {old} to {fresh} for key `{key}` in {name}"))
    };
    base.iter().filter_map(widened).collect()
}
