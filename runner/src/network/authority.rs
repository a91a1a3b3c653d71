//! A throwaway certificate authority. Its key never leaves the controller's memory.

use std::error::Error;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

impl Authority {
    pub fn new() -> Result<Self, rcgen::Error> {
        let mut parameters = CertificateParams::default();
        parameters
            .distinguished_name
            .push(DnType::CommonName, "Workstation Root CA");
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = KeyPair::generate()?;
        let certificate = parameters.self_signed(&key)?.pem();
        Ok(Authority {
            issuer: Issuer::new(parameters, key),
            certificate,
        })
    }

    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// A TLS server that is valid for `host`, a name or an address.
    pub fn server_for(&self, host: &str) -> Result<Arc<ServerConfig>, Box<dyn Error>> {
        let mut parameters = CertificateParams::new([host.to_owned()])?;
        parameters
            .distinguished_name
            .push(DnType::CommonName, "server");
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python verifies strictly from 3.13 on, and then insists on this.
        parameters.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let chain = vec![parameters.signed_by(&key, &self.issuer)?.der().clone()];
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, and this TLS protects nothing"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let server = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        Ok(Arc::new(server))
    }
}
