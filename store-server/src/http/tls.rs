//! The server's certificate, which follows its files without a restart.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};
use basemint_config::server::Tls;
use parking_lot::RwLock;
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio::signal::unix::Signal;
use tokio_rustls::TlsAcceptor;

const LOOK_EVERY: Duration = Duration::from_secs(5);

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

#[derive(Debug)]
pub struct Certificates {
    files: Tls,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Certificates {
    pub fn load(files: Tls) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { current: RwLock::new(Arc::new(read(&files)?)), files }))
    }

    pub fn acceptor(self: &Arc<Self>) -> TlsAcceptor {
        let mut config = rustls::ServerConfig::builder_with_provider(cryptography().into())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Arc::new(config).into()
    }

    /// Files that do not make a pair, as in the middle of a renewal, leave the last good one in use.
    pub async fn keep_fresh(self: Arc<Self>, mut hangup: Signal) {
        let mut last_complaint = None;
        loop {
            let _ = tokio::time::timeout(LOOK_EVERY, hangup.recv()).await;
            let files = self.files.clone();
            let Ok(outcome) = tokio::task::spawn_blocking(move || read(&files)).await else { continue };
            let complaint = outcome.as_ref().err().map(|error| format!("{error:#}"));
            if complaint.is_some() && complaint != last_complaint {
                tracing::warn!(error = complaint, "cannot reload the certificate, so the old one stays");
            }
            last_complaint = complaint;
            if let Some(pair) = outcome.ok().filter(|pair| pair.cert != self.current.read().cert) {
                *self.current.write() = Arc::new(pair);
                tracing::info!("reloaded the certificate");
            }
        }
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}

fn read(Tls { cert, key }: &Tls) -> anyhow::Result<CertifiedKey> {
    let (cert_name, key_name) = (cert.display(), key.display());
    let chain: Vec<_> = CertificateDer::pem_slice_iter(&fs_err::read(cert)?)
        .collect::<Result<_, _>>()
        .with_context(|| format!("`{cert_name}` is not valid PEM"))?;
    ensure!(!chain.is_empty(), "`{cert_name}` holds no PEM certificate");
    // The parser's own error is left out, since it can quote a line of the key.
    let private_key = PrivateKeyDer::from_pem_slice(&fs_err::read(key)?)
        .map_err(|_| anyhow!("`{key_name}` holds no unencrypted PEM private key"))?;
    CertifiedKey::from_der(chain, private_key, &cryptography()).with_context(|| {
        format!("`{key_name}` is not a usable key for the first certificate in `{cert_name}`")
    })
}
