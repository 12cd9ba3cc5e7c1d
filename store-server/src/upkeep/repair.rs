//! Fetches damaged blobs again from a second store. What it sends is verified like any upload.

use std::{io::Read, time::Duration};

use anyhow::Context;
use basemint_blobs::{BlobDir, Durability, durable::if_exists};
use basemint_config::server::{self, Scrub};
use basemint_proto::Digest;
use reqwest::{StatusCode, blocking::Client};

use crate::{
    data_dir::{DAMAGED, names_in},
    vault::{Rigor, Vault},
};

/// For each step of a request, not for the whole of it.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(600);
const CHUNK_SIZE: u64 = 256 * 1024;

pub enum SecondStore {
    Directory(BlobDir),
    Http { client: Client, url: String, token: Option<String> },
}

impl SecondStore {
    pub fn from_config(scrub: &Scrub) -> anyhow::Result<Option<Self>> {
        Ok(Some(match &scrub.repair_from {
            None => return Ok(None),
            Some(server::SecondStore::Directory(path)) => {
                Self::Directory(BlobDir::new(path, Durability::Unsynced))
            }
            Some(server::SecondStore::Http(url)) => {
                let token = scrub.repair_token_file.as_ref().map(fs_err::read_to_string).transpose()?;
                // A static host may redirect to its storage. A token must never follow.
                let redirects = reqwest::redirect::Policy::limited(if token.is_some() { 0 } else { 5 });
                let client = Client::builder().timeout(PATIENCE).redirect(redirects).build();
                Self::Http {
                    client: client.context("cannot set up requests to `scrub.repair_from`")?,
                    url: url.as_str().trim_end_matches('/').into(),
                    token: token.map(|text| text.trim().into()),
                }
            }
        }))
    }

    pub(super) fn keep_repairing(&self, vault: &Vault) {
        while vault.index.check_open().is_ok() {
            match names_in(&vault.dir.join(DAMAGED)) {
                Ok(damaged) => damaged.iter().for_each(|digest| _ = self.repair(vault, digest)),
                Err(error) => tracing::warn!(%error, "cannot list the damaged blobs"),
            }
            vault.damage.wait(RETRY_AFTER);
        }
    }

    /// Whether the blob is whole afterwards.
    pub(super) fn repair(&self, vault: &Vault, digest: &Digest) -> bool {
        if let Ok(Some(_)) = vault.settle(digest, Rigor::Rehash) {
            return true;
        }
        let outcome = self.fetch(vault, digest);
        match &outcome {
            Ok(()) => tracing::info!(%digest, "repaired a blob from the second store"),
            Err(error) => tracing::warn!(%digest, error = format!("{error:#}"), "cannot repair a blob"),
        }
        outcome.is_ok()
    }

    fn fetch(&self, vault: &Vault, digest: &Digest) -> anyhow::Result<()> {
        let mut source = self.open(digest)?.context("the second store lacks it too")?;
        let mut upload = vault.begin_upload()?;
        let mut chunk = Vec::new();
        while (&mut source).take(CHUNK_SIZE).read_to_end(&mut chunk)? > 0 {
            upload.write(vault, &chunk)?;
            chunk.clear();
        }
        vault.commit_unclaimed(upload, digest)?;
        Ok(())
    }

    fn open(&self, digest: &Digest) -> anyhow::Result<Option<Box<dyn Read>>> {
        match self {
            Self::Directory(dir) => {
                Ok(if_exists(fs_err::File::open(dir.path_of(digest)))?.map(|file| Box::new(file) as _))
            }
            Self::Http { client, url, token } => {
                let mut request = client.get(format!("{url}/{digest}"));
                if let Some(token) = token {
                    request = request.bearer_auth(token);
                }
                let response = request.send()?;
                if response.status() == StatusCode::NOT_FOUND {
                    return Ok(None);
                }
                Ok(Some(Box::new(response.error_for_status()?)))
            }
        }
    }
}
