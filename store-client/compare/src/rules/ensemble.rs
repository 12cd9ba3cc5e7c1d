//! A case's `ensemble`.

use serde::Deserialize;

use basemint_model::json::float_text;

pub(super) const DEFAULT_ALPHA: f64 = 0.01;
pub(super) const BAD_ALPHA: &str =
    "`alpha` is the chance that good code fails, such as 0.01, and must be from 1e-12 to 0.5";

pub(super) fn is_alpha(alpha: f64) -> bool {
    (1e-12..=0.5).contains(&alpha)
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Ensemble {
    /// How many runs make the baseline, and how many are set against it.
    pub members: usize,
    pub check: usize,
    pub alpha: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { members = 100, check = 3, alpha = 0.01 }")]
struct Written {
    members: Option<usize>,
    check: Option<usize>,
    alpha: Option<f64>,
}

impl TryFrom<Written> for Ensemble {
    type Error = &'static str;

    fn try_from(Written { members, check, alpha }: Written) -> Result<Self, Self::Error> {
        let (members, check, alpha) =
            (members.unwrap_or(100), check.unwrap_or(3), alpha.unwrap_or(DEFAULT_ALPHA));
        match () {
            () if !(3..=10_000).contains(&members) => Err("`members` must be from 3 to 10000"),
            () if !(1..=members).contains(&check) => {
                Err("`check` must be 1 or more, and no more than `members`")
            }
            () if !is_alpha(alpha) => Err(BAD_ALPHA),
            () => Ok(Self { members, check, alpha }),
        }
    }
}

impl Ensemble {
    /// A sentence for each way in which it lets more pass.
    pub fn looser_than(&self, base: &Self) -> Vec<String> {
        let Self { members, check, alpha } = *self;
        let fell = |name: &str, from: String, to: String| {
            format!("the ensemble's `{name}` fell from {from} to {to}")
        };
        let counts = [("members", base.members, members), ("check", base.check, check)];
        let counts = counts.into_iter().filter(|(_, from, to)| to < from);
        counts
            .map(|(name, from, to)| fell(name, from.to_string(), to.to_string()))
            .chain((alpha < base.alpha).then(|| fell("alpha", float_text(base.alpha), float_text(alpha))))
            .collect()
    }
}
