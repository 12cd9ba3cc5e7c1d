//! How often chance alone gives so much. What cannot be worked out has no chance, and so fails.

use statrs::distribution::{
    Binomial, ChiSquared, ContinuousCDF, DiscreteCDF, FisherSnedecor, Normal, StudentsT,
};

/// How many standard errors beyond its limit a shift must lie, to be caught 19 times in 20.
pub(crate) const SURELY: f64 = 1.645;

/// The numbers are degrees of freedom. The first two have two tails.
#[derive(Clone, Copy)]
pub(crate) enum Law {
    Normal,
    Student(f64),
    ChiSquared(f64),
    Fisher(f64, f64),
}

impl Law {
    /// The chance of `size` or more.
    pub fn beyond(self, size: f64) -> f64 {
        let chance = match self {
            _ if !(0.0..1e100).contains(&size) => None,
            _ if size == 0.0 => Some(1.0),
            Self::Normal => Some(2.0 * Normal::standard().sf(size)),
            Self::Student(freedom) => StudentsT::new(0.0, 1.0, freedom).ok().map(|law| 2.0 * law.sf(size)),
            Self::ChiSquared(freedom) => ChiSquared::new(freedom).ok().map(|law| law.sf(size)),
            Self::Fisher(above, below) => FisherSnedecor::new(above, below).ok().map(|law| law.sf(size)),
        };
        chance.filter(|chance| !chance.is_nan()).unwrap_or(0.0)
    }

    /// The size that has this chance. It inverts `beyond`, so that a limit and its test agree.
    pub fn limit(self, chance: f64) -> f64 {
        let (mut low, mut high) = (1e-10_f64, 1e90_f64);
        for _ in 0..60 {
            let middle = (low * high).sqrt();
            *if self.beyond(middle) > chance { &mut low } else { &mut high } = middle;
        }
        high
    }
}

/// The chance of `events` or more in so many `trials`.
pub(crate) fn at_least(events: u64, trials: u64, chance: f64) -> f64 {
    events.checked_sub(1).map_or(1.0, |fewer| Binomial::new(chance, trials).map_or(0.0, |law| law.sf(fewer)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// SciPy gave these.
    #[test]
    fn limits() {
        for (law, chance, want) in [
            (Law::Normal, 0.01, 2.575829e+00),
            (Law::Normal, 1e-15, 8.026859e+00),
            (Law::Student(2.0), 1e-09, 3.162278e+04),
            (Law::Student(99.0), 0.0001, 4.055041e+00),
            (Law::ChiSquared(1.5), 0.001, 1.242617e+01),
            (Law::ChiSquared(1e7), 0.001, 1.001383e+07),
            (Law::Fisher(43.0, 57.0), 0.005, 2.077669e+00),
            (Law::Fisher(2.0, 9999.0), 1e-08, 1.845466e+01),
        ] {
            assert!((law.limit(chance) / want - 1.0).abs() < 1e-6, "{} for {want}", law.limit(chance));
        }
        assert_eq!([f64::NAN, f64::INFINITY].map(|size| Law::Student(9.0).beyond(size)), [0.0; 2]);
    }
}
