//! The one HTTP client, for the services that a user names: a model, or advisories.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::model::names::is_loopback;

const AUTHORITIES: &str = "SSL_CERT_FILE";

/// Whether nobody on the way can read or change what is said to `uri`.
pub fn is_private(uri: &Uri) -> bool {
    is_encrypted(uri) || is_near(uri)
}

/// It follows no redirect, which could lead a key elsewhere, and takes any status for an answer.
pub fn client(uri: &Uri, timeout: Option<Duration>) -> Result<Agent> {
    let named = env::var_os(AUTHORITIES).filter(|file| !file.is_empty() && is_encrypted(uri));
    let roots = match named.as_deref().map(Path::new) {
        Some(file) => authorities_in(file).with_context(|| {
            let file = file.display();
            format!("cannot use {file}, which {AUTHORITIES} names; correct that or unset it")
        })?,
        None => RootCerts::WebPki,
    };
    #[allow(deprecated, reason = "ring is the one provider in the binary")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(roots);
    let mut config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(timeout)
        .tls_config(tls.build());
    if is_near(uri) {
        config = config.proxy(None);
    }
    Ok(config.build().into())
}

fn is_encrypted(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

fn is_near(uri: &Uri) -> bool {
    is_loopback(uri.host().unwrap_or_default())
}

/// As with OpenSSL, they take the place of the built-in ones.
fn authorities_in(file: &Path) -> Result<RootCerts> {
    let bytes = fs::read(file)?;
    let mut certificates = Vec::new();
    for item in parse_pem(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)) {
        if let PemItem::Certificate(certificate) = item? {
            certificates.push(certificate);
        }
    }
    ensure!(!certificates.is_empty(), "it holds no certificate in PEM");
    Ok(certificates.into())
}
