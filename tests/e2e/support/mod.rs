mod minio;
mod mock;
mod output;
mod peers;
mod relay;
mod s3;
mod servers;
mod slurm;
mod world;

pub use minio::Minio;
pub use mock::{Mock, Reply, Request};
pub use output::Output;
pub use peers::{actionlint, python, test_data};
pub use relay::{Fault, Relay};
pub use servers::{Daemon, StaticHost};
pub use slurm::{Slurm, eventually};
pub use world::{REPOSITORY, World, digest, program};
