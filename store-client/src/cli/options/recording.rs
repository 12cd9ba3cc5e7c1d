//! The options of the verbs that fill a slot or record a baseline.

use super::selection::Selection;
use crate::cli::help;
use crate::run::Label;

#[derive(clap::Args)]
pub struct InSlot {
    /// Keep the run in the slot of this name
    #[arg(long, default_value = Label::DEFAULT)]
    pub label: Label,
}

/// For the verbs that record a baseline.
#[derive(clap::Args)]
pub struct Forcing {
    /// Record a run even if it is stale, empty or has new NaNs
    ///
    /// Without this, a run is refused if its slot is stale or was edited by hand, if finite values have become NaN or
    /// infinite, if every output is empty, or if one is a Git LFS pointer. Nothing records a run that crashed, breaks
    /// a bound or holds a secret.
    #[arg(long, help_heading = help::RECORDING)]
    pub force: bool,
}

/// For the verbs that record a run that was checked.
#[derive(clap::Args)]
pub struct Below {
    /// Take only the failed cases that moved by less than this, such as 0.1%
    ///
    /// The size is a share of each quantity's scale, and 1e-3 means the same. The slots of the last check are judged
    /// again, and nothing is executed. Each case that is left out is named with the reason, and if all are, the exit
    /// status is 2.
    ///
    /// A case is also left out if the scale may hide a change: in integers that must be exact, in values near zero,
    /// in a small value that moved by a tenth of itself, or in a small signal on a large offset.
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = help::RECORDING)]
    pub below: Option<f64>,
}

impl Below {
    pub fn narrow(&self, cases: &mut Selection) {
        if self.below.is_some() {
            cases.keep_to_failed();
        }
    }
}

pub fn size(typed: &str) -> Result<f64, &'static str> {
    let (number, unit) = typed.strip_suffix('%').map_or((typed, 1.0), |percent| (percent, 100.0));
    let size = number.trim().parse::<f64>().ok().filter(|size| *size > 0.0 && size.is_finite());
    size.map(|size| size / unit).ok_or("it takes a number above zero, such as 1e-3 or 0.1%")
}
