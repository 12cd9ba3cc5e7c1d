//! What runs along the side of a figure.

use basemint_model::{Array, Block, Decoder, Group, Node, ReadError, Tiling, WIDE_FILL};

#[derive(Clone, Debug)]
pub struct Axis {
    pub name: String,
    pub units: Option<String>,
    /// Its values are a coordinate's, and not positions.
    pub is_coordinate: bool,
}

impl Axis {
    pub(crate) fn counting(name: impl Into<String>) -> Self {
        Self { name: name.into(), units: None, is_coordinate: false }
    }

    /// A place on it, as in `depth=50 m`. An index is in brackets.
    pub fn spelled(&self, place: &str) -> String {
        match self.units.as_deref().filter(|units| !["", "1"].contains(units)) {
            _ if !self.is_coordinate => format!("{}[{place}]", self.name),
            Some(units) => format!("{}={place} {units}", self.name),
            None => format!("{}={place}", self.name),
        }
    }

    /// An axis of `array`, and where the ascending `indices` lie on it. As in NetCDF, its coordinate is the
    /// nearest variable of its name, or else one along it that `coordinates` names. One
    /// that cannot be read, or that turns back, is passed over.
    pub(crate) fn of(array: &Array, axis: usize, scopes: &[&Group], indices: &[u64]) -> (Self, Vec<f64>) {
        let name = axis_name(array, axis);
        let named = array.attributes.get("coordinates").and_then(|names| names.as_str()).unwrap_or_default();
        for own in [name.as_str()].into_iter().chain(named.split_whitespace()) {
            let fits = |other: &Array| {
                other.shape == [array.shape[axis]] && (own == name || other.dimensions.first() == Some(&name))
            };
            let mut members = scopes.iter().rev().filter_map(|group| group.members.get(own));
            if let Some(Node::Array(coordinate)) =
                members.find(|node| matches!(node, Node::Array(other) if fits(other)))
                && coordinate.element.size().is_some()
                && !std::ptr::eq(coordinate, array)
                && let Ok(values) = pick(coordinate, indices)
                && is_monotonic(&values)
            {
                return (
                    Self { name: own.into(), units: coordinate.units.clone(), is_coordinate: true },
                    values,
                );
            }
        }
        (Self::counting(name), indices.iter().map(|&index| index as f64).collect())
    }
}

fn axis_name(array: &Array, axis: usize) -> String {
    match array.dimensions.get(axis) {
        Some(name) if !name.is_empty() => name.clone(),
        _ if array.shape.len() == 1 => "index".into(),
        _ => format!("axis {axis}"),
    }
}

fn is_monotonic(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite() && *value != WIDE_FILL)
        && (values.is_sorted_by(|one, next| one < next) || values.is_sorted_by(|one, next| one > next))
}

fn pick(array: &Array, indices: &[u64]) -> Result<Vec<f64>, ReadError> {
    let (tiling, decoder) = (Tiling::new(&array.shape, &[array]), Decoder::new(array));
    let (mut picked, mut block) = (Vec::new(), Block::default());
    for region in (0..tiling.count()).map(|tile| tiling.region(tile)) {
        let (start, rest) = (region.start[0], &indices[picked.len()..]);
        let within = &rest[..rest.partition_point(|index| *index < start + region.count[0])];
        if !within.is_empty() {
            array.read(&region, &mut block)?;
        }
        for offset in within.iter().map(|index| (index - start) as usize) {
            picked.extend(decoder.widen(&block, offset..offset + 1));
        }
    }
    Ok(picked)
}
