//! Tokens: one file each under `tokens/`, holding the token's sha256 and its rights.

use std::{io, path::PathBuf};

use anyhow::{Context, bail};
use basemint_blobs::durable::{self, if_exists};
use basemint_proto::{Digest, ProjectName, Role};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{
    Identity, TokenName,
    s3_secret::{KEY_PREFIX, S3Secret},
    unauthenticated,
};
use crate::{
    data_dir::{DataDir, S3_SECRET, TOKENS, names_in},
    fault::{Fault, Result},
};

#[derive(Serialize, Deserialize)]
pub struct Grant {
    pub project: ProjectName,
    pub role: Role,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

impl Grant {
    fn identity(self, name: &TokenName) -> Identity {
        let Self { project, role, expires, .. } = self;
        Identity { who: format!("token:{name}"), project, role, expires, commit: None, run: None }
    }
}

#[derive(Serialize)]
pub struct Listed {
    pub name: TokenName,
    pub s3: bool,
    #[serde(flatten)]
    pub grant: Grant,
}

#[derive(Serialize, Deserialize)]
struct TokenFile {
    /// A fast hash is enough: a token has 256 random bits, so there is nothing to guess.
    sha256: Digest,
    /// Only an S3 key has one. The hash is then of its secret, which no bearer token can equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    s3_salt: Option<Digest>,
    #[serde(flatten)]
    grant: Grant,
}

#[derive(Clone)]
pub struct Tokens {
    folder: PathBuf,
    s3_secret: S3Secret,
}

/// 256 random bits, which print as hex digits.
pub fn random() -> io::Result<Digest> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| io::Error::other(format!("cannot get random bytes: {error}")))?;
    Ok(Digest::from_bytes(bytes))
}

impl Tokens {
    pub fn new(dir: &DataDir) -> Self {
        Self { folder: dir.join(TOKENS), s3_secret: S3Secret(dir.join(S3_SECRET)) }
    }

    pub fn create(&self, name: &TokenName, grant: Grant) -> anyhow::Result<String> {
        let token = name.token_with(random()?);
        self.write(name, &TokenFile { sha256: Digest::of(token.as_bytes()), s3_salt: None, grant })?;
        Ok(token)
    }

    /// Returns the key's id and its secret.
    pub fn create_s3(&self, name: &TokenName, grant: Grant) -> anyhow::Result<(String, String)> {
        self.s3_secret.create_if_absent()?;
        let salt = random()?;
        let secret = self.s3_secret.derive(&salt)?;
        self.write(name, &TokenFile { sha256: Digest::of(secret.as_bytes()), s3_salt: Some(salt), grant })?;
        Ok((format!("{KEY_PREFIX}{name}"), secret))
    }

    fn write(&self, name: &TokenName, file: &TokenFile) -> anyhow::Result<()> {
        let json = serde_json::to_string_pretty(file)? + "\n";
        durable::create_dir_all(&self.folder)?;
        match durable::create_new(&self.folder, &name.to_string(), json.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                bail!(
                    "there is already a token named `{name}`\nhint: choose another name, or revoke that one"
                )
            }
            created => created.with_context(|| format!("cannot write to `{}`", self.folder.display()))?,
        }
        Ok(())
    }

    pub fn list(&self) -> anyhow::Result<Vec<Listed>> {
        let mut tokens = Vec::new();
        for name in names_in(&self.folder)? {
            tokens.extend(self.read(&name)?.map(|file| Listed {
                name,
                s3: file.s3_salt.is_some(),
                grant: file.grant,
            }));
        }
        Ok(tokens)
    }

    pub fn revoke(&self, name: &TokenName) -> anyhow::Result<()> {
        if if_exists(fs_err::remove_file(self.folder.join(name.to_string())))?.is_none() {
            bail!("there is no token named `{name}`\nhint: `basemintd token list` shows the names");
        }
        // Or a power cut could bring it back.
        Ok(durable::sync_path(&self.folder)?)
    }

    pub fn identify(&self, name: &TokenName, token: &str, now: Timestamp) -> Result<Identity> {
        let offered = Digest::of(token.as_bytes());
        let file = self.read(name)?.filter(|file| file.sha256.as_bytes().ct_eq(offered.as_bytes()).into());
        let grant = file.ok_or_else(|| unauthenticated("the token is unknown, or was revoked"))?.grant;
        if let Some(expired) = grant.expires.filter(|expires| *expires <= now) {
            return Err(unauthenticated(format!("token `{name}` expired at {expired}")));
        }
        Ok(grant.identity(name))
    }

    /// Whether or not it has expired: only its holder is to learn that.
    pub fn s3_key(&self, key_id: &str) -> Result<Option<(Identity, String)>> {
        let Some(Ok(name)) = key_id.strip_prefix(KEY_PREFIX).map(str::parse) else { return Ok(None) };
        let Some(TokenFile { sha256, s3_salt: Some(salt), grant }) = self.read(&name)? else {
            return Ok(None);
        };
        let lost =
            || Fault::unavailable(format!("the daemon lacks the S3 secret from which key `{name}` was made"));
        let secret = self.s3_secret.derive(&salt).map_err(|error| lost().because(error))?;
        if Digest::of(secret.as_bytes()) != sha256 {
            return Err(lost().because(format!("`{}` holds another", self.s3_secret.0.display())));
        }
        Ok(Some((grant.identity(&name), secret)))
    }

    fn read(&self, name: &TokenName) -> Result<Option<TokenFile>> {
        let path = self.folder.join(name.to_string());
        let damaged = |error| {
            Fault::unavailable(format!(
                "the file of token `{name}` is damaged; revoke it and create it again"
            ))
            .because(format!("`{}`: {error}", path.display()))
        };
        if_exists(fs_err::read(&path))?.map(|json| serde_json::from_slice(&json).map_err(damaged)).transpose()
    }
}
