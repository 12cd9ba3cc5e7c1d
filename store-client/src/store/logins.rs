//! The tokens that `basemint login` saved, by origin.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::system::owned::Owned;
use crate::system::{files, folders};

#[derive(Default, Deserialize, Serialize)]
struct Logins {
    #[serde(default)]
    tokens: BTreeMap<String, String>,
}

fn read() -> Result<Logins> {
    let path = folders::logins()?;
    let text = files::if_exists(fs_err::read_to_string(&path))?.unwrap_or_default();
    // The parser's own message would quote a line, and with it a token.
    toml::from_str(&text).map_err(|_| {
        Error::new(format!("{} is damaged", path.display())).hint("remove it, and run `basemint login` again")
    })
}

pub fn token_for(origin: &str) -> Result<Option<String>> {
    Ok(read()?.tokens.remove(origin))
}

/// Saves a token, or with `None` forgets it. Returns whether there was one before.
pub fn set(origin: &str, token: Option<&str>) -> Result<bool> {
    let mut logins = read()?;
    let earlier = match token {
        Some(token) => logins.tokens.insert(origin.to_owned(), token.to_owned()),
        None => logins.tokens.remove(origin),
    };
    let text = toml::to_string(&logins).map_err(|error| Error::caused_by(&error))?;
    Owned::by_format(folders::logins()?).replace_with_mode(text.as_bytes(), 0o600)?;
    Ok(earlier.is_some())
}
