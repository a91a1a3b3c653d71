//! Joins what `list` says of each pin with what `verify` finds installed.

use super::problems::Problems;
use crate::cli::mcp::status::of_servers;
use crate::cli::pins::LockFlag;
use crate::cli::{list, verify};
use crate::lock::Lockfile;
use crate::lock::file::LockPath;
use crate::model::Kind;
use crate::model::text::command_line;
use crate::overview::{Form, Item, Standing};
use crate::signed::Ledger;

pub fn of(
    flag: &LockFlag,
    lock: &LockPath,
    lockfile: &Lockfile,
    ledger: &Ledger,
    problems: &mut Problems,
) -> Vec<Item> {
    let found = verify::everything(lockfile, lock, flag.user, ledger);
    let found = problems.unless_read("which skills are installed", found);
    let (verified, unpinned): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| {
        Standing::named(it.status) != Standing::Unpinned && lockfile.skills.contains_key(&it.name)
    });
    let mut items = Vec::new();
    for (row, pin) in list::rows(lock, lockfile, ledger)
        .iter()
        .zip(lockfile.skills.values())
    {
        // An agent may keep several copies of a plugin, and the worst one counts.
        let copies = verified.iter().filter(|it| it.name == row.name);
        let worst = copies.min_by_key(|it| Standing::named(it.status));
        let (status, reason) =
            worst.map_or((row.status, &row.reason), |it| (it.status, &it.reason));
        items.push(Item {
            name: row.name.into(),
            form: pin.plugin.as_ref().map_or(Form::Skill, |_| Form::Plugin),
            status: Standing::named(status),
            reason: reason.clone(),
            version: Some(row.version.clone()),
            source: pin.source.as_ref().map(|_| row.source_text()),
            path: pin.path.clone(),
            accepted_at: Some(pin.accepted_at.clone()),
            paused: pin.paused,
            reach: row.reach.clone(),
            withheld: row.withheld.iter().map(ToString::to_string).collect(),
            ..Item::default()
        });
    }
    items.extend(unpinned.into_iter().map(|it| Item {
        name: it.name,
        form: if it.is_plugin {
            Form::Plugin
        } else {
            Form::Skill
        },
        status: Standing::named(it.status),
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
            status: Standing::named(server.status),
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
