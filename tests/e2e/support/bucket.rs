//! A bucket on a real S3 server.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::s3_servers::Server;
use super::{Daemon, Output, S3, World};

pub struct Bucket {
    own_server: Option<Server>,
    /// It has the keys.
    user: World,
    /// The server's.
    pub url: String,
    pub name: String,
}

impl S3 {
    /// A new bucket, on the server that all tests share.
    pub fn bucket(self, world: &World) -> Bucket {
        static URLS: [OnceLock<String>; 2] = [const { OnceLock::new() }; 2];
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let url = URLS[self as usize].get_or_init(|| Server::start_for_good(self));
        Bucket::create(world, url.clone(), format!("store-{}", MADE.fetch_add(1, Relaxed)))
    }

    /// The bucket `store`, on a server that the test may kill.
    pub fn own_bucket(self, world: &World) -> Bucket {
        let server = Server::start(self);
        let bucket = Bucket::create(world, server.url(), "store".into());
        Bucket { own_server: Some(server), ..bucket }
    }
}

impl Bucket {
    pub const KEY_ID: &str = "tester";
    pub const SECRET: &str = "only-for-this-test";

    fn create(world: &World, url: String, name: String) -> Self {
        let bucket =
            Self { own_server: None, user: world.with_s3(&url, Self::KEY_ID, Self::SECRET), url, name };
        bucket.request("", "-X PUT").exits(0);
        bucket
    }

    pub fn kill(&mut self) {
        self.own_server.as_mut().expect("an own_bucket").kill();
    }

    pub fn resume(&mut self) {
        self.own_server.as_mut().expect("an own_bucket").resume();
    }

    pub fn address(&self) -> String {
        format!("s3://{}", self.name)
    }

    pub fn user(&self, world: &World) -> World {
        world.with_s3(&self.url, Self::KEY_ID, Self::SECRET)
    }

    /// With no token yet, and its cache in the folder `name` beside the project.
    pub fn daemon(&self, name: &str, settings: &str) -> Daemon {
        Daemon::tokenless(&self.user, name, &format!("bucket.url = '{}'\n{settings}", self.address()))
    }

    /// Behind every daemon's back. `path` follows the bucket's name.
    pub fn request(&self, path: &str, options: &str) -> Output {
        self.user.shell(&format!(
            "curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY \
             -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' {options} \"$AWS_ENDPOINT_URL/{}{path}\"",
            self.name
        ))
    }

    pub fn overwrite(&self, key: impl std::fmt::Display, bytes: &[u8]) {
        self.user.write("../object", bytes);
        self.request(&format!("/{key}"), "-T ../object").exits(0);
    }

    pub fn holds(&self, content: &str) -> bool {
        let answer = self.request(&format!("/{}", super::digest(content)), "");
        answer.code == Some(0) && answer.stdout == content
    }

    /// Lets anyone read objects, as a public R2 bucket does.
    pub fn publish(&self) {
        let objects = format!("arn:aws:s3:::{}/*", self.name);
        let rule = serde_json::json!({"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": objects});
        self.user.write(
            "../policy",
            serde_json::json!({"Version": "2012-10-17", "Statement": [rule]}).to_string(),
        );
        self.request("?policy=", "-T ../policy").exits(0);
    }
}
