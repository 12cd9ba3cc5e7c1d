//! Stores that are reached over HTTP: the daemon, and static hosts.

mod connection;
mod refusal;
mod resume;
mod store;

use std::time::Duration;

use basemint_blobs::StoreError;
use basemint_blobs::trust::tls_config;
use basemint_config::is_loopback;
use reqwest::{Client, redirect};
use url::Url;

pub use connection::{Attribution, Connection, encode};
pub use store::HttpStore;

use crate::error::chain;

pub enum Redirects {
    Follow,
    /// For requests with a credential.
    Refuse,
}

pub fn client(url: &Url, redirects: Redirects) -> Result<Client, StoreError> {
    let builder = Client::builder()
        .user_agent(concat!("basemint/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .http2_adaptive_window(true)
        .tls_backend_preconfigured(tls_config()?)
        .redirect(match redirects {
            Redirects::Follow => redirect::Policy::default(),
            Redirects::Refuse => redirect::Policy::none(),
        });
    // A proxy would carry a credential that was meant for loopback over the network, in the clear.
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    builder.build().map_err(|error| StoreError::Failed(chain(&error)))
}
