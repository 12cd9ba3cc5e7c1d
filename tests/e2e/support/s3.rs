//! Users of S3. Each has an endpoint on loopback and a key, so no client looks for either elsewhere.

use super::{Daemon, World};

impl World {
    #[must_use]
    pub fn with_s3(&self, endpoint: &str, key_id: &str, secret: &str) -> Self {
        self.with("AWS_ENDPOINT_URL", endpoint)
            .with("AWS_ACCESS_KEY_ID", key_id)
            .with("AWS_SECRET_ACCESS_KEY", secret)
            .with("AWS_EC2_METADATA_DISABLED", "true")
    }
}

impl Daemon {
    /// With a new key, whose `options` start with its name.
    pub fn s3_user(&self, world: &World, options: &str) -> World {
        let printed = self.new_token(&format!("{options} --s3"));
        let (key_id, secret) = printed.split_once("\nAWS_SECRET_ACCESS_KEY=").unwrap();
        world.with_s3(&self.url, key_id.strip_prefix("AWS_ACCESS_KEY_ID=").unwrap(), secret)
    }
}
