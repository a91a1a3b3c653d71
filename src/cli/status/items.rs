//! Turns what `verify` finds installed into the overview's items.

use super::problems::Problems;
use crate::cli::list::Row;
use crate::cli::lock_flag::LockFlag;
use crate::cli::mcp::status::of_servers;
use crate::cli::pins::summary::{Summary, describe_source};
use crate::cli::verify::{Entry, Inspection};
use crate::lock::file::LockPath;
use crate::lock::{Lockfile, Pin};
use crate::model::Kind;
use crate::model::text::command_line;
use crate::overview::{Form, Item, Standing};
use crate::parallel;
use crate::signed::Ledger;

pub fn of(
    flag: &LockFlag,
    lock: &LockPath,
    lockfile: &Lockfile,
    ledger: &Ledger,
    problems: &mut Problems,
) -> Vec<Item> {
    let inspection = Inspection {
        lock,
        lockfile,
        summarises: true,
    };
    let mut found =
        problems.unless_read("which skills are installed", inspection.of_all(flag.user));
    for entry in &mut found {
        entry.hold_to(ledger, lockfile.skills.get(&entry.name));
    }
    let (verified, unpinned): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| {
        it.status.standing() != Standing::Unpinned && lockfile.skills.contains_key(&it.name)
    });

    let (pins, threads) = (
        Vec::from_iter(&lockfile.skills),
        skillgate_runner::usable_cpus().len(),
    );
    let mut items = parallel::map(&pins, threads, |&(name, pin)| {
        of_pin(lock, ledger, name, pin, &verified)
    });
    items.extend(unpinned.into_iter().map(|it| Item {
        name: it.name,
        form: if it.is_plugin {
            Form::Plugin
        } else {
            Form::Skill
        },
        status: it.status.standing(),
        reason: it.reason,
        path: it.path,
        ..Item::default()
    }));
    let servers = of_servers(lock, lockfile, ledger, None);
    for (server, (name, pin)) in servers.into_iter().zip(&lockfile.servers) {
        let tools = pin.offer.tools.keys();
        let tools = tools.map(|tool| format!("{}:{tool}", Kind::McpTool.name()));
        items.push(Item {
            name: name.clone(),
            form: Form::Server,
            status: server.status,
            reason: server.reason,
            source: Some(command_line(&pin.command)),
            accepted_at: Some(pin.accepted_at.clone()),
            reach: pin.reach().into_iter().chain(tools).collect(),
            ..Item::default()
        });
    }
    for item in &mut items {
        let verify = ["skillgate", "verify", "--name", &item.name].map(String::from);
        item.command = command_line(&[verify.to_vec(), flag.words()].concat());
    }
    items
}

fn of_pin(lock: &LockPath, ledger: &Ledger, name: &str, pin: &Pin, verified: &[Entry]) -> Item {
    // An agent may keep several copies of a plugin, and the worst one counts.
    let copies = || verified.iter().filter(|it| it.name == name);
    let (status, reason, Summary { version, reach }) =
        match copies().min_by_key(|it| it.status.standing()) {
            Some(worst) => {
                let summary = copies().find_map(|it| it.summary.clone());
                let summary = summary.unwrap_or_else(|| Summary::from_kept_copy(name, pin));
                (worst.status.standing(), worst.reason.clone(), summary)
            }
            // One folder that cannot be read stops the inspection, and must not hide the other pins.
            None => {
                let Row {
                    status,
                    reason,
                    version,
                    reach,
                    ..
                } = Row::new(lock, ledger, name, pin);
                (status, reason, Summary { version, reach })
            }
        };
    Item {
        name: name.into(),
        form: pin.plugin.as_ref().map_or(Form::Skill, |_| Form::Plugin),
        status,
        reason,
        version: Some(version),
        source: pin.source.as_ref().map(describe_source),
        path: pin.path.clone(),
        accepted_at: Some(pin.accepted_at.clone()),
        paused: pin.paused,
        reach,
        withheld: pin.withheld.iter().map(|it| it.what.clone()).collect(),
        ..Item::default()
    }
}
