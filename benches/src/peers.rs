//! The servers that the daemon is measured against, on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::harness::Harness;
use crate::measure::run as succeed;

const BUCKET: &str = include_str!("../scripts/bucket.py");

pub struct Server {
    process: Child,
    pub url: String,
}

impl Server {
    /// It serves `blobs/`.
    pub fn nginx(harness: &Harness) -> Result<Self> {
        let address = free_address()?;
        let scratch =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;"));
        let settings = format!(
            "daemon off; user root; worker_processes 2; pid nginx.pid; events {{}}
             http {{ sendfile on; tcp_nopush on; access_log off; keepalive_requests 1000000; {}
                     server {{ listen {address}; root blobs; }} }}",
            scratch.concat()
        );
        std::fs::write(harness.folder().join("nginx.conf"), settings)?;
        Self::start(
            harness.peer("nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(harness.folder()),
            &address,
        )
    }

    /// With the bucket `bench`, which anyone may read and write.
    pub fn minio(harness: &Harness) -> Result<Self> {
        let (address, mut minio) = (free_address()?, harness.peer("minio"));
        minio.args(["server", "minio", "--certs-dir", "minio-certs", "--quiet", "--address", &address]);
        minio.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
        minio.envs([("MINIO_ROOT_USER", "bench"), ("MINIO_ROOT_PASSWORD", "bench-secret")]);
        let server = Self::start(&mut minio, &address)?;
        succeed(server.boto3(harness).arg("open"))?;
        Ok(server)
    }

    /// The settings that put a daemon in front of its bucket.
    pub fn behind_a_daemon(&self, harness: &Harness) -> Result<String> {
        let keys = harness.folder().join("bucket.env");
        std::fs::write(&keys, "AWS_ACCESS_KEY_ID=bench\nAWS_SECRET_ACCESS_KEY=bench-secret\n")?;
        Ok(format!(
            "bucket = {{ url = 's3://bench', endpoint = '{}', credentials_file = {keys:?} }}",
            self.url
        ))
    }

    pub fn boto3(&self, harness: &Harness) -> Command {
        let mut python = harness.python(BUCKET);
        python.arg(&self.url).env("AWS_EC2_METADATA_DISABLED", "true");
        python
    }

    fn start(command: &mut Command, address: &str) -> Result<Self> {
        let program = command.get_program().display().to_string();
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let process = process.with_context(|| format!("cannot start {program}; install it"))?;
        let server = Self { process, url: format!("http://{address}") };
        for _ in 0..600 {
            if TcpStream::connect(address).is_ok() {
                return Ok(server);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        bail!("{program} did not start")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Not SIGKILL, which would leave nginx's workers running.
        let _ = Command::new("sh").args(["-c", &format!("kill {}", self.process.id())]).status();
        let _ = self.process.wait();
    }
}

fn free_address() -> Result<String> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string())
}
