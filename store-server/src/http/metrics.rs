//! `GET /metrics`, in the OpenMetrics text format that Prometheus reads.

use std::{sync::Arc, time::Duration};

use basemint_config::server::Page;
use basemint_proto::{AccountStatus, ErrorCode, Status};
use hyper::{StatusCode, http::request::Parts};
use prometheus_client::{
    encoding::{EncodeLabelSet, text::encode},
    metrics::{
        counter::{ConstCounter, Counter},
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use super::{
    App,
    reply::{Reply, reply, whole},
};
use crate::fault::{Fault, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    route: &'static str,
    method: &'static str,
    status: u16,
}

pub struct Metrics {
    requests: Family<Labels, Counter>,
    latency: Histogram,
    pub sent_bytes: Counter,
    pub received_bytes: Counter,
    pub connections: Gauge,
    pub refused_connections: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let (requests, sent_bytes, received_bytes, connections, refused_connections) = Default::default();
        let latency = Histogram::new(exponential_buckets(0.001, 4.0, 9));
        Self { requests, latency, sent_bytes, received_bytes, connections, refused_connections }
    }
}

impl Metrics {
    /// The labels are ours and not the client's, so their number is bounded.
    pub fn count(&self, route: &'static str, method: &'static str, status: StatusCode, took: Duration) {
        self.requests.get_or_create(&Labels { route, method, status: status.as_u16() }).inc();
        self.latency.observe(took.as_secs_f64());
    }

    fn register(&self, registry: &mut Registry) {
        registry.register("requests", "Requests answered", self.requests.clone());
        registry.register("response_seconds", "Time until a response began", self.latency.clone());
        registry.register("sent_bytes", "Blob bytes read for clients", self.sent_bytes.clone());
        registry.register("received_bytes", "Blob bytes received", self.received_bytes.clone());
        registry.register("connections", "Open connections", self.connections.clone());
        registry.register(
            "refused_connections",
            "Connections over the limit",
            self.refused_connections.clone(),
        );
    }
}

pub async fn get(app: &Arc<App>, request: &Parts) -> Result<Reply> {
    app.admit_to_page(request, Page::Metrics).await?;
    let status = app.status().await?;
    let mut registry = Registry::with_prefix("basemintd");
    app.metrics.register(&mut registry);
    let (appends, syncs) = app.vault.ledger().appends_and_syncs();
    registry.register("ledger_appends", "Writes to the ledger", ConstCounter::new(appends));
    registry.register("ledger_syncs", "Syncs that they shared", ConstCounter::new(syncs));
    if let Some(fetches) = app.vault.backend().fetches() {
        let fetches = ConstCounter::new(fetches);
        registry.register("origin_fetches", "Blobs fetched into the cache", fetches);
    }
    register_status(&mut registry, &status);
    let mut text = String::new();
    encode(&mut text, &registry)
        .map_err(|error| Fault::new(ErrorCode::Internal, "no metrics").because(error))?;
    Ok(reply(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", whole(text)))
}

fn register_status(registry: &mut Registry, status: &Status) {
    let last_scrub = status.scrub.last.clone().unwrap_or_default();
    for (name, help, value) in [
        ("stored_blobs", "Blobs in the index", status.stored.blobs),
        ("stored_bytes", "Their size", status.stored.bytes),
        ("trash_bytes", "Size of the trash", status.trash.bytes),
        ("disk_free_bytes", "Free space on the data directory's file system", status.free_bytes),
        ("damaged_blobs", "Blobs that wait for repair", status.scrub.damaged.len() as u64),
        ("absent_blobs", "Claimed or pinned blobs that the last scrub did not find", last_scrub.absent),
        ("unreadable_blobs", "Blobs that the last scrub could not read", last_scrub.unreadable),
        (
            "last_scrub_timestamp_seconds",
            "When it ended",
            last_scrub.finished.map_or(0, |at| at.as_second().unsigned_abs()),
        ),
        ("warnings", "Warnings on the status page", status.warnings.len() as u64),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    let mut by_account = |name, help, value: fn(&AccountStatus) -> Option<u64>| {
        let family = Family::<[(&str, String); 1], Gauge>::default();
        for account in &status.accounts {
            if let Some(value) = value(account) {
                let labels = [("project", account.account.to_string())];
                family.get_or_create(&labels).set(value.try_into().unwrap_or(i64::MAX));
            }
        }
        registry.register(name, help, family);
    };
    by_account("project_bytes", "Bytes that an account claims or pins", |account| Some(account.usage.bytes));
    by_account("project_quota_bytes", "Its quota", |account| account.quota_bytes);
}
