//! Pairs what has a name: files, variables, attributes and the members of objects.

use crate::outcome::Difference;

/// What each side holds under one name.
pub(crate) enum Paired<T> {
    Both([T; 2]),
    /// With the difference that this makes: missing or extra.
    One(T, Difference),
}

/// Both sides are sorted by name. Gives the baseline's names in order, then those that only the new side has.
pub(crate) fn by_name<N: Ord, T>(
    baseline: impl IntoIterator<Item = (N, T)>,
    new: impl IntoIterator<Item = (N, T)>,
) -> impl Iterator<Item = (N, Paired<T>)> {
    let (mut baseline, mut new, mut extra) =
        (baseline.into_iter(), new.into_iter().peekable(), std::collections::VecDeque::new());
    std::iter::from_fn(move || {
        let Some((name, old)) = baseline.next() else {
            let (name, fresh) = extra.pop_front().or_else(|| new.next())?;
            return Some((name, Paired::One(fresh, Difference::Extra)));
        };
        extra.extend(std::iter::from_fn(|| new.next_if(|(other, _)| *other < name)));
        Some(match new.next_if(|(other, _)| *other == name) {
            Some((_, fresh)) => (name, Paired::Both([old, fresh])),
            None => (name, Paired::One(old, Difference::Missing)),
        })
    })
}
