//! What the gate found, as `gate.json` holds it. The report layer puts it into words.

use serde::Serialize;

use crate::model::{Severity, Status};
use crate::skill::Origin;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    /// How the base was named.
    pub base: String,
    /// The commit whose files the change is compared with.
    pub base_commit: String,
    /// The commit whose policy and signers hold.
    pub rules_commit: String,
    /// What the change lets in, and on whose word.
    pub answered: Vec<Answered>,
    pub objections: Vec<About<Objection>>,
    /// What holds nothing, and the person who merges should know.
    pub notices: Vec<About<Notice>>,
}

#[derive(Debug, Serialize)]
pub struct About<T> {
    /// A pin, a folder or a file.
    pub subject: String,
    #[serde(flatten)]
    pub what: T,
}

/// A decision that a person has made.
#[derive(Debug, Serialize)]
pub struct Answered {
    pub skill: String,
    pub question: Question,
    #[serde(flatten)]
    pub word: Word,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Question {
    Decision {
        title: String,
        severity: Severity,
        findings: Vec<String>,
    },
    Doubt {
        doubts: Vec<String>,
    },
    /// Reach that the pin grants by name, and that is no finding of this review.
    Grant {
        reach: Vec<String>,
    },
}

/// An answer, and who gave it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Word {
    pub answer: Reply,
    /// Empty if only the lockfile records it.
    pub signers: Vec<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Approved,
    Withheld,
    /// The base has pinned this very content before.
    Restored,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Objection {
    /// The folder is not what its pin says.
    Drift {
        files: Vec<String>,
    },
    Missing {
        path: String,
    },
    /// The pin notes an update, and has not moved to it.
    UpdateHeld {
        digest: String,
    },
    /// An MCP server's code is not what its pin says.
    ServerDrift {
        files: Vec<String>,
    },
    /// An MCP server's pin does not have the digest that it states.
    ServerEdited,
    Unpinned,
    /// A link has agents load the skill under another name, so that it could pass for another.
    Alias {
        link: String,
    },
    LockfileDeleted,
    /// The pin moved over findings that nothing answers.
    Unanswered {
        reach: Vec<String>,
    },
    /// The lockfile answers these, and no signer of the base does.
    Unsigned {
        reach: Vec<String>,
    },
    /// These signers have withheld reach that the change lets in.
    Contested {
        signers: Vec<String>,
        reach: Vec<String>,
    },
    /// A key of the pin says what the review does not bear out.
    Unfounded {
        key: Key,
        entries: Vec<String>,
    },
    /// Updates would come from another repository, which no signature speaks of.
    Redirected {
        from: Option<Origin>,
        to: Origin,
    },
    /// The source does not have the content that the pin says came from it.
    NotAtSource {
        source: Origin,
        cause: Option<String>,
    },
    SourceNotAllowed {
        source: Origin,
    },
    Revoked {
        signer: String,
        reason: String,
    },
    /// A withdrawal names the content, and may well be a true one.
    WithdrawalUnchecked {
        cause: String,
    },
    /// The change takes a withdrawal out of the repository.
    WithdrawalDeleted,
    /// A version that the review needs is not to be had.
    Unavailable {
        digest: String,
        cause: String,
    },
    SealUnchecked {
        signer: String,
    },
}

/// A key of a pin, or of the lockfile.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Key {
    Sha256,
    Files,
    Surface,
    Withheld,
    Ungranted,
    Path,
    Links,
    Plugin,
    Source,
    History,
    Dependencies,
    /// `dependencies`, where the gate was not asked to fetch packages.
    Unfetched,
    SchemaVersion,
    Unknown,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Notice {
    /// A file that says what the gate lets through. The base's version of it was used.
    RulesChanged {
        added: Vec<String>,
        removed: Vec<String>,
    },
    Pinned {
        digest: String,
        source: Option<Origin>,
    },
    Moved {
        from: String,
        to: String,
        is_back: bool,
    },
    Removed,
    SourceChanged {
        from: Option<Origin>,
        to: Option<Origin>,
    },
    SourceUnchecked {
        cause: String,
    },
    /// An MCP server's code is not in the checkout.
    CodeUnchecked {
        cause: String,
    },
    Placed {
        path: Option<String>,
    },
    Linked {
        links: Vec<String>,
    },
    Paused {
        paused: bool,
    },
    PassesOver {
        digests: Vec<String>,
    },
    /// Reach that a run elsewhere may have shown, and that is too slight to hold any update.
    Unseen {
        reach: Vec<String>,
    },
    /// It had no pin in the base either.
    StillUnpinned,
    /// A signed review or an import that could not be used.
    ReviewIgnored {
        cause: String,
    },
    NoSharedCommit,
}

impl Objection {
    pub fn status(&self) -> Status {
        match self {
            Objection::Unavailable { .. } | Objection::SealUnchecked { .. } => Status::Inconclusive,
            _ => Status::Hold,
        }
    }
}

impl Gate {
    /// What the objections come to. The reviews have their own say.
    pub fn status(&self) -> Status {
        let each = self.objections.iter().map(|it| it.what.status());
        each.max().unwrap_or_default()
    }

    pub fn object(&mut self, subject: &str, what: Objection) {
        let subject = subject.into();
        self.objections.push(About { subject, what });
    }

    pub fn note(&mut self, subject: &str, what: Notice) {
        let subject = subject.into();
        self.notices.push(About { subject, what });
    }

    /// Objects, unless there are no `entries`.
    pub fn dispute(&mut self, subject: &str, key: Key, entries: Vec<String>) {
        if !entries.is_empty() {
            self.object(subject, Objection::Unfounded { key, entries });
        }
    }

    /// Objects to those of `reach` that have not been objected to as unsigned yet.
    pub fn miss_signature(&mut self, subject: &str, mut reach: Vec<String>) {
        for earlier in self.objections.iter().filter(|it| it.subject == subject) {
            if let Objection::Unsigned { reach: known } = &earlier.what {
                reach.retain(|entry| !known.contains(entry));
            }
        }
        if !reach.is_empty() {
            self.object(subject, Objection::Unsigned { reach });
        }
    }

    pub fn absorb(&mut self, other: Gate) {
        self.answered.extend(other.answered);
        self.objections.extend(other.objections);
        self.notices.extend(other.notices);
    }
}

impl Question {
    /// What no rule has weighed counts as high.
    pub fn severity(&self) -> Severity {
        match self {
            Question::Decision { severity, .. } => *severity,
            Question::Doubt { .. } | Question::Grant { .. } => Severity::High,
        }
    }
}
