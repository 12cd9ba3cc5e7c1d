//! Two images, tile by tile.

use super::Walk;
use super::arrays::ArrayPair;
use crate::evidence::{Canvas, Figure, Images};
use crate::judge::pixels::{PixelJudge, levels};
use crate::outcome::{Aspect, Finding, Outcome};
use basemint_model::{Array, Block, Key, ReadError, Region, Tiling};

pub(super) fn compare(walk: &mut Walk, key: &Key, sides: [&Array; 2]) -> Result<Outcome, ReadError> {
    let sizes = [sides[0].image_size()?, sides[1].image_size()?];
    let mut canvases = walk.watched.map(|_| sizes.map(Canvas::new));
    let mut changes =
        canvases.as_ref().map(|[canvas, _]| vec![0; canvas.blocks()]).filter(|_| sizes[0] == sizes[1]);
    let mut blocks = <[Block; 2]>::default();
    for (canvas, image) in canvases.iter_mut().flatten().zip(sides) {
        let tiling = Tiling::new(&image.shape, &[image]);
        for region in (0..tiling.count()).map(|tile| tiling.region(tile)) {
            image.read(&region, &mut blocks[0])?;
            positions(&region, image)
                .zip(levels(&blocks[0])?.as_chunks().0)
                .for_each(|(position, pixel)| canvas.add(position, pixel));
        }
    }
    let outcome = if sizes[0] == sizes[1] {
        let (pair, mut judge) = (ArrayPair::new(key, &[sides]), PixelJudge::new(&walk.rules.of(key)));
        for tile in 0..pair.tiling.count() {
            let region = pair.read(0, tile, &mut blocks)?;
            let (old, fresh) = (levels(&blocks[0])?, levels(&blocks[1])?);
            for (position, (old, fresh)) in
                positions(&region, sides[0]).zip(old.as_chunks().0.iter().zip(fresh.as_chunks().0))
            {
                let change = judge.pixel([old, fresh], position);
                if let Some((changes, [canvas, _])) = changes.as_mut().zip(canvases.as_ref()) {
                    changes[canvas.block(position)] = change.max(changes[canvas.block(position)]);
                }
            }
        }
        judge.finish(key, sizes[0])
    } else {
        let [from, to] = sizes.map(|[width, height]| format!("{width}x{height} pixels"));
        Finding::change(key.shown(), Aspect::Size, from, to).into()
    };
    walk.plot(
        key,
        canvases.map(|canvases| Figure::Images(Images { pictures: canvases.map(Canvas::picture), changes })),
    );
    Ok(outcome)
}

/// The row-major position of each pixel of a region.
fn positions<'r>(region: &'r Region, image: &'r Array) -> impl Iterator<Item = u64> + 'r {
    region.runs(&image.shape).flat_map(|run| run.start / 4..run.end / 4)
}
