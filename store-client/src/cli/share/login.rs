use std::io::{IsTerminal, Read};
use std::path::Path;

use basemint_proto::Verb;
use serde_json::json;

use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::store::{Credential, Location, NamedBy, Remote, logins, origin};
use crate::system::ci::variable;
use crate::system::folders;

const MAX_TOKEN_BYTES: u64 = 16 << 10;

/// Check a token from stdin, and save it for one store
///
/// With nothing on stdin, it takes BASEMINT_TOKEN, or asks at the terminal. The token is saved in
/// ~/.config/basemint/credentials.toml, and is only ever sent to that store's origin.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint login https://baselines.example.org < token.txt")]
pub struct Args {
    /// The daemon's address [default: --store]
    url: Option<String>,
    /// Remove the saved token
    #[arg(long)]
    forget: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        // Never the project's own: a pull request could have chosen it.
        let address = self.url.as_deref().or(context.named_store());
        let Some(Location::Http(url)) =
            address.map(|address| Location::parse(address, Path::new("."))).transpose()?
        else {
            return Err(
                Error::new("login takes the address of a daemon").hint("run `basemint login https://HOST`")
            );
        };
        let origin = origin(&url);
        let message = if self.forget {
            let had_one = logins::set(&origin, None)?;
            if had_one {
                format!("forgot the token for {origin}")
            } else {
                format!("no token was saved for {origin}")
            }
        } else {
            let token = read_token(&origin)?;
            let choice = context.choice(Location::Http(url), NamedBy::User, None, Verb::Put);
            Remote::open_with(&choice, &|_| None, |url| {
                Ok(Credential::Token(token.clone()).guarded(url, choice.allow_http))
            })?
            .preflight()?;
            logins::set(&origin, Some(&token))?;
            format!("saved the token for {origin} in {}", folders::logins()?.display())
        };
        context.printer.line(&message);
        context.printer.document(&json!({"status": "ok", "origin": origin, "message": message}));
        Ok(Exit::Good)
    }
}

fn read_token(origin: &str) -> Result<String> {
    let typed = if std::io::stdin().is_terminal() {
        variable("BASEMINT_TOKEN")
            .map_or_else(|| rpassword::prompt_password(format!("Token for {origin}: ")), Ok)?
    } else {
        std::io::read_to_string(std::io::stdin().take(MAX_TOKEN_BYTES))?
    };
    let typed =
        Some(typed.trim_start_matches('\u{feff}').trim().to_owned()).filter(|token| !token.is_empty());
    typed.or_else(|| variable("BASEMINT_TOKEN")).ok_or_else(|| {
        Error::new("no token was given")
            .hint("the daemon's operator makes one with `basemintd token create NAME`")
    })
}
