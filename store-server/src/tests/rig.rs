//! A vault on each backend, and ways to reach behind its back.

use std::{
    net::TcpListener,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use tempfile::TempDir;

use super::*;

const KEY_ID: &str = "tester";
const SECRET: &str = "only-for-this-test";

pub struct Rig {
    vault: Option<Vault>,
    /// What a mirror mirrors.
    origin: Option<Box<Rig>>,
    settings: String,
    scratch: TempDir,
}

impl Rig {
    pub fn disk() -> Self {
        Self::new(String::new(), None)
    }

    /// Under a prefix of its own.
    pub fn bucket(minio: &Minio) -> Self {
        let (prefix, url) = (minio.prefixes.fetch_add(1, Relaxed), &minio.url);
        let keys = minio.scratch.path().join("keys");
        let settings =
            format!("[bucket]\nurl = 's3://store/{prefix}'\nendpoint = '{url}'\nregion = 'us-east-1'");
        Self::new(format!("{settings}\ncredentials_file = {keys:?}"), None)
    }

    pub fn mirrored(self) -> Self {
        let settings = match self.settings.as_str() {
            "" => format!("mirror.url = {:?}", self.vault().local().files.blobs().root()),
            bucket => bucket.replace("[bucket]", "[mirror]"),
        };
        Self::new(settings, Some(self.into()))
    }

    fn new(settings: String, origin: Option<Box<Self>>) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { vault: Some(open(scratch.path(), &settings)), origin, settings, scratch }
    }

    pub fn vault(&self) -> &Vault {
        self.vault.as_ref().unwrap()
    }

    pub fn is_a_mirror(&self) -> bool {
        self.origin.is_some()
    }

    /// Stores a blob, of which the vault then remembers nothing.
    pub fn plant(&mut self, bytes: &[u8]) -> Digest {
        put(self.store(), bytes, &claimant("p", Verb::Put), day(0)).unwrap();
        self.restart();
        Digest::of(bytes)
    }

    /// With no index, and no cache.
    pub fn restart(&mut self) {
        self.vault.take().unwrap().close();
        if self.settings.is_empty() {
            fs::remove_dir_all(self.scratch.path().join("index")).unwrap();
        } else {
            self.scratch = tempfile::tempdir().unwrap();
        }
        self.vault = Some(open(self.scratch.path(), &self.settings));
    }

    /// Changes what the store has under the blob's name.
    pub fn overwrite(&self, digest: &Digest, bytes: &[u8]) {
        if let Some(remote) = self.store().backend().bucket() {
            return remote.call(remote.bucket.write(&digest.to_string(), bytes.to_vec().into())).unwrap();
        }
        let path = self.store().local().files.blobs().path_of(digest);
        fs::remove_file(&path).and_then(|()| fs::write(path, bytes)).unwrap();
    }

    fn store(&self) -> &Vault {
        self.origin.as_deref().unwrap_or(self).vault()
    }
}

/// A real bucket, `store`, on loopback.
pub struct Minio {
    process: Child,
    url: String,
    prefixes: AtomicUsize,
    scratch: TempDir,
}

impl Minio {
    pub fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let scratch = tempfile::tempdir().unwrap();
        let keys = format!("AWS_ACCESS_KEY_ID={KEY_ID}\nAWS_SECRET_ACCESS_KEY={SECRET}\n");
        fs::write(scratch.path().join("keys"), keys).unwrap();
        let mut serve = Command::new(std::env::var("BASEMINT_MINIO").expect("BASEMINT_MINIO"));
        serve.args(["server", "data", "--quiet", "--address", &address]).current_dir(&scratch);
        serve.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
        serve
            .envs([("MINIO_ROOT_USER", KEY_ID), ("MINIO_ROOT_PASSWORD", SECRET)])
            .env("HOME", scratch.path());
        let process = serve.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let minio = Self { process, url: format!("http://{address}"), prefixes: 0.into(), scratch };
        let create = format!(
            "for _ in $(seq 600); do curl -sf --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 -u {KEY_ID}:{SECRET} \
             -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -X PUT {}/store && exit; sleep 0.1; done; false",
            minio.url
        );
        assert!(Command::new("sh").args(["-c", &create]).status().unwrap().success());
        minio
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
