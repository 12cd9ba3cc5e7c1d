//! A field as a stack of maps: one for each of its times, levels and components that a reader can step to.

use super::{Axis, Pair, Series, Trace, Verdict};

/// The most maps of one field, and about the most cells in all of them.
const SLICES: u64 = 256;
const ALL_CELLS: usize = 600_000;

pub struct Field {
    /// One for each choice among `steps`, the last of which runs fastest.
    pub slices: Vec<Slice>,
    /// The slice that holds the worst difference. It is never coarser than another.
    pub worst: usize,
    /// The axes that are no side of the map.
    pub steps: Vec<Steps>,
    /// Rows and columns of values.
    pub shape: [u64; 2],
    /// For a mesh, whose values lie on no grid: how many there are, and of what.
    pub mesh: Option<(u64, &'static str)>,
    /// Of the rows and of the columns.
    pub sides: [Side; 2],
    pub units: Option<String>,
    /// Where a solid is cut, as in `z=0.5`.
    pub cut: String,
    /// The worst pair at each step along the first of `steps`.
    pub profile: Option<Series>,
}

#[derive(Clone)]
pub struct Slice {
    /// Row by row. Each is the worst of the values that it covers.
    pub cells: Vec<Pair>,
    /// Rows and columns of cells.
    pub size: [usize; 2],
    /// The worst pair, and the row and column of its cell.
    pub worst: (Pair, [usize; 2]),
}

pub struct Steps {
    pub axis: Axis,
    /// Where those that have maps lie on it.
    pub places: Vec<f64>,
    /// How many the axis has.
    pub count: u64,
}

pub struct Side {
    pub axis: Axis,
    /// From the first to the last: how far along the side, from 0 to 1, and the place on the axis there.
    pub marks: Vec<(f64, f64)>,
}

impl Slice {
    /// `count` blank ones, of which `worst` keeps the whole `size`.
    pub(crate) fn stack(count: usize, worst: usize, size: [usize; 2]) -> Vec<Self> {
        let fits = |side: &usize| count * size[0].min(*side) * size[1].min(*side) <= ALL_CELLS;
        let side = (1..=size[0].max(size[1])).rev().find(fits).unwrap_or(1);
        let blank = |nth| {
            let size = if nth == worst { size } else { size.map(|own| own.min(side)) };
            Self { cells: vec![Pair::BLANK; size[0] * size[1]], size, worst: (Pair::BLANK, [0; 2]) }
        };
        (0..count).map(blank).collect()
    }

    /// `place` is a row and a column among `shape`, which is no smaller than its size.
    pub(crate) fn put(&mut self, place: [u64; 2], shape: [u64; 2], pair: Pair) {
        let [row, column] = [0, 1].map(|axis| (place[axis] * self.size[axis] as u64 / shape[axis]) as usize);
        let kept = &mut self.cells[row * self.size[1] + column];
        if pair.is_worse_than(kept) {
            *kept = pair;
        }
        if pair.is_worse_than(&self.worst.0) {
            self.worst = (pair, [row, column]);
        }
    }
}

/// The indices, ascending, that get maps along axes of these `lengths`. A long axis keeps that of the `worst`
/// difference, the first that fails by its `trace`, and others evenly spread.
pub(crate) fn chosen_steps(lengths: &[u64], worst: &[u64], traces: &[Trace]) -> Vec<Vec<u64>> {
    let mut counts = Vec::from_iter(lengths.iter().map(|length| SLICES.min(*length)));
    while counts.iter().copied().fold(1, u64::saturating_mul) > SLICES {
        counts.iter_mut().max().into_iter().for_each(|most| *most -= 1);
    }
    let choose = |axis: usize| {
        let (last, gaps) = (lengths[axis] - 1, (counts[axis] - 1).max(1));
        let mut steps = Vec::from_iter((0..counts[axis]).map(|nth| nth * last / gaps));
        let onset = traces[axis].worst_points().find(|point| point.pair.verdict != Verdict::Passes);
        let wanted = Vec::from_iter([worst[axis]].into_iter().chain(onset.map(|point| point.index)));
        for index in &wanted {
            if !steps.contains(index) {
                let free = steps
                    .iter_mut()
                    .filter(|step| !wanted.contains(step) || counts[axis] == 1 && *index == worst[axis]);
                free.min_by_key(|step| step.abs_diff(*index)).into_iter().for_each(|step| *step = *index);
            }
        }
        steps.sort_unstable();
        steps
    };
    (0..lengths.len()).map(choose).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_axes_keep_the_worst_step_and_the_first_that_fails() {
        let failing_from = |first: u64, length: u64| {
            let mut trace = Trace::default();
            let verdict = |index| if index < first { Verdict::Passes } else { Verdict::Beyond };
            (0..length).for_each(|index| trace.push(None, Pair { verdict: verdict(index), ..Pair::BLANK }));
            trace
        };
        let all = chosen_steps(&[12, 19], &[3, 4], &[failing_from(1, 12), failing_from(0, 19)]);
        assert_eq!(all, [Vec::from_iter(0..12), Vec::from_iter(0..19)]);
        let some = chosen_steps(&[1000, 3], &[502, 1], &[failing_from(501, 1000), failing_from(0, 3)]);
        assert_eq!((some[0].len(), some[1].len()), (85, 3));
        assert!([0, 501, 502, 999].iter().all(|step| some[0].contains(step)), "{some:?}");
        let many = chosen_steps(&[2; 12], &[1; 12], &[(); 12].map(|()| failing_from(0, 2)));
        assert!(many.iter().all(|steps| steps.contains(&1)));
        assert_eq!(many.iter().map(Vec::len).product::<usize>(), 256);
    }
}
