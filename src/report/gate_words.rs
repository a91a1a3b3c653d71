//! Puts the gate's findings into sentences. Nothing is escaped here.

use crate::gate::outline::{Answered, Key, Notice, Objection, Question, Reply};
use crate::model::text::{enumerate, excerpt};
use crate::skill::Origin;

const MAX_ITEMS: usize = 4;

fn some(items: &[String]) -> String {
    enumerate(items.iter().map(|it| excerpt(it, 80)), MAX_ITEMS)
}

fn place(origin: &Origin) -> String {
    format!(
        "{}#{}:{}",
        origin.without_credentials().location,
        origin.revision(),
        origin.place()
    )
}

fn place_or_none(origin: &Option<Origin>) -> String {
    origin.as_ref().map_or("no source".into(), place)
}

/// Who answered, what was asked, and why. They are escaped one by one, so that none can crowd another out.
pub fn answered(Answered { question, word, .. }: &Answered) -> Vec<String> {
    let by = match &word.signers[..] {
        [] => "in the lockfile, unsigned".into(),
        signers => format!("by {}", enumerate(signers, MAX_ITEMS)),
    };
    let who = match word.answer {
        Reply::Approved => format!("Approved {by}:"),
        Reply::Withheld => format!("Withheld {by}:"),
        Reply::Restored => "Accepted before on the base:".into(),
    };
    let what = match question {
        Question::Decision {
            title, severity, ..
        } => format!("{title} ({severity})."),
        Question::Doubt { doubts } => format!("too little evidence. {}", doubts.join(" ")),
        Question::Grant { reach } => format!("grants {}.", some(reach)),
    };
    let why = word
        .reason
        .iter()
        .map(|it| format!("Reason: “{}”", excerpt(it, 200)));
    [who, what].into_iter().chain(why).collect()
}

/// What is wrong, and what to do about it.
pub fn objection(objection: &Objection) -> Vec<String> {
    const AGAIN: &str = "Restore the base's pin and files, and move the pin with `skillgate update` or `skillgate accept`";
    let (what, remedy) = match objection {
        Objection::Drift { files } if files.is_empty() => (
            "Its files are not the pinned ones".into(),
            "Run `skillgate accept`, or `skillgate sync --force`".into(),
        ),
        Objection::Drift { files } => (
            format!("Its files are not the pinned ones: {}", some(files)),
            "Run `skillgate accept`, or `skillgate sync --force`".into(),
        ),
        Objection::Missing { path } => (
            format!("It is pinned, and {path} is gone"),
            "Run `skillgate sync` or `skillgate remove`, or have git ignore the folder".into(),
        ),
        Objection::UpdateHeld { digest } => (
            format!("Its update to {digest:.12} is held, and the pin has not moved"),
            "Answer it with the `skillgate update` in the commit's message, or take `offered` out of the pin".into(),
        ),
        Objection::ServerDrift { files } => (
            format!("Its code is not the pinned one: {}", some(files)),
            "Review it with `skillgate mcp pin`".into(),
        ),
        Objection::ServerEdited => (
            "Its pin was edited by hand".into(),
            "Restore the base's pin, and move it with `skillgate mcp pin`".into(),
        ),
        Objection::Unpinned => (
            "An agent loads it, and this change leaves it without a pin".into(),
            "Pin it, remove it, or list it under `[guard] exempt` in the base's policy".into(),
        ),
        Objection::Alias { link } => (
format!("The link {link} has agents load it under another name"),
"Remove the link, or give it the skill's name".into(),
),
Objection::LockfileDeleted => (
            "The lockfile is deleted, and its pins with it".into(),
            "Restore it, and drop single pins with `skillgate remove`".into(),
        ),
        Objection::Unanswered { reach } => (
            format!("The pin has no approval for {}", some(reach)),
            format!("{AGAIN}; give --static there only if this gate has it"),
        ),
        Objection::Unsigned { reach } => (
            format!("No signer of the base has approved {}", some(reach)),
            "Have one of them review it with --sign KEY".into(),
        ),
        Objection::Contested { signers, reach } => (
format!("{} withheld {}, and the pin does not", some(signers), some(reach)),
"Withhold it too with --withhold ID, or have whoever withheld it approve it with --sign KEY".into(),
),
Objection::Unfounded { key, entries } => (
            format!("{} {}", unfounded(*key), some(entries)),
            match key {
                Key::Surface => format!(
                    "{AGAIN}. If only a run shows this, the gate needs the same runtimes and no --static"
                ),
                Key::Unknown => {
                    "Remove it, or give the gate the release of skillgate that wrote it".into()
                }
                _ => AGAIN.into(),
            },
        ),
        Objection::Redirected { from, to } => (
            format!(
                "Updates would come from {} instead of {}, and no signature covers a source",
                place(to),
                place_or_none(from)
            ),
            "List it under `[sources] allow` in the base's policy first".into(),
        ),
        Objection::NotAtSource {
            source,
            cause: None,
        } => (
            format!(
                "{} does not have the version that the pin names",
                place(source)
            ),
            AGAIN.into(),
        ),
        Objection::NotAtSource {
            source,
            cause: Some(cause),
        } => (
            format!(
                "Its changed source {} could not be checked: {cause}",
                place(source)
            ),
            "Correct the source, or let this job read it".into(),
        ),
        Objection::SourceNotAllowed { source } => (
            format!(
                "The base's policy does not allow the source {}",
                place(source)
            ),
            "Remove the skill, or add the source to `[sources] allow` in a change of its own"
                .into(),
        ),
        Objection::Revoked { signer, reason } => (
            format!(
                "{signer} has revoked this content: “{}”",
                excerpt(reason, 200)
            ),
            "Update it, roll it back or remove it".into(),
        ),
        Objection::WithdrawalUnchecked { cause } => (
            format!("A withdrawal of this content cannot be checked: {cause}"),
            "Repair it, or leave this version".into(),
        ),
        Objection::WithdrawalDeleted => (
            "This change deletes or alters a withdrawal".into(),
            "Restore the file".into(),
        ),
        Objection::Unavailable { digest, cause } => (
            format!("The version {digest:.12} could not be reviewed: {cause}"),
            "Commit the skill's folder, or let this job read its source".into(),
        ),
        Objection::SealUnchecked { signer } => (
            format!(
                "The pin says that {signer} sealed the new version, which could not be checked"
            ),
            "Give this job the package and --trust-store".into(),
        ),
    };
    vec![what + ".", remedy + "."]
}

