//! `matrix = { NP = [1, 2, 4] }`: variants of a case, each with its own environment.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

const MAX_VARIANTS: usize = 1000;

/// The variables of each variant, by the name that follows the `@` of its case id.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<String, Vec<toml::Value>>")]
pub struct Matrix(pub BTreeMap<String, BTreeMap<String, String>>);

/// Whether `name` can follow an `@`, in a folder's name on any system and in a shell without quotes.
pub fn is_variant_name(name: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
    name.starts_with(char::is_alphanumeric) && name.chars().all(plain) && name.len() <= 100
}

impl TryFrom<BTreeMap<String, Vec<toml::Value>>> for Matrix {
    type Error = String;

    fn try_from(axes: BTreeMap<String, Vec<toml::Value>>) -> Result<Self, String> {
        let mut variants: Vec<(Vec<String>, BTreeMap<_, _>)> = vec![Default::default()];
        for (variable, values) in &axes {
            if values.is_empty() || variants.len() * values.len() > MAX_VARIANTS {
                return Err(format!(
                    "`{variable}` must have values, and a matrix at most {MAX_VARIANTS} variants"
                ));
            }
            let values =
                values.iter().map(|value| spelled(variable, value)).collect::<Result<Vec<_>, _>>()?;
            let pairs =
                variants.iter().flat_map(|variant| values.iter().map(move |value| (variant.clone(), value)));
            let extended = pairs.map(|((mut parts, mut env), (part, value))| {
                parts.push(part.clone());
                env.insert(variable.clone(), value.clone());
                (parts, env)
            });
            variants = extended.collect();
        }
        let named = Vec::from_iter(
            variants.into_iter().filter(|_| !axes.is_empty()).map(|(parts, env)| (parts.join("-"), env)),
        );
        let mut seen = BTreeSet::new();
        match named.iter().find(|(name, _)| !is_variant_name(name) || !seen.insert(name.to_lowercase())) {
            Some((name, _)) => Err(format!(
                "the matrix's variant `{name}` must be unique, and only letters, digits and `-_.+`"
            )),
            None => Ok(Self(named.into_iter().collect())),
        }
    }
}

/// A value's part of a variant's name, and its text. A word names itself, and a number takes its variable's name.
fn spelled(variable: &str, value: &toml::Value) -> Result<(String, String), String> {
    let text = match value {
        toml::Value::String(text) if text.starts_with(char::is_alphabetic) => {
            return Ok((text.clone(), text.clone()));
        }
        toml::Value::String(text) => text.clone(),
        toml::Value::Integer(_) | toml::Value::Float(_) | toml::Value::Boolean(_) => value.to_string(),
        _ => return Err(format!("the values of `{variable}` must be numbers, words or booleans")),
    };
    Ok((format!("{}{text}", variable.to_lowercase()), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_gets_a_name() {
        let Matrix(variants) = toml::from_str("NP = [1, 4]\nSOLVER = ['rk4', 'stiff']").unwrap();
        assert_eq!(Vec::from_iter(variants.keys()), ["np1-rk4", "np1-stiff", "np4-rk4", "np4-stiff"]);
        assert_eq!(Vec::from_iter(variants["np4-rk4"].values()), ["4", "rk4"]);
    }

    #[test]
    fn names_that_clash_or_are_no_folders_are_refused() {
        for text in ["NP = []", "NP = [1, '1']", "A = ['x', 'X']", "A = ['a/b']", "A = [[1]]"] {
            assert!(toml::from_str::<Matrix>(text).is_err(), "{text}");
        }
    }
}
