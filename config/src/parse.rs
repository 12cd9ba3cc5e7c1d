//! TOML into a typed value, with errors that say where and what to do.

use serde::de::DeserializeOwned;

/// A configuration that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ConfigError {
    /// The file, with a line or a field where one is known.
    pub place: String,
    pub cause: String,
    pub hint: Option<String>,
}

impl ConfigError {
    pub fn new(place: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { place: place.into(), cause: cause.into(), hint: None }
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

#[cfg(feature = "client")]
pub(crate) fn text<'b>(file: &str, bytes: &'b [u8]) -> Result<&'b str, ConfigError> {
    std::str::from_utf8(bytes).map_err(|error| {
        ConfigError::new(file, format!("not UTF-8 text: {error}")).with_hint("save it as UTF-8")
    })
}

/// Parses `text`. `file` is only named in errors.
pub fn parse<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| {
        let message = error.message().trim();
        let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
            return ConfigError::new(file, message);
        };
        let number = before.matches('\n').count();
        let line = text.lines().nth(number).unwrap_or_default().trim();
        let shown: String = line.chars().take(80).collect();
        ConfigError {
            place: format!("{file}, line {} (`{shown}`)", number + 1),
            cause: message.replacen("unknown field", "unknown key", 1),
            hint: hint_for(message, line),
        }
    })
}

fn hint_for(message: &str, line: &str) -> Option<String> {
    if message.starts_with("unknown ") {
        // serde quotes the unknown name first, and then each name that it knows.
        let mut quoted = message.split('`').skip(1).step_by(2);
        let unknown = quoted.next()?;
        return closest(unknown, quoted).map(|known| format!("did you mean `{known}`?"));
    }
    if line.contains(['“', '”', '‘', '’']) {
        return Some("replace the curly quotes with straight ones".into());
    }
    message.contains("escape").then(|| "write paths with `/`, or put the text in 'single quotes'".into())
}

/// The candidate that `typed` is most likely a misspelling of.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            (strsim::normalized_damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate)
        })
        .filter(|(likeness, _)| *likeness >= 0.5)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        listen: String,
    }

    #[test]
    fn an_unknown_key_gets_its_line_and_a_suggestion() {
        let error = parse::<Sample>("a.toml", "# note\nlisetn = \"x\"\n").unwrap_err();
        assert_eq!(error.place, "a.toml, line 2 (`lisetn = \"x\"`)");
        assert_eq!(error.hint.as_deref(), Some("did you mean `listen`?"));
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let sample: Sample = parse("a.toml", "\u{feff}listen = \"x\"\r\n").unwrap();
        assert_eq!(sample.listen, "x");
    }
}
