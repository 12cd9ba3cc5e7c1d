//! The values behind a file's findings, thinned to what a figure can hold.
//!
//! They are gathered while the values are judged. Wherever many share a point or a cell, the worst of them
//! stands for it.

mod axis;
mod field;
mod image;
mod pair;
mod rows;
mod series;

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

pub use axis::Axis;
pub(crate) use field::chosen_steps;
pub use field::{Field, Side, Slice, Steps};
pub(crate) use image::Canvas;
pub use image::{Images, Picture};
pub(crate) use pair::Worst;
pub use pair::{Pair, Verdict};
pub use rows::{ChangedCell, ChangedLine, ChangedLines, ChangedRow, ChangedRows};
pub(crate) use rows::{RowWatch, excerpt};
pub(crate) use series::{Curves, Trace};
pub use series::{Point, Series};

use basemint_model::ReadError;
use bincode::de::Decoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};

pub struct Plot {
    /// The finding's. Empty for the file as a whole.
    pub key: String,
    pub figure: Figure,
}

pub enum Figure {
    Series(Series),
    Field(Box<Field>),
    Images(Images),
    Rows(ChangedRows),
    Lines(ChangedLines),
    Distribution(Distribution),
}

/// One quantity of an ensemble.
pub struct Distribution {
    pub name: String,
    pub members: Vec<f64>,
    pub runs: Vec<f64>,
    /// Where the runs' mean would pass.
    pub band: Option<[f64; 2]>,
}

/// A second look at a file that differs.
pub(crate) trait Revisit: Send + Sync {
    /// Judges it once more, watching some keys. Gathering for every key of every comparison would slow
    /// them all, for figures that few runs ask for.
    fn plots(&self, keys: &[&str]) -> Result<Vec<Plot>, ReadError>;

    /// Whether it would pass without its dates, hosts and timings.
    fn looks_volatile(&self) -> bool;
}

/// It takes no part in equality.
#[derive(Clone, Default)]
pub struct Evidence(pub(crate) Option<Arc<dyn Revisit>>);

impl PartialEq for Evidence {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The files that it reads do not travel with a report.
impl bincode::Encode for Evidence {
    fn encode<E: Encoder>(&self, _: &mut E) -> Result<(), EncodeError> {
        Ok(())
    }
}

impl<Context> bincode::Decode<Context> for Evidence {
    fn decode<D: Decoder>(_: &mut D) -> Result<Self, DecodeError> {
        Ok(Self::default())
    }
}

bincode::impl_borrow_decode!(Evidence);

impl Debug for Evidence {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str("..")
    }
}
