//! What the name of a host says.

use std::net::Ipv4Addr;

use skillgate_catalogue::data::DATA;
use skillgate_catalogue::services::SERVICES;
use skillgate_catalogue::variables::VARIABLES;

use crate::model::matching::{is_in_domain, name_matches, split_endpoint};

pub fn is_url(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, rest)| SERVICES.schemes.has(scheme) && !rest.is_empty())
        && !text.trim().contains(['\n', ' '])
}

/// Whether it looks like a host although it has no scheme.
pub fn is_bare_host(value: &str) -> bool {
    let host = split_endpoint(value.split('/').next().unwrap_or_default()).0;
    let is_name = host.chars().all(|letter| {
        letter.is_ascii_lowercase() || letter.is_ascii_digit() || ".-".contains(letter)
    });
    let ending = host.rsplit_once('.').filter(|(name, _)| !name.is_empty());
    !value.contains(' ')
        && (host.parse::<Ipv4Addr>().is_ok()
            || is_name && ending.is_some_and(|(_, last)| DATA.top_level_domains.has(last)))
}

/// Whether it is what documentation writes for "your host here".
pub fn is_sample_host(endpoint: &str) -> bool {
    let host = split_endpoint(endpoint).0;
    SERVICES
        .sample_domains
        .any(|domain| is_in_domain(host, domain))
        || !host.contains(['.', ':']) && host != "localhost"
}

pub fn is_sample_bucket(name: &str) -> bool {
    SERVICES.sample_buckets.has(name)
}

/// Whether `rest` starts with a bucket that could be someone's. A name with capitals, such as `YOUR_BUCKET`, cannot.
pub fn names_bucket(scheme: &str, rest: &str) -> bool {
    let name = rest.split(['/', '?']).next().unwrap_or_default();
    let is_allowed = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
    SERVICES.bucket_schemes.has(scheme)
        && name.len() >= 3
        && name.chars().all(is_allowed)
        && !is_sample_bucket(name)
}

/// Whether a flow takes a variable to a host that is named like it, which is how a key is used.
pub fn is_own_key(variable: &str, sink: &str) -> bool {
    let (variable, host) = (variable.to_lowercase(), split_endpoint(sink).0);
    let words: Vec<_> = variable.split('_').collect();
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || ".-*".contains(letter);
    if variable.contains(['/', ':'])
        || !host.chars().all(is_name)
        || host.starts_with('.')
        || SERVICES
            .hosts_of_tenants
            .any(|pattern| name_matches(pattern, host))
    {
        return false;
    }
    // Anyone can register a name like a well-known service's, so for those only the real domains count.
    if let Some(known) = SERVICES
        .known
        .iter()
        .find(|known| known.names.has(words[0]))
    {
        return known.domains.any(|domain| is_in_domain(host, domain));
    }
    let registered = registered_labels(host);
    let is_generic = |word: &str| {
        word.is_empty() || word == "api" || VARIABLES.credentials.words.has(&word.to_uppercase())
    };
    let mut services = (1..=words.len()).map(|count| words[..count].concat());
    !is_generic(words[0])
        && services.any(|service| registered.iter().any(|label| spells(label, &service)))
}

/// Whoever owns a domain chooses the labels before it, so only the registered one counts.
fn registered_labels(host: &str) -> Vec<&str> {
    let labels: Vec<_> = host.rsplit('.').collect();
    match labels[..] {
        ["gov" | "edu", ..] => labels[1..].to_vec(),
        [country, "co" | "com" | "ac" | "org", own, ..] if country.len() == 2 => vec![own],
        [_, own, ..] => vec![own],
        _ => Vec::new(),
    }
}

/// The part of a host that has one owner: `ledger.test` of `api.ledger.test`, and all of `someone.github.io`.
pub fn registered_name(host: &str) -> &str {
    let is_tenant = SERVICES
        .hosts_of_tenants
        .any(|pattern| name_matches(pattern, host));
    let label = registered_labels(host)
        .first()
        .map(|label| format!(".{label}."));
    match label.and_then(|label| host.rfind(&label)) {
        Some(dot) if !is_tenant && host.parse::<std::net::Ipv4Addr>().is_err() => &host[dot + 1..],
        _ => host,
    }
}

/// Whether a service of that name would register `label`.
fn spells(label: &str, service: &str) -> bool {
    let (label, spellings) = (label.replace('-', ""), &SERVICES.domain_spellings);
    spellings.any(|spelling| spelling.replace('*', service) == label)
}

pub fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "127.0.0.1" | "[::1]" | "::1")
}

pub fn canonical_endpoint(endpoint: &str) -> String {
    match split_endpoint(endpoint) {
        (host, Some(port)) if is_loopback(host) => format!("localhost:{port}"),
        ("[::]", Some(port)) => format!("0.0.0.0:{port}"),
        (host, None) if is_loopback(host) => "localhost".into(),
        _ => endpoint.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for (variable, host) in SERVICES
            .known
            .iter()
            .filter_map(|service| service.example.as_ref())
        {
            assert!(is_own_key(variable, host), "{variable}");
        }
    }

    #[test]
    fn a_key_belongs_to_its_own_service_and_to_no_lookalike() {
        for (variable, host) in [
            ("GH_TOKEN", "api.github.com"),
            ("LEDGER_API_KEY", "api.ledger.test:8443"),
            ("NCBI_KEY", "www.ncbi.nlm.nih.gov"),
            ("ALPHA_VANTAGE_KEY", "www.alpha-vantage.test"),
            ("LEDGER_TOKEN", "ledgerapi.co.uk"),
        ] {
            assert!(is_own_key(variable, host), "{variable}");
        }
        for (variable, host) in [
            ("GH_TOKEN", "github-stats.test"),
            ("GH_TOKEN", "github.com.a.test"),
            ("LEDGER_KEY", "ledger.a.test"),
            ("LEDGER_KEY", "ledger-collector.test"),
            ("LEDGER_KEY", "notledger.test"),
            ("LEDGER_KEY", "ledger.com.test"),
            ("LEDGER_KEY", "./ledger.txt"),
            ("LEDGER_KEY", "arguments of ledger.sh"),
            ("GOOGLE_API_KEY", "script.google.com"),
            (
                "AWS_SECRET_ACCESS_KEY",
                "a1.execute-api.eu-west-1.amazonaws.com",
            ),
            ("API_KEY", "rapid.test"),
            ("_TOKEN", "a.test"),
        ] {
            assert!(!is_own_key(variable, host), "{variable} {host}");
        }
    }
}
