//! The JSON Schema of what a rule's settings are made of.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, value};

use super::{Rule, Strings};
use crate::rules::RuleTable;

impl JsonSchema for RuleTable {
    fn schema_name() -> Cow<'static, str> {
        "RuleTable".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Rule::<Strings>::json_schema(generator)
    }
}

/// The enum `T` as a plain list of words, which editors complete. A derived schema would be a choice of constants, with
/// the comments that the code has for its own readers.
pub(super) struct Word<T>(PhantomData<T>);

impl<T: DeserializeOwned> JsonSchema for Word<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        // serde quotes the unknown word first, and then each that it knows.
        let refusal = T::deserialize(value::StrDeserializer::<value::Error>::new("")).err();
        let refusal = refusal.map(|error| error.to_string()).unwrap_or_default();
        json_schema!({"type": "string", "enum": Vec::from_iter(refusal.split('`').skip(3).step_by(2))})
    }
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "it only describes `Scenarios`")]
pub(super) struct ScenariosKeys {
    /// The object of scenarios by id, as `"FILE#PATH"`.
    at: String,
    /// The path to a scenario's status.
    status: String,
    /// The statuses that count as success.
    success: Vec<String>,
    /// The path to a scenario's score.
    score: Option<String>,
    /// A scenario's events, which are only reported.
    events: Option<EventsKeys>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "it only describes `Events`")]
struct EventsKeys {
    /// The path to their list.
    at: String,
    /// The member with an event's kind.
    kind: String,
    /// The members that may hold its time.
    time: Vec<String>,
    /// The member that names who took part.
    actor: String,
    /// The words that mark a failure, by member.
    failures: BTreeMap<String, Vec<String>>,
}
