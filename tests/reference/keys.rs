//! The keys of `basemint.toml`, as Markdown.

use std::collections::BTreeMap;

use serde_json::Value;

/// The line of each key that the page has yet to show, by its path.
pub struct Keys(BTreeMap<String, String>);

impl Keys {
    pub fn of(schema: &Value) -> Self {
        let mut keys = Self(BTreeMap::new());
        keys.gather("", schema);
        keys
    }

    fn gather(&mut self, path: &str, schema: &Value) {
        for (name, key) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&name[..].into()));
            self.0.insert(format!("{path}.{name}"), line(name, key, is_required));
            self.gather(&format!("{path}.{name}"), key);
        }
        let inner = [&schema["items"], &schema["additionalProperties"]].into_iter();
        let inner = inner.chain(schema["anyOf"].as_array().into_iter().flatten());
        inner.filter(|inner| inner.is_object()).for_each(|inner| self.gather(path, inner));
    }

    /// `list TABLE KEY…` gives a line for each key, and `nest` indents them. `name` only names them, and `skip` is for
    /// those that a heading describes. `name` is for keys that stand elsewhere too, and takes those below them along.
    pub fn take(&mut self, words: &[&str]) -> String {
        let [how, table, names @ ..] = words else { panic!("{words:?} names no table") };
        let path = |name| format!("{}.{name}", table.trim_end_matches('.'));
        let line = |name| self.0.remove(&path(name)).unwrap_or_else(|| panic!("no key {}", path(name)));
        let lines = Vec::from_iter(names.iter().map(line));
        match *how {
            "list" => lines.concat(),
            "nest" => String::from_iter(lines.iter().map(|line| format!("  {line}"))),
            "name" => {
                self.0.retain(|key, _| !names.iter().any(|name| key.starts_with(&(path(name) + "."))));
                format!("`{}`.\n", names.join("`, `"))
            }
            "skip" => String::new(),
            _ => panic!("unknown line {words:?}"),
        }
    }

    pub fn left(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }
}

fn line(name: &str, key: &Value, is_required: bool) -> String {
    let description = key["description"].as_str().unwrap_or_else(|| panic!("`{name}` has no description"));
    let meaning = description.split("\n\n").next().unwrap();
    let (default, example) = (&key["default"], &key["examples"][0]);
    let shape = if let Some(words) = key["enum"].as_array() {
        let word = |word: &Value| {
            format!("{}`{}`", if word == default { "default " } else { "" }, word.as_str().unwrap())
        };
        Vec::from_iter(words.iter().map(word)).join(", ")
    } else if !default.is_null() {
        format!("{}, default `{}`", kind(key), toml(default))
    } else if !example.is_null() {
        format!("{}, like `{}`", kind(key), toml(example))
    } else {
        format!("{}{}", kind(key), if is_required { ", required" } else { "" })
    };
    format!("- `{name}` ({shape}): {meaning}\n")
}

fn kind(key: &Value) -> String {
    match (key["type"].as_str(), key["anyOf"].as_array()) {
        (_, Some(choices)) => Vec::from_iter(choices.iter().map(kind)).join("/"),
        (Some("array"), _) => "list".into(),
        (Some("object"), _) => "table".into(),
        (Some(kind), _) => kind.into(),
        (None, _) => {
            Vec::from_iter(key["type"].as_array().unwrap().iter().filter_map(Value::as_str)).join("/")
        }
    }
}

fn toml(value: &Value) -> String {
    match value.as_object() {
        Some(table) => {
            format!(
                "{{{}}}",
                Vec::from_iter(table.iter().map(|(key, value)| format!("{key} = {value}"))).join(", ")
            )
        }
        None => value.to_string(),
    }
}
