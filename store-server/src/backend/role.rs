//! The file that makes a data directory a cache. A disk is the origin or a cache, and never both.

use anyhow::{Context, bail};
use basemint_blobs::{
    BlobDir, Durability,
    bucket::Service,
    durable::{self, if_exists},
};
use basemint_config::server::{Origin, ServerConfig};
use serde::{Deserialize, Serialize};

use crate::{
    data_dir::{BLOBS, CACHE, DataDir, LEDGER, TRASH, names_in},
    random,
    remote::variable,
};

/// It holds no secret, and is all that `basemintd token` needs to find the bucket.
#[derive(Serialize, Deserialize)]
pub struct Role {
    /// This daemon's name among those of a bucket.
    pub name: String,
    /// False for a mirror.
    pub shared: bool,
    pub origin: Origin,
    pub s3_secret_file: Option<std::path::PathBuf>,
}

impl Role {
    pub fn of(dir: &DataDir) -> anyhow::Result<Option<Self>> {
        let path = dir.join(CACHE);
        let role = if_exists(fs_err::read(&path))?.map(|json| serde_json::from_slice(&json)).transpose();
        role.with_context(|| {
            format!("`{}` is damaged; the directory is a cache, so delete it all", path.display())
        })
    }

    /// What the settings make of the directory, if it may become that. The caller holds its lock.
    pub fn wanted(dir: &DataDir, config: &ServerConfig) -> anyhow::Result<Option<Self>> {
        let (root, earlier) = (dir.root().display(), Self::of(dir)?);
        let Some(mut origin) = config.bucket.clone().or(config.mirror.clone()) else {
            let Some(earlier) = earlier else { return Ok(None) };
            bail!(
                "`{root}` is a cache of {}, and not a whole store\n\
                 hint: name that store again with --bucket or --mirror, or give --data-dir another directory",
                earlier.origin.url
            );
        };
        if origin.is_bucket() {
            let [endpoint, region] = Service::variables(variable);
            (origin.endpoint, origin.region) = (origin.endpoint.or(endpoint), origin.region.or(region));
        }
        origin.credentials_file = origin.credentials_file.map(std::path::absolute).transpose()?;
        let shared = config.bucket.is_some();
        let place = |origin: &Origin| {
            [Some(&origin.url), origin.endpoint.as_ref()]
                .map(|text| Some(text?.trim_end_matches('/').to_owned()))
        };
        let name = match earlier {
            // A mirror holds nothing but blobs, which are the same everywhere.
            Some(earlier)
                if earlier.shared == shared && (!shared || place(&earlier.origin) == place(&origin)) =>
            {
                earlier.name
            }
            Some(earlier) => bail!(
                "`{root}` is a cache of another store, or of another kind: {}\nhint: delete it, or give --data-dir another directory",
                earlier.origin.url
            ),
            None if holds_a_store(dir)? => bail!(
                "`{root}` holds a store of its own, from which a cache would evict blobs\n\
                 hint: give --data-dir a new directory, and move the blobs with `basemint store copy --all`"
            ),
            None => format!("{}-{:.8}", host_name(), random()?),
        };
        let s3_secret_file = config.s3_secret_file.as_ref().map(std::path::absolute).transpose()?;
        Ok(Some(Self { name, shared, origin, s3_secret_file }))
    }

    pub fn record(&self, dir: &DataDir) -> anyhow::Result<()> {
        let json = serde_json::to_string_pretty(self)? + "\n";
        // Unchanged, it takes no room on a full disk.
        if if_exists(fs_err::read_to_string(dir.join(CACHE)))?.as_ref() != Some(&json) {
            durable::replace(dir.root(), CACHE, json.as_bytes())?;
        }
        Ok(())
    }
}

fn holds_a_store(dir: &DataDir) -> std::io::Result<bool> {
    let blobs = BlobDir::new(dir.join(BLOBS), Durability::Unsynced);
    for shard in 0..=u8::MAX {
        if !blobs.shard(shard)?.is_empty() {
            return Ok(true);
        }
    }
    Ok(if_exists(fs_err::metadata(dir.join(LEDGER)))?.is_some_and(|ledger| ledger.len() > 0)
        || !names_in::<String>(&dir.join(TRASH))?.is_empty())
}

fn host_name() -> String {
    let name = std::fs::read_to_string("/etc/hostname").unwrap_or_else(|_| "daemon".into());
    name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(40).collect()
}
