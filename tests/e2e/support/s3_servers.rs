//! Real S3 servers, with every listener on loopback.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use super::{Bucket, World, peers};

#[derive(Clone, Copy, Debug)]
pub enum S3 {
    Minio,
    SeaweedFs,
}

/// Makes a test for each server of a function that takes an [`S3`]. Attributes come first.
macro_rules! on_each_s3 {
    ($(#[$attribute:meta])* $check:ident) => {
        mod $check {
            #[basemint_needs::needs("minio")]
            $(#[$attribute])*
            #[test]
            fn minio() {
                super::$check(crate::support::S3::Minio);
            }

            #[basemint_needs::needs("seaweedfs")]
            $(#[$attribute])*
            #[test]
            fn seaweedfs() {
                super::$check(crate::support::S3::SeaweedFs);
            }
        }
    };
}
pub(crate) use on_each_s3;

/// Runs a server until its own input closes, as it does however the tests end. A static is never dropped.
const WATCHDOG: &str = r#"trap '' INT; "$@" >> log 2>&1 & read -r _; kill -9 $!; wait; rm -f $SOCKETS"#;

pub(super) struct Server {
    kind: S3,
    watchdog: Option<Child>,
    /// Its folder holds the data.
    home: World,
    /// The first is for S3.
    ports: [u16; 8],
}

impl Server {
    fn new(kind: S3) -> Self {
        Self { kind, watchdog: None, home: World::empty(), ports: std::array::from_fn(|_| free_port()) }
    }

    pub fn start(kind: S3) -> Self {
        let mut server = Self::new(kind);
        server.launch("");
        server
    }

    /// It lasts as long as this process, and then its data goes.
    pub fn start_for_good(kind: S3) -> String {
        let mut server = Self::new(kind);
        server.launch(r#"; rm -rf "$SCRATCH""#);
        std::mem::ManuallyDrop::new(server).url()
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.ports[0])
    }

    pub fn resume(&mut self) {
        self.launch("");
    }

    pub fn kill(&mut self) {
        // Waiting closes its input first.
        self.watchdog.take().map(|mut watchdog| watchdog.wait());
    }

    fn launch(&mut self, afterwards: &str) {
        let mut serve = self.home.with("SCRATCH", self.home.root.to_str().unwrap()).command("sh");
        serve.args(["-c", &format!("{WATCHDOG}{afterwards}"), "watchdog"]);
        let health = match self.kind {
            S3::Minio => self.minio(&mut serve),
            S3::SeaweedFs => self.seaweedfs(&mut serve),
        };
        serve.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        self.watchdog = Some(serve.spawn().unwrap());
        let ask = format!("curl -sf {}{health}", self.url());
        let wait = format!("for _ in $(seq 600); do {ask} && exit; sleep 0.1; done; cat log; false");
        self.home.shell(&wait).exits(0);
    }

    fn minio(&self, serve: &mut Command) -> &'static str {
        serve.arg(peers::minio()).args(["server", "data", "--quiet", "--address"]);
        serve.arg(format!("127.0.0.1:{}", self.ports[0]));
        serve.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
        serve.envs([("MINIO_ROOT_USER", Bucket::KEY_ID), ("MINIO_ROOT_PASSWORD", Bucket::SECRET)]);
        "/minio/health/cluster"
    }

    fn seaweedfs(&self, serve: &mut Command) -> &'static str {
        let keys = [serde_json::json!({"accessKey": Bucket::KEY_ID, "secretKey": Bucket::SECRET})];
        let identity = serde_json::json!({"name": "tester", "credentials": keys, "actions": ["Admin"]});
        self.home.write("keys.json", serde_json::json!({"identities": [identity]}).to_string());
        let flags = "-logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
            -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=1000 -volume.minFreeSpace=0 \
            -filer -filer.localSocket=filer.sock \
            -s3 -s3.config=keys.json -s3.localSocket=s3.sock -s3.port.iceberg=0 -s3.iam=false";
        serve.arg(peers::seaweedfs()).args(flags.split_whitespace());
        let mut sockets = String::from("filer.sock s3.sock");
        for (part, ports) in ["s3", "filer", "volume", "master"].iter().zip(self.ports.chunks(2)) {
            serve.args([format!("-{part}.port={}", ports[0]), format!("-{part}.port.grpc={}", ports[1])]);
            // No flag moves these.
            sockets += &format!(" /tmp/seaweedfs-{part}-grpc-{}.sock", ports[1]);
        }
        serve.env("SOCKETS", sockets).env("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1");
        "/healthz"
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Below the range that the kernel hands out, so that nothing takes it while a server starts or is down.
fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(10_000..20_000).into());
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Relaxed));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
