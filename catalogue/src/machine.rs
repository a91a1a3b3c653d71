//! `machine.toml`: what a sandbox is shown of the machine.

use serde::Deserialize;

use crate::{Page, Words};

pub static MACHINE: Page<Machine> = page!("machine");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    pub system: Words,
    pub search_path: Words,
    pub configuration: Words,
    pub prefix_parts: Words,
    #[serde(rename = "interpreter")]
    pub interpreters: Vec<Interpreter>,
    pub confined: Confined,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interpreter {
    pub name: String,
    pub asking: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confined {
    pub configuration: Words,
    pub scratch_in_home: Words,
    pub misleading_variables: Words,
}
