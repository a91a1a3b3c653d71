//! Makes one finding of all the records that speak of one flaw.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::record::{Query, Record, is_id_of_malware};
use crate::model::inventory::Requirement;
use crate::model::text::enumerate;
use crate::model::{Basis, Effect, Evidence, Finding, Kind, Reason, Rule, Severity, Support};

/// One flaw of one package version, in all the records that are aliases of each other.
pub struct Advisory<'a> {
    query: &'a Query,
    records: Vec<&'a Record>,
    ids: BTreeSet<&'a String>,
}

impl<'a> Advisory<'a> {
    pub fn among(records: &'a [Arc<Record>], query: &'a Query) -> Vec<Self> {
        let mut all: Vec<Advisory> = Vec::new();
        for record in records {
            let (mut records, mut ids) = (vec![&**record], BTreeSet::from_iter(record.ids()));
            for same in all.extract_if(.., |it| record.ids().any(|id| it.ids.contains(id))) {
                records.extend(same.records);
                ids.extend(same.ids);
            }
            records.sort_by_key(|it| (!is_id_of_malware(&it.id), &it.id));
            all.push(Advisory {
                query,
                records,
                ids,
            });
        }
        all
    }

    pub fn severity(&self) -> Option<Severity> {
        self.records
            .iter()
            .filter_map(|it| it.severity(self.query))
            .max()
    }

    /// `known` are the ids of what affected this package in the old version.
    pub fn finding(
        &self,
        skill: &str,
        digest: &str,
        requirement: &Requirement,
        known: &BTreeSet<&String>,
    ) -> Finding {
        let Requirement {
            name,
            wanted,
            file,
            line,
            ..
        } = requirement;
        let effect = Effect::new(
            Kind::PkgAdvisory,
            format!("{name}@{wanted} {}", self.records[0].id),
        );
        let evidence = match file.as_str() {
            "" => Evidence::new(self.description()),
            _ => Evidence::at(file, *line, self.description()),
        };
        let support = Support {
            bases: [Basis::Source].into(),
            evidence: vec![evidence],
        };
        let mut finding = Finding::new(skill, digest, &effect, &support, Rule::Advisory);
        match self.severity() {
            _ if !self.ids.is_disjoint(known) => finding.make_note(Reason::KnownAdvisory),
            Some(grave) if grave >= Severity::High => {
                (finding.blocking, finding.severity) = (true, grave)
            }
            lesser => finding.make_note(Reason::LesserAdvisory(lesser)),
        }
        finding
    }

    fn description(&self) -> String {
        let records = || self.records.iter();
        let rating = match self.severity() {
            _ if records().any(|it| it.is_for_malware()) => "malware".into(),
            Some(severity) => format!("{severity} severity"),
            None => "not rated".into(),
        };
        let others = Vec::from_iter(self.ids.iter().filter(|id| ***id != self.records[0].id));
        let parts = [
            Some(rating),
            records()
                .find_map(|it| it.fix(self.query))
                .map(|fix| format!("fixed in {fix}")),
            (!others.is_empty()).then(|| format!("also {}", enumerate(others, 3))),
            records().find_map(|it| it.summary.clone()),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("; ")
    }
}
