//! `services.toml`: hosts, and the keys that belong to them.

use serde::Deserialize;

use crate::{Page, Words};

pub static SERVICES: Page<Services> = page!("services");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Services {
    pub schemes: Words,
    pub sample_domains: Words,
    pub bucket_schemes: Words,
    pub sample_buckets: Words,
    pub hosts_of_tenants: Words,
    pub domain_spellings: Words,
    #[serde(rename = "service")]
    pub known: Vec<Service>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// How its variables begin, in lower case. The first is the name of the issuer of its tokens.
    pub names: Words,
    pub domains: Words,
    #[serde(default)]
    pub tokens: Vec<Token>,
    /// A variable, and a host that it belongs to.
    pub example: Option<(String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    pub prefix: String,
    /// The least length of what follows the prefix.
    pub length: usize,
}
