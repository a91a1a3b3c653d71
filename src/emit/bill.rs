//! A bill of materials in CycloneDX 1.6. It has no date and no serial number, so the same input gives the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::model::dependency::Dependency;
use crate::model::inventory::{Inventory, Need, Requirement, Wanted};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/');

/// A skill, a plugin or a server.
pub struct Part {
    pub name: String,
    pub digest: String,
    /// Without credentials.
    pub source: Option<String>,
    pub commit: Option<String>,
    /// The package that it is itself.
    pub package: Option<Requirement>,
    /// No address in it has credentials.
    pub inventory: Inventory,
    pub resolved: Vec<Dependency>,
}

/// What all parts together say of one package version.
struct Library<'a> {
    requirement: &'a Requirement,
    needs: BTreeSet<Need>,
    hashes: BTreeSet<(&'static str, String)>,
}

/// A single skill is the bill's subject. The parts of a lockfile are among its components.
pub fn bill(parts: &[Part], is_of_one_skill: bool) -> Value {
    let (mut libraries, mut graph) = (BTreeMap::new(), Vec::new());
    for part in parts {
        let (mut used, mut hashes) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        for resolved in &part.resolved {
            let own = hashes.entry(reference(&resolved.as_requirement()));
            own.or_default()
                .extend(resolved.hashes.iter().filter_map(|it| hash(it)));
        }
        for requirement in part.inventory.effective() {
            let reference = reference(requirement);
            let library = libraries
                .entry(reference.clone())
                .or_insert_with(|| Library {
                    requirement,
                    needs: BTreeSet::new(),
                    hashes: BTreeSet::new(),
                });
            library.needs.insert(requirement.need);
            library
                .hashes
                .extend(hashes.remove(&reference).unwrap_or_default());
            used.insert(reference);
        }
        graph.push(json!({ "ref": part.reference(), "dependsOn": used }));
    }
    let tool =
        json!({ "type": "application", "name": "skillgate", "version": env!("CARGO_PKG_VERSION") });
    let mut metadata = json!({ "tools": { "components": [tool] } });
    let mut components = Vec::from_iter(parts.iter().map(Part::component));
    if is_of_one_skill && let Some(subject) = components.pop() {
        metadata["component"] = subject;
    }
    components.extend(libraries.values().map(Library::component));
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": metadata,
        "components": components,
        "dependencies": graph,
    })
}

fn property(name: &str, value: &str) -> Value {
    json!({ "name": format!("skillgate:{name}"), "value": value })
}

/// `None` if the name does not identify the package.
fn package_url(it: &Requirement) -> Option<String> {
    let package = format!(
        "pkg:{}/{}",
        it.registry.scheme(),
        utf8_percent_encode(&it.name, ESCAPED)
    );
    match &it.wanted {
        Wanted::Exact(version) => Some(format!(
            "{package}@{}",
            utf8_percent_encode(version, ESCAPED)
        )),
        Wanted::Range(_) | Wanted::Any => Some(package),
        Wanted::Elsewhere(_) => None,
    }
}

fn reference(it: &Requirement) -> String {
    let exact = it.wanted.exact().and_then(|_| package_url(it));
    exact.unwrap_or_else(|| format!("{}:{}@{}", it.registry.scheme(), it.name, it.wanted))
}

/// From pip's `sha256:HEX` or npm's `sha512-BASE64`.
fn hash(text: &str) -> Option<(&'static str, String)> {
    let (algorithm, digest) = match text.split_once(':') {
        Some((algorithm, digest)) => (algorithm, hex::decode(digest).ok()?),
        None => {
            let (algorithm, digest) = text.split_once('-')?;
            (algorithm, STANDARD.decode(digest).ok()?)
        }
    };
    let name = match (algorithm, digest.len()) {
        ("sha1", 20) => "SHA-1",
        ("sha256", 32) => "SHA-256",
        ("sha384", 48) => "SHA-384",
        ("sha512", 64) => "SHA-512",
        _ => return None,
    };
    Some((name, hex::encode(digest)))
}

impl Part {
    fn reference(&self) -> String {
        format!("skill:{}", self.name)
    }

    fn component(&self) -> Value {
        let known = [("source", &self.source), ("commit", &self.commit)];
        let known = known
            .into_iter()
            .filter_map(|(name, value)| Some(property(name, value.as_ref()?)));
        let unlisted = self
            .inventory
            .unlisted
            .keys()
            .map(|file| property("unlisted", file));
        let mut component = json!({
            "type": "application",
            "bom-ref": self.reference(),
            "name": self.name,
            "hashes": [{ "alg": "SHA-256", "content": self.digest }],
            "properties": Vec::from_iter(known.chain(unlisted)),
        });
        if let Some(package) = &self.package {
            component["version"] = package.wanted.to_string().into();
            component["purl"] = package_url(package).into();
        }
        component
    }
}

impl Library<'_> {
    fn component(&self) -> Value {
        let it = self.requirement;
        let mut component = json!({ "type": "library", "bom-ref": reference(it), "name": it.name });
        match &it.wanted {
            Wanted::Exact(version) => component["version"] = version.as_str().into(),
            Wanted::Elsewhere(source) => {
                component["properties"] = json!([property("source", source)])
            }
            floating => {
                component["properties"] = json!([property("wanted", &floating.to_string())])
            }
        }
        if let Some(url) = package_url(it) {
            component["purl"] = url.into();
        }
        // A lockfile alone does not say what a package is for.
        match self.needs.first() {
            Some(Need::Declared | Need::Command) => component["scope"] = "required".into(),
            Some(Need::Optional) => component["scope"] = "optional".into(),
            Some(Need::Development) => component["scope"] = "excluded".into(),
            _ => {}
        }
        if !self.hashes.is_empty() {
            let hashes = self
                .hashes
                .iter()
                .map(|(name, digest)| json!({ "alg": name, "content": digest }));
            component["hashes"] = hashes.collect();
        }
        component
    }
}
