//! Which certificates are trusted: the system's, and those in `BASEMINT_CA_FILE`.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::StoreError;

/// For every request that either program makes.
pub fn tls_config() -> Result<ClientConfig, StoreError> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier =
        Verifier { own: own_certificates()?, provider: provider.clone(), by_roots: OnceLock::new() };
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| StoreError::Failed(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

fn own_certificates() -> Result<Vec<CertificateDer<'static>>, StoreError> {
    let Some(path) = std::env::var("BASEMINT_CA_FILE").ok().filter(|path| !path.trim().is_empty()) else {
        return Ok(Vec::new());
    };
    match CertificateDer::pem_file_iter(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) => Err(StoreError::Failed(format!("BASEMINT_CA_FILE: {path} holds no PEM certificate"))),
        Err(error) => Err(StoreError::Failed(format!("BASEMINT_CA_FILE: cannot read {path}: {error}"))),
    }
}

#[derive(Debug)]
struct Verifier {
    own: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
    /// Loaded at the first handshake, so that plain HTTP does not pay for it.
    by_roots: OnceLock<Option<Arc<WebPkiServerVerifier>>>,
}

impl Verifier {
    fn load_roots(&self) -> Option<Arc<WebPkiServerVerifier>> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        roots.add_parsable_certificates(self.own.iter().cloned());
        WebPkiServerVerifier::builder_with_provider(roots.into(), self.provider.clone()).build().ok()
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let by_roots = self
            .by_roots
            .get_or_init(|| self.load_roots())
            .as_ref()
            .ok_or(CertificateError::UnknownIssuer)?;
        match by_roots.verify_server_cert(presented, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed certificate as a CA's, which webpki refuses
            // from a server, after it has checked the dates. The user named these very bytes.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
                    && self.own.contains(presented) =>
            {
                verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
