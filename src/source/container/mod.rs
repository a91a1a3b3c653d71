//! skillerr's `.skill` container: checks its digests and its seal, and lays it out as the folder that an agent would get.

mod digests;
mod export;
mod members;
mod seal;

use anyhow::{Result, ensure};
use skillgate_runner::Tree;

use self::members::{MANIFEST, member};
use super::trust::Trust;
use crate::model::text::enumerate;
use crate::skill::{Provenance, declared};

pub fn is_container(files: &Tree) -> bool {
    member(files, MANIFEST).is_ok_and(|manifest| manifest["kind"] == "dot-skill")
}

/// Returns the skill's name and its files.
pub fn open(files: &Tree, trust: &Trust, provenance: &mut Provenance) -> Result<(String, Tree)> {
    let manifest = member(files, MANIFEST)?;
    ensure!(
        manifest["protocol_version"] == "1.0.0",
        "protocol_version: it is {}, and only 1.0.0 is known",
        manifest["protocol_version"]
    );
    digests::check(files, &manifest)?;
    let seal = seal::check(files, &manifest, trust)?;
    ensure!(
        !trust.require_signature || seal.signer.is_some(),
        "signatures_required: {}",
        seal.description
    );
    let unsigned = ["license", "authors", "extensions"]
        .into_iter()
        .filter(|key| !manifest[key].is_null())
        .collect::<Vec<_>>();
    let caveat = if seal.signer.is_some() && !unsigned.is_empty() {
        format!(" No signature covers its {}.", enumerate(unsigned, 3))
    } else {
        String::new()
    };
    provenance.trust = Some(format!(
        "Its digests match, and {} (trust state: {}).{caveat}",
        seal.description, seal.state
    ));
    provenance.signer = seal.signer;
    provenance
        .declared
        .extend(declared::skillerr(MANIFEST, &manifest));
    export::as_skill(files, &manifest)
}
