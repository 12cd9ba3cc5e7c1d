//! Where a run's metrics and scenarios are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// `metrics.json#aggregate.means` as its file, and the path to an object in it.
pub(crate) fn split_address(address: &str) -> (&str, &str) {
    let (file, path) = address.split_once('#').unwrap_or((address, ""));
    (file.trim_start_matches("./").trim_start_matches('/'), path)
}

/// An object of scenarios by id. Its members are paths within one scenario.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Scenarios {
    pub at: String,
    pub status: String,
    /// The statuses that a scenario must not lose.
    pub success: Vec<String>,
    pub score: Option<String>,
    pub events: Option<Events>,
}

/// A scenario's list of events. They are reported, and give no verdict.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Events {
    pub at: String,
    pub kind: String,
    /// The first of these members that an event has.
    pub time: Vec<String>,
    pub actor: String,
    /// An event is a failure if any of these members has one of its words.
    pub failures: BTreeMap<String, Vec<String>>,
}
