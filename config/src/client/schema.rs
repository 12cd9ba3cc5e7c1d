//! The JSON Schema of `basemint.toml`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::preset::PRESETS;
use super::{
    CaseSettings, CaseTables, DeckGlobs, Matrix, Needs, Patterns, Preset, RelPath, Tasks, TimeLimit, Timeout,
    Written, Xfail, xfail,
};

/// It has the shape of each key, and leaves to the program what depends on other keys or on files.
pub fn schema() -> Schema {
    // Taplo knows no later draft, and in this one a `$ref` hides the description beside it.
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.with_transform(RecursiveTransform(for_toml)).into_generator().into_root_schema_for::<Written>()
}

/// TOML has no null, and editors have no use for Rust's number types, empty defaults or the line ends of comments.
fn for_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("format");
    keywords.retain(|name, value| {
        name != "default" || !["null", "[]", "{}", "\"\""].contains(&&*value.to_string())
    });
    if let Some(text) = keywords.get_mut("description") {
        let paragraphs = text.as_str().unwrap_or_default().split("\n\n");
        *text = Vec::from_iter(paragraphs.map(|lines| lines.replace('\n', " "))).join("\n\n").into();
    }
    for name in ["type", "enum", "anyOf"] {
        if let Some(choices) = keywords.get_mut(name).and_then(|choices| choices.as_array_mut()) {
            choices.retain(|choice| !choice.is_null() && choice != "null" && choice["type"] != "null");
        }
    }
    let only = |choices: &mut Vec<_>| if choices.len() == 1 { choices.pop() } else { None };
    if let Some(kind) = keywords.get_mut("type").and_then(|kinds| only(kinds.as_array_mut()?)) {
        keywords.insert("type".into(), kind);
    }
    if let Some(inner) = keywords.get_mut("anyOf").and_then(|choices| only(choices.as_array_mut()?)) {
        keywords.remove("anyOf");
        for (name, value) in inner.as_object().into_iter().flatten() {
            keywords.entry(name).or_insert(value.clone());
        }
    }
}

/// For the types that read their own spelling.
macro_rules! spelled {
    ($($type:ty => $schema:expr;)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let schema: fn(&mut SchemaGenerator) -> Schema = $schema;
                schema(generator)
            }
        }
    )*};
}

spelled! {
    CaseTables => BTreeMap::<String, CaseSettings>::json_schema;
    DeckGlobs => |_| json_schema!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]});
    Matrix => |_| json_schema!({
        "type": "object",
        "additionalProperties": {"type": "array", "minItems": 1, "items": {"type": ["string", "number", "boolean"]}},
    });
    Needs => |_| json_schema!({"type": "object", "additionalProperties": {"type": "string", "pattern": ".:."}});
    Patterns => Vec::<String>::json_schema;
    Preset => |_| json_schema!({"type": "string", "enum": Vec::from_iter(PRESETS.iter().map(|(name, _)| name))});
    RelPath => String::json_schema;
    Tasks => |_| json_schema!({"type": ["integer", "string"], "minimum": 1});
    TimeLimit => String::json_schema;
    Timeout => |_| json_schema!({"type": ["number", "string"], "exclusiveMinimum": 0});
    Xfail => |generator| json_schema!({"anyOf": [{"type": "string"}, xfail::Written::json_schema(generator)]});
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "it only describes `Ensemble`")]
pub(super) struct EnsembleKeys {
    /// How many runs make the baseline.
    ///
    /// Times the variables of one run, it may be 500,000. The joint test needs twice as many members as there are
    /// independent quantities.
    #[schemars(range(min = 3, max = 10_000), extend("default" = 100))]
    members: Option<usize>,
    /// How many new runs a check tests against them.
    #[schemars(range(min = 1), extend("default" = 3))]
    check: Option<usize>,
    /// The chance that good code fails.
    #[schemars(range(min = 1e-12, max = 0.5), extend("default" = 0.01))]
    alpha: Option<f64>,
}
