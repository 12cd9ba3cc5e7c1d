//! Tokens: one file each under `tokens/`, holding the token's sha256 and its rights.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Instant};

use anyhow::bail;
use basemint_proto::{AccountName, Digest, Role};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{
    Identity, TokenName,
    s3_secret::{KEY_PREFIX, S3Secret},
    shelf::Shelf,
    unauthenticated,
};
use crate::{
    data_dir::{DataDir, S3_SECRET, TOKENS},
    fault::{Fault, Result},
    random,
    remote::BlockingBucket,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    #[serde(rename = "project")]
    pub account: AccountName,
    pub role: Role,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

impl Grant {
    fn identity(self, name: &TokenName) -> Identity {
        let Self { account, role, expires, .. } = self;
        Identity { who: format!("token:{name}"), account, role, expires, commit: None, run: None }
    }
}

#[derive(Serialize)]
pub struct Listed {
    pub name: TokenName,
    pub s3: bool,
    #[serde(flatten)]
    pub grant: Grant,
}

#[derive(Clone, Serialize, Deserialize)]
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
    shelf: Shelf,
    /// New keys derive from the first. Older ones may have from another.
    s3_secrets: Vec<S3Secret>,
    /// With the moment before each was read.
    recent: Arc<Mutex<HashMap<String, (Instant, TokenFile)>>>,
}

impl Tokens {
    /// Tokens that were made before the directory joined a bucket move there.
    pub fn for_daemon(
        dir: &DataDir,
        bucket: Option<&Arc<BlockingBucket>>,
        secret_file: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        let tokens = Self::new(dir, bucket, secret_file);
        if bucket.is_some() {
            Shelf::Folder(dir.join(TOKENS)).move_to(&tokens.shelf)?;
        }
        Ok(tokens)
    }

    pub fn new(dir: &DataDir, bucket: Option<&Arc<BlockingBucket>>, secret_file: Option<PathBuf>) -> Self {
        let shared = bucket.and_then(|bucket| bucket.shared_secret.clone()).map(S3Secret::Shared);
        let secrets = [secret_file.map(S3Secret::File), shared, Some(S3Secret::File(dir.join(S3_SECRET)))];
        Self {
            shelf: bucket.cloned().map_or(Shelf::Folder(dir.join(TOKENS)), Shelf::in_bucket),
            s3_secrets: secrets.into_iter().flatten().collect(),
            recent: Arc::default(),
        }
    }

    pub fn create(&self, name: &TokenName, grant: Grant) -> anyhow::Result<String> {
        let token = name.token_with(random()?);
        self.write(name, &TokenFile { sha256: Digest::of(token.as_bytes()), s3_salt: None, grant })?;
        Ok(token)
    }

    /// Returns the key's id and its secret.
    pub fn create_s3(&self, name: &TokenName, grant: Grant) -> anyhow::Result<(String, String)> {
        self.s3_secrets[0].create_if_absent()?;
        let salt = random()?;
        let secret = self.s3_secrets[0].derive(&salt)?;
        self.write(name, &TokenFile { sha256: Digest::of(secret.as_bytes()), s3_salt: Some(salt), grant })?;
        Ok((format!("{KEY_PREFIX}{name}"), secret))
    }

    fn write(&self, name: &TokenName, file: &TokenFile) -> anyhow::Result<()> {
        let json = serde_json::to_string_pretty(file)? + "\n";
        if !self.shelf.create(name, json.as_bytes())? {
            bail!("there is already a token named `{name}`\nhint: choose another name, or revoke that one");
        }
        Ok(())
    }

    pub fn list(&self) -> anyhow::Result<Vec<Listed>> {
        let mut tokens = Vec::new();
        for name in self.shelf.names()? {
            tokens.extend(self.read(&name)?.map(|file| Listed {
                name,
                s3: file.s3_salt.is_some(),
                grant: file.grant,
            }));
        }
        Ok(tokens)
    }

    pub fn revoke(&self, name: &TokenName) -> anyhow::Result<()> {
        if !self.shelf.remove(name)? {
            bail!("there is no token named `{name}`\nhint: `basemintd token list` shows the names");
        }
        // So that no daemon takes it once this returns.
        std::thread::sleep(self.shelf.believed_for());
        Ok(())
    }

    pub fn identify(&self, name: &TokenName, token: &str, now: Timestamp) -> Result<Identity> {
        Self::judge(self.read(name)?, name, token, now)
    }

    /// Like [`Self::identify`], if that needs no I/O.
    pub fn identify_from_memory(
        &self,
        name: &TokenName,
        token: &str,
        now: Timestamp,
    ) -> Option<Result<Identity>> {
        self.recall(name).map(|file| Self::judge(Some(file), name, token, now))
    }

    fn judge(file: Option<TokenFile>, name: &TokenName, token: &str, now: Timestamp) -> Result<Identity> {
        let offered = Digest::of(token.as_bytes());
        let file = file.filter(|file| file.sha256.as_bytes().ct_eq(offered.as_bytes()).into());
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
        let derived = self.s3_secrets.iter().map(|secret| secret.derive(&salt));
        let (secrets, faults): (Vec<_>, Vec<_>) = derived.partition(Result::is_ok);
        match secrets.into_iter().flatten().find(|secret| Digest::of(secret.as_bytes()) == sha256) {
            Some(secret) => Ok(Some((grant.identity(&name), secret))),
            None => Err(Fault::unavailable(format!(
                "the daemon lacks the S3 secret from which key `{name}` was made"
            ))
            .because(
                faults
                    .into_iter()
                    .find_map(Result::err)
                    .map_or("it has another".into(), |error| error.to_string()),
            )),
        }
    }

    fn recall(&self, name: &TokenName) -> Option<TokenFile> {
        let recent = self.recent.lock();
        let (asked, file) = recent.get(&name.to_string())?;
        (asked.elapsed() < self.shelf.believed_for()).then(|| file.clone())
    }

    fn read(&self, name: &TokenName) -> Result<Option<TokenFile>> {
        if let Some(file) = self.recall(name) {
            return Ok(Some(file));
        }
        let damaged = |error| {
            Fault::unavailable(format!(
                "the file of token `{name}` is damaged; revoke it and create it again"
            ))
            .because(format!("`{}`: {error}", self.shelf.place_of(name)))
        };
        let asked = Instant::now();
        let Some(json) = self.shelf.read(name)? else { return Ok(None) };
        let file: TokenFile = serde_json::from_slice(&json).map_err(damaged)?;
        self.recent.lock().insert(name.to_string(), (asked, file.clone()));
        Ok(Some(file))
    }
}
