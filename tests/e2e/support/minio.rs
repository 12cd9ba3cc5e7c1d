//! A real bucket, `store`, on loopback.

use std::net::TcpListener;
use std::process::Stdio;

use super::servers::Running;
use super::{Output, World, peers};

pub struct Minio {
    process: Option<Running>,
    /// It has the keys.
    user: World,
    pub url: String,
}

impl Minio {
    pub const KEY_ID: &str = "tester";
    pub const SECRET: &str = "only-for-this-test";

    pub fn start(world: &World) -> Self {
        let url = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let mut minio = Self { process: None, user: world.with_s3(&url, Self::KEY_ID, Self::SECRET), url };
        minio.resume();
        minio.request("", "-X PUT").exits(0);
        minio
    }

    pub fn resume(&mut self) {
        let mut serve = self.user.command(peers::minio());
        serve.args(["server", "../minio", "--quiet", "--address", &self.url["http://".len()..]]);
        serve.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
        serve.envs([("MINIO_ROOT_USER", Self::KEY_ID), ("MINIO_ROOT_PASSWORD", Self::SECRET)]);
        self.process = Some(Running(serve.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()));
        let wait = "for _ in $(seq 600); do curl -sf $AWS_ENDPOINT_URL/minio/health/cluster && exit; sleep 0.1; done; false";
        self.user.shell(wait).exits(0);
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn user(&self, world: &World) -> World {
        world.with_s3(&self.url, Self::KEY_ID, Self::SECRET)
    }

    /// Behind every daemon's back. `path` follows the bucket's name.
    pub fn request(&self, path: &str, options: &str) -> Output {
        self.user.shell(&format!(
            "curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY \
             -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' {options} \"$AWS_ENDPOINT_URL/store{path}\""
        ))
    }

    pub fn overwrite(&self, key: impl std::fmt::Display, bytes: &[u8]) {
        self.user.write("../object", bytes);
        self.request(&format!("/{key}"), "-T ../object").exits(0);
    }

    pub fn holds(&self, content: &str) -> bool {
        self.request(&format!("/{}", super::digest(content)), "").stdout == content
    }

    /// Lets anyone read objects, as a public R2 bucket does.
    pub fn publish(&self) {
        let policy = r#"{"Version": "2012-10-17", "Statement": [
            {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::store/*"}]}"#;
        self.user.write("../policy", policy);
        self.request("?policy=", "-X PUT --data-binary @../policy").exits(0);
    }
}
