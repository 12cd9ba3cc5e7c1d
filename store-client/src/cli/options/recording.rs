//! The options of the verbs that fill a slot or record a baseline.

use super::selection::Selection;
use crate::run::Label;

#[derive(clap::Args)]
pub struct InSlot {
    /// The slot, which is the folder output/LABEL of each case
    #[arg(long, default_value = Label::DEFAULT)]
    pub label: Label,
}

/// For the verbs that record a baseline.
#[derive(clap::Args)]
pub struct Forcing {
    /// Record a run that is stale, changed by hand, empty, newly NaN or infinite, or holds Git LFS pointers
    #[arg(long)]
    pub force: bool,
}

/// For the verbs that record a run that was checked.
#[derive(clap::Args)]
pub struct Below {
    /// Of the failed cases, take only those that moved by less than this share of their scale, as in 1e-3 or 0.1%, without executing
    #[arg(long, value_name = "SIZE", value_parser = size)]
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
