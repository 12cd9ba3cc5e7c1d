//! Expressions over tags, such as `fast and not (alma or vla)`.

use std::iter::Peekable;
use std::str::FromStr;

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub enum TagExpression {
    Tag(String),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl TagExpression {
    pub fn holds(&self, tags: &[String]) -> bool {
        match self {
            Self::Tag(tag) => tags.contains(tag),
            Self::Not(inner) => !inner.holds(tags),
            Self::All(parts) => parts.iter().all(|part| part.holds(tags)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(tags)),
        }
    }

    pub fn tags(&self) -> Vec<&str> {
        match self {
            Self::Tag(tag) => vec![tag],
            Self::Not(inner) => inner.tags(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::tags).collect(),
        }
    }
}

type Words<'a> = Peekable<std::str::SplitWhitespace<'a>>;

impl FromStr for TagExpression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let mut words = spaced.split_whitespace().peekable();
        let expression = any(&mut words, 0)?;
        words.next().map_or(Ok(expression), |word| Err(format!("expected `and` or `or` before `{word}`")))
    }
}

fn any(words: &mut Words, depth: usize) -> Result<TagExpression, String> {
    let all = |words: &mut Words| joined(words, "and", |words| one(words, depth)).map(TagExpression::All);
    joined(words, "or", all).map(TagExpression::Any)
}

fn joined(
    words: &mut Words,
    joint: &str,
    part: impl Fn(&mut Words) -> Result<TagExpression, String>,
) -> Result<Vec<TagExpression>, String> {
    let mut parts = vec![part(words)?];
    while words.next_if_eq(&joint).is_some() {
        parts.push(part(words)?);
    }
    Ok(parts)
}

fn one(words: &mut Words, depth: usize) -> Result<TagExpression, String> {
    match words.next() {
        _ if depth > MAX_DEPTH => Err(format!("it is nested more than {MAX_DEPTH} deep")),
        Some("not") => Ok(TagExpression::Not(one(words, depth + 1)?.into())),
        Some("(") => {
            let inner = any(words, depth + 1)?;
            words.next_if_eq(&")").map(|_| inner).ok_or_else(|| "a `(` is not closed".to_owned())
        }
        Some(word @ ("and" | "or" | ")")) => Err(format!("expected a tag before `{word}`")),
        Some(tag) => Ok(TagExpression::Tag(tag.to_owned())),
        None => Err("expected a tag at its end".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn not_binds_tightest_and_or_loosest() {
        let tags = ["fast".to_owned(), "alma".to_owned()];
        for (text, want) in [
            ("fast and not slow", true),
            ("not fast and slow", false),
            ("not (fast and slow)", true),
            ("fast or slow and vla", true),
            ("(fast or slow)and vla", false),
            ("not not alma", true),
        ] {
            assert_eq!(text.parse::<TagExpression>().unwrap().holds(&tags), want, "{text}");
        }
    }

    #[test]
    fn a_broken_expression_is_refused() {
        for text in ["", "fast slow", "fast and", "or fast", "(fast", "fast)", &"(".repeat(100_000)] {
            assert!(text.parse::<TagExpression>().is_err());
        }
    }
}
