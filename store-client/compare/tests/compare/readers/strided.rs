use basemint_compare::Source;
use basemint_compare::model::Region;
use basemint_compare::model::binary::strided::{Strided, row_major};
use proptest::prelude::*;

use crate::support::seeded;

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_region_of_any_layout_gives_the_right_items(
        axes in prop::collection::vec((0..3_u64, 1..5_u64, 0..3_u64), 0..4),
        gap in prop::sample::select(vec![0, 3, 5000_u64]),
        item in prop::sample::select(vec![1, 3, 4, 8_u64]),
        is_fortran in any::<bool>(),
    ) {
        let region = Region { start: axes.iter().map(|axis| axis.0).collect(), count: axes.iter().map(|axis| axis.1).collect() };
        let shape: Vec<u64> = axes.iter().map(|(before, count, after)| before + count + after).collect();
        let mut strides = row_major(&shape, item + gap);
        if is_fortran {
            strides = row_major(&shape.iter().rev().copied().collect::<Vec<_>>(), item + gap);
            strides.reverse();
        }
        let len = 7 + shape.iter().product::<u64>() * (item + gap) - gap;
        let bytes: Vec<u8> = (0..len).map(|offset| (offset % 251) as u8).collect();

        let mut expected = Vec::new();
        for nth in 0..region.len() as u64 {
            let position = region.position(nth, &shape);
            let indices = row_major(&shape, 1).into_iter().zip(&shape).map(|(step, side)| position / step % side);
            let start = 7 + indices.zip(&strides).map(|(index, stride)| index * stride).sum::<u64>();
            expected.extend_from_slice(&bytes[start as usize..(start + item) as usize]);
        }
        let source = Source::from(bytes);
        prop_assert!(Strided::new(&source, 8, &shape, strides.clone(), item).is_err());
        let mut found = vec![0; expected.len()];
        Strided::new(&source, 7, &shape, strides, item)?.read_placed(&region, &row_major(&region.count, item), &mut found)?;
        prop_assert_eq!(found, expected);
    }
}
