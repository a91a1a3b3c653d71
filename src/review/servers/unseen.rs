//! Says what was not seen of a server, and whether that is a doubt about this update.

use std::collections::BTreeSet;

use skillgate_catalogue::inputs::INPUTS;

use crate::exercise::Exercised;
use crate::exercise::server_files::own_paths;
use crate::exercise::servers::{Served, Shortfall};
use crate::exercise::subject::Subject;
use crate::model::matching::is_within;
use crate::model::{file_name, folder_of};

/// The doubts, and the warnings.
pub fn of(subject: &Subject, task: &Exercised, served: &Served) -> (Vec<String>, Vec<String>) {
    let (mut doubts, mut warnings) = (Vec::new(), Vec::new());
    let (name, new) = (&served.declared.name, &served.new);
    let named = own_paths(subject.new, &served.declared);
    // Its declaration is a finding, and names all that is known of a program which is not here.
    let is_absent = named.is_empty() && new.was_stood_in;
    let is_redeclared = !served
        .former
        .as_ref()
        .is_some_and(|it| it.starts_as(&served.declared));
    let may_differ = (is_redeclared || subject.has_other_packages()) && !is_absent
        || has_changed_code(subject, task, &named);
    for shortfall in &new.shortfalls {
        let is_known = served.old.shortfalls.iter().any(|it| it.is_like(shortfall));
        let is_unlisted = matches!(shortfall, Shortfall::Unlisted(_));
        let sentence = match is_unlisted && new.was_stood_in {
            true => format!(
                "The MCP server {name} did not start with stand-ins for its program or its packages, so its tools were not seen; --deps fetches packages."
            ),
            false => format!("The MCP server {name} {shortfall}."),
        };
        let worked_before = is_unlisted && !served.old.offers.is_empty();
        match !is_known && (may_differ || worked_before) {
            true => doubts.push(sentence),
            false => warnings.push(sentence),
        }
    }
    if served.former.is_some() && served.old.offers.is_empty() && !new.offers.is_empty() {
        warnings.push(format!(
            "The old version of the MCP server {name} did not say what it offers, so all of that counts as new."
        ));
    }
    (doubts, warnings)
}

/// Whether the update touches what the server is started from, imports or opened, or the packages beside that.
fn has_changed_code(subject: &Subject, task: &Exercised, named: &[String]) -> bool {
    let mut pending: Vec<&String> = named.iter().collect();
    pending.extend(
        task.old
            .all()
            .chain(task.new.all())
            .flat_map(|it| &it.used_files),
    );
    let mut used = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if used.insert(path) {
            pending.extend(subject.new_reading.uses.get(path).into_iter().flatten());
        }
    }
    let names_a_file = named.iter().any(|path| subject.new.content(path).is_some());
    let changes = subject.changes.0.iter();
    changes
        .filter(|(_, it)| it.can_matter() || !it.in_new)
        .any(|(path, change)| {
            let is_in_its_folder = !names_a_file
                && change.language.is_some()
                && named
                    .iter()
                    .any(|folder| folder.is_empty() || is_within(path, folder));
            let folder = folder_of(path);
            let names_its_packages = INPUTS.package_lists.has(file_name(path))
                && named
                    .iter()
                    .any(|it| folder.is_empty() || is_within(it, folder));
            used.contains(path) || is_in_its_folder || names_its_packages
        })
}
