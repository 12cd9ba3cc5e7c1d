//! Tokens: one file each under `tokens/`, holding the token's sha256 and its rights.

use std::{io, path::PathBuf};

use anyhow::{Context, anyhow, bail};
use basemint_blobs::durable::{self, if_exists};
use basemint_proto::{Digest, ProjectName, Role};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{Identity, TokenName, unauthenticated};
use crate::{
    data_dir::{DataDir, TOKENS, names_in},
    fault::{Fault, Result},
};

#[derive(Serialize, Deserialize)]
pub struct Grant {
    pub project: ProjectName,
    pub role: Role,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: TokenName,
    #[serde(flatten)]
    pub grant: Grant,
}

#[derive(Serialize, Deserialize)]
struct TokenFile {
    /// A fast hash is enough: a token has 256 random bits, so there is nothing to guess.
    sha256: Digest,
    #[serde(flatten)]
    grant: Grant,
}

#[derive(Clone)]
pub struct Tokens(PathBuf);

impl Tokens {
    pub fn new(dir: &DataDir) -> Self {
        Self(dir.join(TOKENS))
    }

    pub fn create(&self, name: &TokenName, grant: Grant) -> anyhow::Result<String> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| anyhow!("cannot get random bytes: {error}"))?;
        let token = name.token_with(secret.map(|byte| format!("{byte:02x}")).concat());
        let json =
            serde_json::to_string_pretty(&TokenFile { sha256: Digest::of(token.as_bytes()), grant })? + "\n";
        durable::create_dir_all(&self.0)?;
        match durable::create_new(&self.0, &name.to_string(), json.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                bail!(
                    "there is already a token named `{name}`\nhint: choose another name, or revoke that one"
                )
            }
            created => created.with_context(|| format!("cannot write to `{}`", self.0.display()))?,
        }
        Ok(token)
    }

    pub fn list(&self) -> anyhow::Result<Vec<Listed>> {
        let mut tokens = Vec::new();
        for name in names_in(&self.0)? {
            tokens.extend(self.read(&name)?.map(|file| Listed { name, grant: file.grant }));
        }
        Ok(tokens)
    }

    pub fn revoke(&self, name: &TokenName) -> anyhow::Result<()> {
        if if_exists(fs_err::remove_file(self.0.join(name.to_string())))?.is_none() {
            bail!("there is no token named `{name}`\nhint: `basemintd token list` shows the names");
        }
        // Or a power cut could bring it back.
        Ok(durable::sync_path(&self.0)?)
    }

    pub fn identify(&self, name: &TokenName, token: &str, now: Timestamp) -> Result<Identity> {
        let offered = Digest::of(token.as_bytes());
        let file = self.read(name)?.filter(|file| file.sha256.as_bytes().ct_eq(offered.as_bytes()).into());
        let Grant { project, role, expires, .. } =
            file.ok_or_else(|| unauthenticated("the token is unknown, or was revoked"))?.grant;
        if let Some(expired) = expires.filter(|expires| *expires <= now) {
            return Err(unauthenticated(format!("token `{name}` expired at {expired}")));
        }
        Ok(Identity { who: format!("token:{name}"), project, role, expires, commit: None, run: None })
    }

    fn read(&self, name: &TokenName) -> Result<Option<TokenFile>> {
        let path = self.0.join(name.to_string());
        let damaged = |error| {
            Fault::unavailable(format!(
                "the file of token `{name}` is damaged; revoke it and create it again"
            ))
            .because(format!("`{}`: {error}", path.display()))
        };
        if_exists(fs_err::read(&path))?.map(|json| serde_json::from_slice(&json).map_err(damaged)).transpose()
    }
}
