//! Dimension scales, in which NetCDF-4 keeps its dimensions, and the rest of its bookkeeping.
//! None of that is data: it becomes the names and lengths that NetCDF-3 states directly.

use std::collections::HashMap;

use num_traits::ToPrimitive;

use super::dataset::{Axes, Dataset};
use crate::json::{Object, Value};

/// How the `NAME` of a scale starts when it stands for a dimension alone.
const NO_VARIABLE: &str = "This is a netCDF dimension but not a netCDF variable";
/// Precedes a variable that shares a dimension's name without being its coordinate.
const NOT_COORDINATE: &str = "_nc4_non_coord_";
const DIMENSION_ID: &str = "_Netcdf4Dimid";
const COORDINATE_IDS: &str = "_Netcdf4Coordinates";
const ATTACHED_SCALES: &str = "DIMENSION_LIST";
const NETCDF_MARKS: [&str; 4] = ["_NCProperties", "_nc3_strict", DIMENSION_ID, COORDINATE_IDS];

fn text<'a>(attributes: &'a Object, name: &str) -> Option<&'a str> {
    attributes.get(name)?.as_str()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

fn integer(value: &Value) -> Option<i64> {
    if let Value::Int(integer) = value { integer.to_i64() } else { None }
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_scale(attributes: &Object) -> bool {
    text(attributes, "CLASS") == Some("DIMENSION_SCALE")
}

pub(super) fn is_dimension_only(attributes: &Object) -> bool {
    is_scale(attributes) && text(attributes, "NAME").is_some_and(|name| name.starts_with(NO_VARIABLE))
}

pub(super) fn shows_netcdf(attributes: &Object) -> bool {
    NETCDF_MARKS.iter().any(|mark| attributes.contains_key(*mark)) || is_dimension_only(attributes)
}

pub(super) fn remove_bookkeeping(attributes: &mut Object, name: &str) {
    if is_scale(attributes) {
        attributes.remove("CLASS");
        if text(attributes, "NAME").is_some_and(|label| label.is_empty() || label == name) {
            attributes.remove("NAME");
        }
    }
    attributes.retain(|name, _| !NETCDF_MARKS.contains(&name.as_str()));
}

pub(super) struct Dimensions {
    pub is_netcdf: bool,
    /// By the path of the scale.
    lengths: HashMap<String, u64>,
    paths_by_id: HashMap<i64, String>,
}

impl Dimensions {
    pub fn new(datasets: &[(&str, &Dataset)], is_netcdf: bool) -> Self {
        let mut dimensions = Self { is_netcdf, lengths: HashMap::new(), paths_by_id: HashMap::new() };
        for &(path, dataset) in datasets.iter().filter(|(_, dataset)| is_scale(&dataset.attributes)) {
            dimensions.lengths.extend(dataset.space.shape.first().map(|&length| (path.into(), length)));
            let id = dataset.attributes.get(DIMENSION_ID).and_then(integer);
            dimensions.paths_by_id.extend(id.map(|id| (id, path.into())));
        }
        // An unlimited dimension is as long as the longest variable along it.
        for &(path, dataset) in datasets.iter().filter(|_| is_netcdf) {
            for (axis, scale) in dimensions.scales_of(path, dataset).into_iter().enumerate() {
                let grown = scale.filter(|_| dataset.space.limits[axis].is_none());
                if let Some(length) = grown.and_then(|scale| dimensions.lengths.get_mut(&scale)) {
                    *length = dataset.space.shape[axis].max(*length);
                }
            }
        }
        dimensions
    }

    /// The length of the dimension that the dataset at `path` declares, if it is a scale.
    pub fn length(&self, path: &str) -> Option<u64> {
        self.lengths.get(path).copied()
    }

    pub fn variable_name<'a>(&self, stored: &'a str) -> &'a str {
        stored.strip_prefix(NOT_COORDINATE).filter(|_| self.is_netcdf).unwrap_or(stored)
    }

    /// The dataset's axes. The attributes that named them are removed.
    pub fn take_axes(&self, path: &str, dataset: &mut Dataset) -> Axes {
        let scales = self.scales_of(path, dataset);
        let mut axes = Axes { shape: dataset.space.shape.clone(), names: Vec::new() };
        for (axis, scale) in scales.iter().enumerate() {
            if self.is_netcdf && dataset.space.limits[axis].is_none() {
                axes.shape[axis] =
                    scale.as_ref().and_then(|scale| self.length(scale)).unwrap_or(axes.shape[axis]);
            }
        }
        if scales.iter().any(Option::is_some) {
            axes.names = scales.iter().map(|scale| scale.as_deref().map_or("", last_name).into()).collect();
            // Names cannot say all of it where an axis has several scales.
            if attached(dataset).iter().all(|scales| scales.len() <= 1) {
                dataset.attributes.remove(ATTACHED_SCALES);
            }
        }
        remove_bookkeeping(&mut dataset.attributes, last_name(path));
        axes
    }

    /// For each axis, the path of its scale.
    fn scales_of(&self, path: &str, dataset: &Dataset) -> Vec<Option<String>> {
        let ids = dataset.attributes.get(COORDINATE_IDS).map_or(&[][..], items);
        let attached = attached(dataset);
        let scale = |axis: usize| {
            let own = Some(path).filter(|_| axis == 0 && is_scale(&dataset.attributes));
            // A scale cannot have scales, so a coordinate of several dimensions lists their numbers.
            let by_id = || self.paths_by_id.get(&integer(ids.get(axis)?)?).map(String::as_str);
            own.or_else(|| attached.get(axis)?.first()?.as_str()).or_else(by_id).map(String::from)
        };
        (0..dataset.space.shape.len()).map(scale).collect()
    }
}

/// For each axis, the paths of the scales that are attached to it.
fn attached(dataset: &Dataset) -> Vec<&[Value]> {
    match dataset.attributes.get(ATTACHED_SCALES) {
        Some(only) if dataset.space.shape.len() == 1 => vec![items(only)],
        Some(all) => items(all).iter().map(items).collect(),
        None => Vec::new(),
    }
}
