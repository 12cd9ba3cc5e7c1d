//! The metrics and scenarios that a run's files hold.

use std::collections::{BTreeMap, HashMap};

use crate::rules::{Rules, Scenarios, split_address};
use basemint_model::json::{Object, Value};
use basemint_model::{Node, ReadError};

#[derive(Default)]
pub(crate) struct Sheet {
    /// Numbers and nulls, in the order of their objects. A later one of the same name wins.
    pub metrics: Vec<(String, Value)>,
    pub scenarios: BTreeMap<String, Scenario>,
    /// The members that are neither numbers nor objects that the rules name.
    pub others: Vec<(String, Value)>,
    /// How many of the objects that the rules name in this file it has.
    pub found: usize,
}

/// One run's files of metrics, in the order in which they are read.
#[derive(Default)]
pub(crate) struct Run<'n>(pub Vec<(&'n str, Sheet)>);

impl Run<'_> {
    /// Each metric's file, name and last value, in the place where it was first read.
    pub fn metrics(&self) -> Vec<(&str, &str, &Value)> {
        let (mut merged, mut places) = (Vec::new(), HashMap::new());
        for (file, sheet) in &self.0 {
            for (name, value) in &sheet.metrics {
                let (metric, place) =
                    ((*file, name.as_str(), value), *places.entry(name).or_insert(merged.len()));
                match merged.get_mut(place) {
                    Some(earlier) => *earlier = metric,
                    None => merged.push(metric),
                }
            }
        }
        merged
    }
}

#[derive(Default)]
pub(crate) struct Scenario {
    pub status: Option<String>,
    pub name: Option<String>,
    pub score: Option<Value>,
    pub events: Vec<Value>,
}

/// Follows a path such as `metrics.safety_score`.
fn follow<'v>(value: &'v Value, path: &str) -> Option<&'v Value> {
    path.split('.').filter(|name| !name.is_empty()).try_fold(value, Value::get)
}

/// A string without its quotes, and any other value as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn value_of(node: &Node) -> Option<Value> {
    match node {
        Node::Document(document) => Some(document.value()),
        Node::Group(group) => {
            let members = group.members.iter().map(|(name, member)| Some((name.clone(), value_of(member)?)));
            members.collect::<Option<_>>().map(Value::Object)
        }
        _ => None,
    }
}

impl Sheet {
    pub fn read(name: &str, node: &Node, rules: &Rules) -> Result<Self, ReadError> {
        let document = value_of(node).ok_or_else(|| {
            ReadError::new("metrics come from JSON, YAML, TOML or `key=value` files; set `format`")
        })?;
        let object_at = |address: &str| match split_address(address) {
            (file, path) if file == name => match follow(&document, path) {
                None | Some(Value::Null) => Ok(None),
                Some(Value::Object(members)) => Ok(Some(members)),
                Some(other) => {
                    Err(ReadError::new(format!("`{address}` is a {}, not an object", other.kind())))
                }
            },
            _ => Ok(None),
        };
        let is_named = |address: &str, member: &str| {
            let below = format!("{}.{member}.", split_address(address).1);
            let named = rules.metrics().iter().chain(rules.scenarios().map(|layout| &layout.at));
            named.map(|other| split_address(other)).any(|(file, path)| {
                file == name && format!("{path}.").starts_with(below.trim_start_matches('.'))
            })
        };
        let mut sheet = Self::default();
        for address in rules.metrics() {
            sheet.found += usize::from(object_at(address)?.is_some());
            for (name, value) in object_at(address)?.into_iter().flatten() {
                match value {
                    Value::Int(_) | Value::Float(_) | Value::Null => {
                        sheet.metrics.push((name.clone(), value.clone()))
                    }
                    _ if is_named(address, name) => {}
                    other => sheet.others.push((name.clone(), other.clone())),
                }
            }
        }
        if let Some(layout) = rules.scenarios() {
            sheet.found += usize::from(object_at(&layout.at)?.is_some());
            let members = object_at(&layout.at)?.into_iter().flatten();
            sheet.scenarios =
                members.map(|(id, value)| (id.clone(), Scenario::read(value, layout))).collect();
        }
        Ok(sheet)
    }

    /// As a summary holds it: all that a verdict needs, unrounded.
    pub fn into_json(self) -> Value {
        let status = |scenario: &Scenario| scenario.status.clone().map_or(Value::Null, Value::from);
        let statuses = self.scenarios.iter().map(|(id, scenario)| (id.clone(), status(scenario)));
        let parts = [("metrics", Object::from_iter(self.metrics.clone())), ("scenarios", statuses.collect())];
        Value::Object(parts.into_iter().map(|(name, members)| (name.into(), members.into())).collect())
    }

    pub fn from_json(entry: &Value) -> Option<Self> {
        let part = |name| entry.get(name).and_then(Value::as_object);
        let (metrics, statuses) = part("metrics").zip(part("scenarios"))?;
        let scenario =
            |status: &Value| Scenario { status: status.as_str().map(str::to_owned), ..Scenario::default() };
        Some(Self {
            found: usize::from(!metrics.is_empty() || !statuses.is_empty()),
            others: Vec::new(),
            metrics: metrics.clone().into_iter().collect(),
            scenarios: statuses.iter().map(|(id, status)| (id.clone(), scenario(status))).collect(),
        })
    }
}

impl Scenario {
    fn read(value: &Value, layout: &Scenarios) -> Self {
        let member = |path: &str| follow(value, path).filter(|found| **found != Value::Null);
        let events = layout.events.as_ref().and_then(|events| member(&events.at)?.as_array());
        Self {
            status: member(&layout.status).map(plain),
            name: member("name").map(plain).filter(|name| !name.is_empty()),
            score: layout.score.as_deref().and_then(member).cloned(),
            events: events.unwrap_or_default().to_vec(),
        }
    }
}
