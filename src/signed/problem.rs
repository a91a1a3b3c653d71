//! Why a statement or an import does not count.

use std::fmt;

use crate::model::text::excerpt;

const MAX_CAUSE: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The file or the import.
    pub place: String,
    pub flaw: Flaw,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    /// The file or its signature is missing, cut short or no statement.
    Damaged(String),
    Oversized,
    /// The signature is not one of these bytes, or was made for another use.
    Forged,
    /// It is a true statement, but not the one that its name promises.
    Replayed,
    /// The policy names no signers.
    NoSigners,
    /// The signature is good, and the key with this fingerprint is not among the signers.
    Stranger(String),
    /// The key is among the signers, for another time than now.
    Expired(String),
    RevokedKey(String),
    /// This signer has withdrawn the content.
    Withdrawn(String),
    /// Nothing is known of the signature, since something on this machine failed.
    Unchecked(String),
    /// An import could not be read.
    Unreachable(String),
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let place = excerpt(&self.place, MAX_CAUSE);
        write!(out, "{place} does not count: {}", self.flaw)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let short = |cause: &str| excerpt(cause, MAX_CAUSE);
        let why = match self {
            Flaw::Damaged(cause) => format!(
                "it is truncated or damaged ({}); restore it from version control, or have it signed again",
                short(cause)
            ),
            Flaw::Oversized => format!(
                "it is larger than {} MiB, which no statement is; remove it",
                super::files::MAX_BYTES >> 20
            ),
            Flaw::Forged => "its signature does not fit, so it was forged, altered or signed for another use; restore it from version control, or remove it".into(),
            Flaw::Replayed => "it is a statement about something else, replayed under this name; remove it".into(),
            Flaw::NoSigners => "the policy trusts no key; set `signers` under [review]".into(),
            Flaw::Stranger(key) => format!(
                "its key {key} is not among the signers; have one of them sign it, or add the key"
            ),
            Flaw::Expired(key) => format!(
                "its key {key} has expired or is not valid yet; have it signed with a current key"
            ),
            Flaw::RevokedKey(key) => format!("its key {key} is revoked; have it signed with another key"),
            Flaw::Withdrawn(signer) => format!("{} has withdrawn this content; take another version", short(signer)),
            Flaw::Unchecked(cause) => format!("its signature could not be checked: {}", short(cause)),
            Flaw::Unreachable(cause) => format!("this import cannot be reached: {}", short(cause)),
        };
        out.write_str(&why)
    }
}