fn unfounded(key: Key) -> &'static str {
    match key {
        Key::Sha256 => "No command moved the pin, and its `sha256` is now",
        Key::Files => "The pin's `files` are wrong about",
        Key::Surface => "The pin's `surface` grants what the review does not bear out:",
        Key::Withheld => "Nobody approved what is gone from the pin's `withheld`:",
        Key::Ungranted => "The review does not bear out the pin's `ungranted`:",
        Key::Dependencies => {
            "Resolving the skill's packages does not bear out the pin's `dependencies`:"
        }
        Key::Unfetched => {
            "It takes `ci --deps`, or `deps = true` in the base's policy, to check the pin's `dependencies`:"
        }
        Key::Path => "Nothing bears out the pin's new `path`:",
        Key::Links => "These `links` are no agent's links to this skill:",
        Key::Plugin => "No command moved the pin, and its `plugin` has changed:",
        Key::Source => "No command changed the pin's `source`, and it differs in",
        Key::History => {
            "No command moved the pin, and there are other `approvals` or another `history` for"
        }
        Key::SchemaVersion => {
            "An older release would grant what is withheld, since `schemaVersion` is"
        }
        Key::Unknown => "The pin has a key that this release cannot check:",
    }
}

pub fn notice(notice: &Notice) -> Vec<String> {
    vec![match notice {
        Notice::RulesChanged { added, removed } => {
            let parts = [("Adds", added), ("Removes", removed)].into_iter();
            let parts = parts.filter(|(_, lines)| !lines.is_empty());
            let start = "Changes the rules for later changes; this one was judged by the base's.".to_owned();
            let lines = parts.map(|(verb, lines)| format!("{verb} {}.", some(lines)));
            return [start].into_iter().chain(lines).collect();
        }
        Notice::Pinned { digest, source } => format!("New pin at {digest:.12}, from {}.", place_or_none(source)),
        Notice::Moved { from, to, is_back } => {
            let back = if *is_back { " back" } else { "" };
            format!("This change moves a pin{back} from {from:.12} to {to:.12}.")
        }
        Notice::Removed => "Its pin is removed.".into(),
        Notice::SourceChanged { from, to } => {
            format!("Updates now come from {}, instead of {}.", place_or_none(to), place_or_none(from))
        }
        Notice::SourceUnchecked { cause } => format!("Its source was not checked: {cause}"),
        Notice::CodeUnchecked { cause } => format!("Its code was not checked: {cause}"),
        Notice::Placed { path: Some(path) } => format!("It now lies in {path}."),
        Notice::Placed { path: None } => "Its pin now names no folder.".into(),
        Notice::Linked { links } => format!("Agents also load it from {}.", some(links)),
        Notice::Paused { paused: true } => "Its updates are paused.".into(),
        Notice::Paused { paused: false } => "Its updates are resumed.".into(),
        Notice::PassesOver { digests } => {
            let digests = digests.iter().map(|it| format!("{it:.12}"));
            format!("Updates pass over {}.", enumerate(digests, MAX_ITEMS))
        }
        Notice::Unseen { reach } => format!("Its pin grants slight reach that this review did not see: {}.", some(reach)),
        Notice::StillUnpinned => "It has no pin, so nothing can approve a change of it.".into(),
        Notice::ReviewIgnored { cause } => format!("Not counted: {cause}"),
        Notice::NoSharedCommit => {
            "This clone shows no commit that the change shares with the base, so the base's later changes count as its own.".into()
        }
    }]
}
