//! The metrics and scenarios that one file holds.

use std::collections::BTreeMap;

use crate::json::{Object, Value};
use crate::model::Node;
use crate::readers::{self, Content};
use crate::rules::{Scenarios, split_address};
use crate::{ReadError, Rules, Source};

#[derive(Default)]
pub(crate) struct Sheet {
    /// Numbers and nulls, in the order of their objects. A later one of the same name wins.
    pub metrics: Vec<(String, Value)>,
    pub scenarios: BTreeMap<String, Scenario>,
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
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Sheet {
    pub fn read(name: &str, source: &Source, rules: &Rules) -> Result<Self, ReadError> {
        let source = readers::gunzip(source)?.unwrap_or_else(|| source.clone());
        let Content::Tree(Node::Value(document)) = readers::open(name, &source, &rules.for_file(name))?
        else {
            return Err(ReadError::new(
                "metrics come from JSON, YAML, TOML or `key=value` files; set `format`",
            ));
        };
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
        let mut sheet = Self::default();
        for address in rules.metrics() {
            let members = object_at(address)?.into_iter().flatten();
            let metrics =
                members.filter(|(_, value)| matches!(value, Value::Int(_) | Value::Float(_) | Value::Null));
            sheet.metrics.extend(metrics.map(|(name, value)| (name.clone(), value.clone())));
        }
        if let Some(layout) = rules.scenarios() {
            let members = object_at(&layout.at)?.into_iter().flatten();
            sheet.scenarios =
                members.map(|(id, value)| (id.clone(), Scenario::read(value, layout))).collect();
        }
        Ok(sheet)
    }

    /// As a summary holds it: all that a verdict needs, unrounded.
    pub fn to_entry(&self) -> Object {
        let status = |scenario: &Scenario| scenario.status.clone().map_or(Value::Null, Value::from);
        let statuses = self.scenarios.iter().map(|(id, scenario)| (id.clone(), status(scenario)));
        let parts = [("metrics", Object::from_iter(self.metrics.clone())), ("scenarios", statuses.collect())];
        parts.into_iter().map(|(name, members)| (name.into(), members.into())).collect()
    }

    pub fn from_entry(entry: &Value) -> Result<Self, ReadError> {
        let part = |name| entry.get(name).and_then(Value::as_object);
        let (metrics, statuses) = part("metrics").zip(part("scenarios")).ok_or_else(|| {
            ReadError::new("its summary holds no metrics; check that it can be read, and mint the case again")
        })?;
        let scenario =
            |status: &Value| Scenario { status: status.as_str().map(str::to_owned), ..Scenario::default() };
        Ok(Self {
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
