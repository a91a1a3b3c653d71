//! Looks up the packages of two versions, and says what was found and what could not be checked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};

use super::advisory::Advisory;
use super::api::Api;
use super::dump::Dump;
use super::record::{Query, Record, ecosystem_of};
use crate::model::inventory::{Inventory, Requirement};
use crate::model::text::{count, enumerate};
use crate::model::{Finding, Severity};
use crate::skill::without_credentials;

/// What `--advisories` names. It is opened when it is first asked, and a failure is a doubt.
pub struct Feed {
    source: String,
    opened: OnceLock<Result<Records>>,
}

enum Records {
    Dump(Dump),
    Api(Api),
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub doubts: Vec<String>,
    pub warnings: Vec<String>,
    /// What was looked up, if the feed answered.
    pub ground: Option<String>,
}

type Matches<'a> = BTreeMap<&'a Query, Vec<Arc<Record>>>;

impl Feed {
    pub fn new(source: &str) -> Self {
        Feed {
            source: source.into(),
            opened: OnceLock::new(),
        }
    }

    fn records(&self) -> Result<&Records> {
        let opened = self
            .opened
            .get_or_init(|| match self.source.contains("://") {
                true => Api::new(&self.source).map(Records::Api),
                false => Dump::load(Path::new(&self.source)).map(Records::Dump),
            });
        opened.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn look_up<'a>(&self, queries: BTreeSet<&'a Query>) -> Result<Matches<'a>> {
        let queries = Vec::from_iter(queries);
        let mut found = match self.records()? {
            Records::Dump(dump) => queries.iter().map(|it| dump.affecting(it)).collect(),
            Records::Api(api) => api.affecting(&queries)?,
        };
        found
            .iter_mut()
            .for_each(|records| records.retain(|it| !it.is_withdrawn()));
        Ok(queries.into_iter().zip(found).collect())
    }

    /// `digest` is that of the new version. With an empty `old`, every advisory is new.
    pub fn judge(&self, skill: &str, digest: &str, old: &Inventory, new: &Inventory) -> Outcome {
        let (before, after) = (queries(old), queries(new));
        let (shown, mut outcome) = (without_credentials(&self.source), Outcome::default());
        let matches = match self.look_up(before.keys().chain(after.keys()).collect()) {
            Ok(matches) => matches,
            Err(error) => {
                let doubt = format!("The advisories in {shown} could not be read: {error:#}.");
                outcome.doubts.push(doubt);
                return outcome;
            }
        };
        for (query, requirement) in &after {
            let earlier = before
                .keys()
                .filter(|it| (it.registry, &it.name) == (query.registry, &query.name));
            let known: BTreeSet<_> = earlier
                .flat_map(|it| &matches[it])
                .flat_map(|it| it.ids())
                .collect();
            for advisory in Advisory::among(&matches[query], query) {
                let finding = advisory.finding(skill, digest, requirement, &known);
                if !finding.blocking && advisory.severity() >= Some(Severity::High) {
                    let target = &finding.target;
                    outcome.warnings.push(format!(
                        "{target} is a grave advisory, which the old version had too."
                    ));
                }
                outcome.findings.push(finding);
            }
        }
        outcome.note_what_was_missed(old, new, &after);
        if let Ok(Records::Dump(dump)) = self.records() {
            outcome.note_limits_of(dump, &shown, &after);
        }
        let exact = after.keys().filter(|it| it.version.is_some()).count();
        outcome.ground = Some(format!(
            "The advisories in {shown} were searched for {}.",
            count(exact, "package version")
        ));
        outcome
    }
}

impl Outcome {
    fn note_what_was_missed(
        &mut self,
        old: &Inventory,
        new: &Inventory,
        asked: &BTreeMap<Query, &Requirement>,
    ) {
        for (file, cause) in &new.unlisted {
            let sentence = format!(
                "The packages in {file} could not be listed, so they were not looked up: {cause}."
            );
            match old.unlisted.get(file) == Some(cause) {
                true => self.warnings.push(sentence),
                false => self.doubts.push(sentence),
            }
        }
        let (exact, loose): (Vec<_>, Vec<_>) = asked.keys().partition(|it| it.version.is_some());
        let is_resolved = |it: &Query| {
            exact
                .iter()
                .any(|own| (own.registry, &own.name) == (it.registry, &it.name))
        };
        let loose = Vec::from_iter(
            loose
                .into_iter()
                .filter(|it| !is_resolved(it))
                .map(|it| &it.name),
        );
        if !loose.is_empty() {
            self.warnings.push(format!(
                "With no exact version, {} could be checked only for malware in every version; name one, or use --deps.",
                enumerate(loose, 5)
            ));
        }
    }

    fn note_limits_of(&mut self, dump: &Dump, shown: &str, asked: &BTreeMap<Query, &Requirement>) {
        if !dump.damaged.is_empty() {
            let (number, first) = (
                count(dump.damaged.len(), "file"),
                enumerate(&dump.damaged, 2),
            );
            self.doubts.push(format!(
                "Of the advisories in {shown}, {number} could not be read: {first}."
            ));
        }
        let registries = BTreeSet::from_iter(asked.keys().map(|it| it.registry));
        for lacking in registries
            .into_iter()
            .filter(|it| !dump.covers(*it))
            .map(ecosystem_of)
        {
            self.doubts.push(format!(
                "The advisories in {shown} have no record for {lacking}, whose packages are used; add that ecosystem's records."
            ));
        }
    }
}

/// Each with the first place that asks for it. A manifest comes before a lockfile.
fn queries(inventory: &Inventory) -> BTreeMap<Query, &Requirement> {
    let mut queries = BTreeMap::new();
    for requirement in inventory.effective().filter(|it| !it.wanted.is_elsewhere()) {
        let query = Query {
            registry: requirement.registry,
            name: requirement.name.clone(),
            version: requirement.wanted.exact().map(String::from),
        };
        queries.entry(query).or_insert(requirement);
    }
    queries
}
