//! Judges what a change does to the pins of MCP servers. No server is started, so an offer is taken as recorded.

use super::books::Book;
use super::outline::{Answered, Gate, Key, Notice, Objection, Question, Reply, Word};
use crate::lock::servers::ServerPin;
use crate::served;

pub fn check(book: &Book, gate: &mut Gate) {
    let subject = |name: &str| format!("{}server {name}", book.prefix);
    for name in book.before.servers.keys() {
        if !book.now.servers.contains_key(name) {
            gate.note(&subject(name), Notice::Removed);
        }
    }
    for (name, pin) in &book.now.servers {
        let (subject, before) = (subject(name), book.before.servers.get(name));
        book.signatures.check_withdrawn(&subject, &pin.sha256, gate);
        check_code(book, &subject, pin, before, gate);
        if before != Some(pin) {
            check_move(book, &subject, pin, before, gate);
        }
    }
}

fn check_code(
    book: &Book,
    subject: &str,
    pin: &ServerPin,
    before: Option<&ServerPin>,
    gate: &mut Gate,
) {
    let code = match served::code_of(&book.lock, pin) {
        Ok(code) => code,
        // What is installed is seldom in a checkout, and `mcp run` checks it where it is.
        Err(error) => {
            let cause = format!("{error:#}");
            return gate.note(subject, Notice::CodeUnchecked { cause });
        }
    };
    let files = served::code_differences(pin, &code);
    if !files.is_empty() {
        return gate.object(subject, Objection::ServerDrift { files });
    }
    let mut gained = pin.surface.clone();
    gained.retain(|it| before.is_none_or(|before| !before.surface.contains(it)));
    // Packages are not fetched here, so their reach is only listed.
    if !gained.is_empty() && pin.dependencies.is_empty() {
        let read = code.surface();
        gained.retain(|it| !read.contains(it));
        gate.dispute(subject, Key::Surface, gained);
    }
}

fn check_move(
    book: &Book,
    subject: &str,
    pin: &ServerPin,
    before: Option<&ServerPin>,
    gate: &mut Gate,
) {
    let changes = pin.changes_from(before.unwrap_or(&ServerPin::default()));
    let news = changes.into_iter().filter(|it| it.needs_approval());
    let reach = Vec::from_iter(news.map(|it| it.what));
    gate.dispute(subject, Key::Unknown, pin.other.keys().cloned().collect());
    if pin.sha256 != pin.digest() {
        return gate.object(subject, Objection::ServerEdited);
    }
    let to = pin.sha256.clone();
    match before.map(|it| it.sha256.clone()) {
        None => gate.note(
            subject,
            Notice::Pinned {
                digest: to,
                source: None,
            },
        ),
        Some(from) if from != to => gate.note(
            subject,
            Notice::Moved {
                from,
                to,
                is_back: false,
            },
        ),
        Some(_) => {}
    }
    if reach.is_empty() {
        return;
    }
    let signers = book.signatures.signers_of(subject, &pin.sha256, gate);
    if signers.is_empty() && book.signatures.are_required() {
        return gate.miss_signature(subject, reach);
    }
    gate.answered.push(Answered {
        skill: subject.into(),
        question: Question::Grant { reach },
        word: Word {
            answer: Reply::Approved,
            signers,
            reason: pin.reason.clone(),
        },
    });
}
