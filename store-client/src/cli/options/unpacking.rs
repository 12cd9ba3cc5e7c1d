//! The limit on a bundle that is read.

use bytesize::ByteSize;

#[derive(clap::Args)]
pub struct Unpacking {
    /// Refuse a bundle that unpacks to more than this
    #[arg(long, value_name = "SIZE", default_value = "64GiB")]
    pub max_bundle_size: ByteSize,
}
