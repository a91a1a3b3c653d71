//! What a signer says, and its form as an in-toto statement.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lock::{Approval, Pin};
use crate::model::Kind;

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const REVIEW_TYPE: &str = "urn:skillgate:review:v1";
const WITHDRAWAL_TYPE: &str = "urn:skillgate:withdrawal:v1";
const ALGORITHM: &str = "sha256";

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Review(Review),
    Withdrawal(Withdrawal),
}

/// A field that this release does not know could narrow the approval, so it is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// For people. A review is of content, under whatever name.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub digest: String,
    /// The version that it was compared with. Absent for a first version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub approved: Vec<Approval>,
    pub withheld: Vec<Approval>,
    /// The secret files that the signer did not grant, even if they let the finding through.
    pub ungranted: Vec<Approval>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withdrawal {
    #[serde(skip)]
    pub digest: String,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct InToto {
    #[serde(rename = "_type")]
    kind: String,
    subject: [Subject; 1],
    predicate_type: String,
    predicate: Value,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    name: String,
    digest: BTreeMap<String, String>,
}

pub(super) fn is_digest(text: &str) -> bool {
    text.len() == 64
        && text
            .bytes()
            .all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
}

impl Review {
    /// What `pin` records of the answers to its version.
    pub fn of(name: &str, pin: &Pin) -> Self {
        let mut earlier = pin.history.iter().rev().map(|it| &it.sha256);
        Review {
            name: name.into(),
            digest: pin.sha256.clone(),
            from: earlier.find(|it| **it != pin.sha256).cloned(),
            approved: pin.approvals.clone(),
            withheld: pin.withheld.clone(),
            ungranted: pin.ungranted.clone(),
            reason: pin.reason.clone(),
        }
    }

    /// Whether it says yes to `item`, which came up in a comparison with the version `from`.
    ///
    /// A doubt or a finding in text stands for the lines that changed, and those are others from another version.
    pub fn approves(&self, item: &Approval, from: Option<&str>) -> bool {
        let is_of_content = item
            .effect()
            .is_some_and(|it| !matches!(it.kind, Kind::TextDirective | Kind::TextHidden));
        let is_named = |it: &Approval| it.id == item.id && it.what == item.what;
        (is_of_content || self.from.as_deref() == from) && self.approved.iter().any(is_named)
    }

    /// What is withheld keeps its id from the version in which it first was.
    pub fn withholds(&self, item: &Approval) -> bool {
        self.withheld.iter().any(|it| it.what == item.what)
    }

    pub fn leaves_ungranted(&self, item: &Approval) -> bool {
        self.ungranted.iter().any(|it| it.what == item.what)
    }
}

impl Statement {
    pub fn digest(&self) -> &str {
        match self {
            Statement::Review(review) => &review.digest,
            Statement::Withdrawal(withdrawal) => &withdrawal.digest,
        }
    }

    pub fn to_json(&self) -> Result<String> {
        let (name, predicate_type, predicate) = match self {
            Statement::Review(it) => (it.name.as_str(), REVIEW_TYPE, serde_json::to_value(it)?),
            Statement::Withdrawal(it) => ("", WITHDRAWAL_TYPE, serde_json::to_value(it)?),
        };
        let document = InToto {
            kind: STATEMENT_TYPE.into(),
            subject: [Subject {
                name: name.into(),
                digest: [(ALGORITHM.into(), self.digest().into())].into(),
            }],
            predicate_type: predicate_type.into(),
            predicate,
        };
        Ok(serde_json::to_string_pretty(&document)? + "\n")
    }

    pub fn parse(text: &str) -> Result<Self> {
        let document: InToto = serde_json::from_str(text)?;
        ensure!(
            document.kind == STATEMENT_TYPE,
            "its _type is not {STATEMENT_TYPE}"
        );
        let [Subject { name, mut digest }] = document.subject;
        let digest = digest.remove(ALGORITHM).filter(|it| is_digest(it));
        let digest = digest.context("its subject has no sha256 of 64 hex digits")?;
        match document.predicate_type.as_str() {
            REVIEW_TYPE => {
                let review: Review = serde_json::from_value(document.predicate)?;
                ensure!(
                    review.from.as_deref().is_none_or(is_digest),
                    "its `from` is no digest"
                );
                Ok(Statement::Review(Review {
                    name,
                    digest,
                    ..review
                }))
            }
            WITHDRAWAL_TYPE => Ok(Statement::Withdrawal(Withdrawal {
                digest,
                ..serde_json::from_value(document.predicate)?
            })),
            other => bail!("this release does not know the predicateType {other}"),
        }
    }
}
