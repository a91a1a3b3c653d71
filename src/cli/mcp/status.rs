//! Pinned servers as `verify` and `list` show them. None is started, so only its code is checked.

use serde::Serialize;

use crate::cli::console_io::status_label;
use crate::cli::withdrawn::heed;
use crate::lock::Lockfile;
use crate::lock::file::LockPath;
use crate::lock::servers::ServerPin;
use crate::model::text::{command_line, count, enumerate, printable};
use crate::overview::Standing;
use crate::served;
use crate::signed::Ledger;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus<'a> {
    #[serde(skip)]
    lock: &'a LockPath,
    name: &'a str,
    pub status: Standing,
    sha256: &'a str,
    accepted_at: &'a str,
    command: &'a [String],
    tools: Vec<&'a String>,
    reach: Vec<String>,
    /// The files and packages that are not the pinned ones.
    differences: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// `command` is as a lockfile has it.
pub fn pin_command(lock: &LockPath, name: &str, flags: &[String], command: &[String]) -> String {
    let start = ["skillgate", "mcp", "pin", name].map(String::from);
    command_line(
        &[
            &start,
            flags,
            &["--".into()],
            &served::as_typed(lock, command),
        ]
        .concat(),
    )
}

/// Of all servers, or of the `only` one.
pub fn of_servers<'a>(
    lock: &'a LockPath,
    lockfile: &'a Lockfile,
    ledger: &Ledger,
    only: Option<&str>,
) -> Vec<ServerStatus<'a>> {
    let servers = lockfile.servers.iter();
    let chosen = servers.filter(|(name, _)| only.is_none_or(|only| only == *name));
    chosen
        .map(|(name, pin)| ServerStatus::new(lock, ledger, name, pin))
        .collect()
}

impl<'a> ServerStatus<'a> {
    fn new(lock: &'a LockPath, ledger: &Ledger, name: &'a str, pin: &'a ServerPin) -> Self {
        let code = served::code_of(lock, pin);
        let differences = code
            .as_ref()
            .map(|code| served::code_differences(pin, code));
        let differences = differences.unwrap_or_default();
        let barred = heed(ledger.admit_server(name, &pin.sha256)).err();
        let (status, reason) = match (barred, code) {
            (Some(barred), _) => (Standing::Revoked, Some(barred.explanation)),
            _ if pin.sha256 != pin.digest() => (Standing::Drift, Some("its pin was edited".into())),
            (_, Err(error)) => (Standing::Missing, Some(format!("{error:#}"))),
            _ if differences.is_empty() => (Standing::Match, None),
            _ => (
                Standing::Drift,
                Some(format!("changed: {}", enumerate(&differences, 5))),
            ),
        };
        ServerStatus {
            lock,
            name,
            status,
            sha256: &pin.sha256,
            accepted_at: &pin.accepted_at,
            command: &pin.command,
            tools: pin.offer.tools.keys().collect(),
            reach: pin.reach(),
            differences,
            reason,
        }
    }

    /// `flags` name the lockfile.
    pub fn text(&self, width: usize, flags: &[String]) -> String {
        let status = status_label(self.status.name(), width, self.status == Standing::Match);
        let mut lines = Vec::from_iter(self.reason.clone());
        lines.extend(
            (self.status == Standing::Drift)
                .then(|| pin_command(self.lock, self.name, flags, self.command)),
        );
        let details = String::from_iter(lines.iter().map(|it| format!("  {}\n", printable(it))));
        format!("{status}  {}  (server)\n{details}", printable(self.name))
    }

    pub fn summary(&self) -> String {
        let reach = match self.reach.is_empty() {
            true => "no reach".into(),
            false => enumerate(&self.reach, 4),
        };
        let (command, tools) = (command_line(self.command), count(self.tools.len(), "tool"));
        printable(&format!("{command}; {tools}; {reach}"))
    }
}
