//! Fills a project's settings into a workflow, and reads them back.

use super::service::Description;
use crate::error::{Error, Result};

/// Shell that the services share. It is copied in, since the job that writes may run no file of the checkout.
const SNIPPETS: [(&str, &str); 2] = [
    ("#include propose.sh", include_str!("../../../templates/ci/propose.sh")),
    ("#include take.sh", include_str!("../../../templates/ci/take.sh")),
];

/// An empty one is still to be filled in.
#[derive(Clone, Default)]
pub struct Settings {
    pub config: String,
    pub store: String,
    pub package: String,
}

impl Settings {
    pub fn found_in(workflow: &str, service: &Description) -> Self {
        let value = |name: &str| {
            let quoted = workflow.lines().find_map(|line| line.trim_start().strip_prefix(name));
            let value: String = quoted.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
            value.replace(service.dollar, "$")
        };
        Self {
            config: value("BASEMINT_CONFIG: "),
            store: value("BASEMINT_STORE: "),
            package: value("BASEMINT_PACKAGE: "),
        }
    }

    /// With the values of `other` where it has none.
    pub fn or(self, other: Self) -> Self {
        let either = |own: String, other| if own.is_empty() { other } else { own };
        Self {
            config: either(self.config, other.config),
            store: either(self.store, other.store),
            package: either(self.package, other.package),
        }
    }

    pub fn fill(&self, template: &str, service: &Description) -> Result<String> {
        let values = [
            ("BASEMINT_CONFIG", &self.config),
            ("BASEMINT_STORE", &self.store),
            ("BASEMINT_PACKAGE", &self.package),
        ];
        let mut text = String::new();
        for line in template.lines() {
            let (indent, content) = line.split_at(line.len() - line.trim_start().len());
            let setting = values.iter().find(|(name, _)| content.strip_suffix(": \"\"") == Some(name));
            let content = match (setting, SNIPPETS.iter().find(|(mark, _)| *mark == content)) {
                (Some((name, value)), _) => format!("{name}: {}", quoted(value, service)?),
                (_, Some((_, snippet))) => snippet.trim_end().to_owned(),
                _ => content.to_owned(),
            };
            text.extend(content.split('\n').flat_map(|line| [indent, line, "\n"]));
        }
        Ok(text)
    }
}

/// A JSON string is a YAML string too.
fn quoted(value: &str, service: &Description) -> Result<String> {
    if value.contains(service.expression) {
        return Err(Error::new(format!("the CI service would read {value} as an expression"))
            .hint(format!("choose a name without `{}`", service.expression)));
    }
    Ok(serde_json::Value::from(value.replace('$', service.dollar)).to_string())
}
