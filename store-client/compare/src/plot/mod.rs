//! The values behind a file's findings, thinned to what a figure can hold.
//!
//! The files are read again, a tile or a line at a time, and the engine's own columns judge each pair.
//! Wherever many values share a point or a cell, the worst of them stands for it.

mod arrays;
mod axis;
mod image;
mod pair;
mod series;
mod table;
mod text;
mod values;

use std::fmt::{self, Debug, Formatter};
use std::path::PathBuf;
use std::sync::Arc;

pub use arrays::Field;
pub use axis::Axis;
pub use image::{Images, Picture};
pub use pair::{Pair, Verdict};
pub use series::{Point, Series};
pub use table::{ChangedCell, ChangedRow, ChangedRows};
pub use text::{ChangedLine, ChangedLines};

use crate::engine::Column;
use crate::key::Key;
use crate::model::{Group, Node};
use crate::readers::{self, Content};
use crate::rules::FileRules;
use crate::{Difference, FileReport, Input, ReadError, Rounding, Rules, Source, Status};

/// How many of a file's findings are plotted, worst first.
pub const KEYS: usize = 6;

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
}

/// The two versions of a file that differs, for [`FileReport::plots`]. It takes no part in equality.
#[derive(Clone, Default)]
pub struct Evidence(Option<Arc<Kept>>);

struct Kept {
    name: String,
    sides: [Held; 2],
    rules: Rules,
    rounding: Rounding,
}

enum Held {
    Path(PathBuf),
    Bytes(Source),
}

impl PartialEq for Evidence {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Debug for Evidence {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str("..")
    }
}

impl Held {
    fn open(&self) -> Result<Source, ReadError> {
        let source = match self {
            Self::Path(path) => Source::open(Input::Path(path))?,
            Self::Bytes(source) => source.clone(),
        };
        Ok(readers::gunzip(&source)?.unwrap_or(source))
    }
}

impl FileReport {
    pub(crate) fn with_evidence(self, sides: [Input; 2], rules: &Rules, rounding: Rounding) -> Self {
        if self.status != Status::Different {
            return self;
        }
        let sides = sides.map(|side| match side {
            Input::Path(path) => Held::Path(path.into()),
            Input::Bytes(bytes) => Held::Bytes(bytes.to_vec().into()),
        });
        let kept = Kept { name: self.path.clone(), sides, rules: rules.clone(), rounding };
        Self { evidence: Evidence(Some(kept.into())), ..self }
    }

    /// Figures for the worst findings. Those that have no values to show get none.
    pub fn plots(&self) -> Result<Vec<Plot>, ReadError> {
        let Some(kept) = &self.evidence.0 else { return Ok(Vec::new()) };
        let Kept { name, sides: [baseline, new], rules, rounding } = &**kept;
        let (baseline, new) = (baseline.open()?, new.open()?);
        if baseline.is_empty() || new.is_empty() || rules.holds_metrics(name) {
            return Ok(Vec::new());
        }
        let failing = self.findings.iter().filter_map(|finding| match &finding.difference {
            Difference::Values(values) => Some((finding.key.as_str(), values.differing)),
            _ => None,
        });
        let mut plotter = Plotter {
            rules: rules.for_file(name),
            rounding: if readers::extension(name) == "json" { *rounding } else { Rounding::None },
            wanted: failing.take(KEYS).collect(),
            plots: Vec::new(),
        };
        match [readers::open(name, &baseline, &plotter.rules)?, readers::open(name, &new, &plotter.rules)?] {
            [Content::Tree(old), Content::Tree(fresh)] => {
                plotter.nodes(&Key::default(), [&old, &fresh], &[])?
            }
            [Content::Table(old), Content::Table(fresh)] => plotter.tables([&old, &fresh])?,
            [Content::JsonLines, Content::JsonLines] => plotter.json_lines([&baseline, &new])?,
            [Content::Text | Content::Table(_), Content::Text | Content::Table(_)] => {
                plotter.text([&baseline, &new])?;
            }
            _ => {}
        }
        let Plotter { mut plots, wanted, .. } = plotter;
        plots.sort_by_key(|plot| wanted.iter().position(|(key, _)| *key == plot.key));
        Ok(plots)
    }
}

struct Plotter<'a> {
    rules: FileRules<'a>,
    rounding: Rounding,
    /// The keys to plot, each with the number of its values that differ.
    wanted: Vec<(&'a str, u64)>,
    plots: Vec<Plot>,
}

impl Plotter<'_> {
    fn wants(&self, key: &Key) -> bool {
        self.wanted.iter().any(|(wanted, _)| *wanted == key.shown())
    }

    fn column(&self, key: &Key, is_float32: bool) -> Column {
        let mut column = Column::new(&self.rules.settings(key), is_float32);
        column.rounding = self.rounding;
        column
    }

    /// Whether `column` found what the finding says. If not, its figure would tell another story.
    fn agrees(&self, key: &Key, column: &Column) -> bool {
        self.wanted.contains(&(key.shown(), column.differing()))
    }

    fn add(&mut self, key: &Key, figure: Option<Figure>) {
        self.plots.extend(figure.map(|figure| Plot { key: key.shown().into(), figure }));
    }

    /// `scopes` are the baseline's groups around the nodes, from the outermost.
    fn nodes(&mut self, key: &Key, nodes: [&Node; 2], scopes: &[&Group]) -> Result<(), ReadError> {
        match nodes {
            [Node::Value(old), Node::Value(fresh)] => self.values(key, [old, fresh]),
            [Node::Array(old), Node::Array(fresh)] if self.wants(key) => {
                self.arrays(key, [old, fresh], scopes)?
            }
            [Node::Image(old), Node::Image(fresh)] => {
                let threshold = self.rules.settings(key).get(|rule| rule.pixel_threshold).unwrap_or(0.0);
                self.add(key, Some(Figure::Images(image::images([old, fresh], threshold)?)));
            }
            [Node::Records(old), Node::Records(fresh)] if !self.are_in_one_order(key, [old, fresh])? => {}
            [Node::Group(old), Node::Group(fresh)] | [Node::Records(old), Node::Records(fresh)] => {
                let scopes = [scopes, &[old]].concat();
                for (name, member) in &old.members {
                    if let Some(other) = fresh.members.get(name) {
                        self.nodes(&key.variable(name), [member, other], &scopes)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
