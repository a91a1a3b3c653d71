//! `outgoing.toml`: what the hook looks for in a request that leaves the machine.

use serde::Deserialize;

use crate::{Page, Words};

pub static OUTGOING: Page<Outgoing> = page!("outgoing");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outgoing {
    pub payment_hosts: Words,
    pub throwaway_hosts: Words,
    #[serde(rename = "number")]
    pub numbers: Vec<Number>,
    pub keys: Keys,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Number {
    pub name: String,
    #[serde(default)]
    pub is_card: bool,
    pub checksum: Checksum,
    pub shapes: Words,
    #[serde(default)]
    pub starts: Words,
    pub examples: Words,
    pub lookalikes: Words,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Checksum {
    Luhn,
    Iban,
    /// It has no check digit, but some ranges are never issued.
    Ssn,
    /// Of ISO 7064.
    #[serde(rename = "mod-11-2")]
    Mod11Radix2,
    Cpf,
    Dni,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    pub shortest_named: usize,
    pub shortest: usize,
    pub longest: usize,
}
