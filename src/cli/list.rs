//! `skillgate list`.

use anyhow::Result;
use clap::Args;
use console::{Alignment, measure_text_width, pad_str, style};
use serde::Serialize;
use serde_json::json;

use super::arguments::PolicyFlag;
use super::console_io::{Progress, answer, status_label, warn};
use super::lock_flag::LockFlag;
use super::mcp::status::of_servers;
use super::pins::advice::warn_of;
use super::pins::summary::{Summary, describe_source};
use super::withdrawn::{heed, ledger_as_kept};
use crate::lock::condition::Condition;
use crate::lock::file::LockPath;
use crate::lock::{Lockfile, Pin, notices};
use crate::model::text::{printable, printable_path};
use crate::overview::{Standing, describe_reach};
use crate::parallel;
use crate::signed::Ledger;
use crate::skill::Origin;

#[derive(Args)]
#[command(
    after_help = "It fetches nothing, and exits 0 whatever the status.\n\nExample:\n  skillgate list"
)]
pub struct List {
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    name: &'a str,
    pub status: Standing,
    pub version: String,
    source: Option<Origin>,
    pub reach: Vec<String>,
    withheld: Vec<&'a str>,
    sha256: &'a str,
    accepted_at: &'a str,
    path: Option<&'a str>,
    links: &'a [String],
    paused: bool,
    local_changes: bool,
    /// Who withdrew it, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl List {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let lockfile = lock.read()?;
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        let rows = rows(&lock, &lockfile, &ledger);
        let notices = notices::find(&lock, &lockfile);
        notices.iter().for_each(warn_of);
        let servers = of_servers(&lock, &lockfile, &ledger, None);
        let mut text = if rows.is_empty() && servers.is_empty() {
            format!(
                "No pins in {}; make some with `skillgate add` or `skillgate pin`.\n",
                printable_path(&lock.file)
            )
        } else {
            table(&rows)
        };
        for server in &servers {
            text += &server.text(7, &self.lock.words());
            text += &format!("{:9}{}\n", "", style(server.summary()).dim());
        }
        answer(
            json,
            &json!({"lock": lock.file, "skills": rows, "servers": servers, "notices": notices}),
            &text,
        )
        .map(|()| 0)
    }
}

/// One for each pin, in the lockfile's order.
fn rows<'a>(lock: &LockPath, lockfile: &'a Lockfile, ledger: &Ledger) -> Vec<Row<'a>> {
    let (pins, progress) = (Vec::from_iter(&lockfile.skills), Progress::new());
    parallel::map(
        &pins,
        skillgate_runner::usable_cpus().len(),
        |&(name, pin)| {
            progress.show(&format!("checking {name}"));
            Row::new(lock, ledger, name, pin)
        },
    )
}

impl<'a> Row<'a> {
    pub fn new(lock: &LockPath, ledger: &Ledger, name: &'a str, pin: &'a Pin) -> Self {
        let found = pin
            .path
            .as_ref()
            .map(|path| Condition::of(pin, &lock.resolve(path)));
        let (status, summary) = match found {
            Some(Ok(Condition::Pinned(content))) => {
                (Standing::Match, Some(Summary::of(pin, &content)))
            }
            None | Some(Ok(Condition::Missing)) => (Standing::Missing, None),
            Some(Ok(_)) => (Standing::Drift, None),
            Some(Err(error)) => {
                warn(&format!("{name}: {error:#}"));
                (Standing::Drift, None)
            }
        };
        let Summary { version, reach } =
            summary.unwrap_or_else(|| Summary::from_kept_copy(name, pin));
        let barred = heed(ledger.admit_pin(name, pin)).err();
        Row {
            name,
            status: barred.as_ref().map_or(status, |_| Standing::Revoked),
            reason: barred.map(|it| it.explanation),
            version,
            source: pin.source.as_ref().map(Origin::without_credentials),
            reach,
            withheld: pin.withheld.iter().map(|it| it.what.as_str()).collect(),
            sha256: &pin.sha256,
            accepted_at: &pin.accepted_at,
            path: pin.path.as_deref(),
            links: &pin.links,
            paused: pin.paused,
            local_changes: pin.has_local_changes(),
        }
    }

    fn remarks(&self) -> String {
        let reach = || describe_reach(&self.reach, self.withheld.len());
        self.reason.clone().unwrap_or_else(reach)
    }
}

fn table(rows: &[Row]) -> String {
    let widest = |cell: &dyn Fn(&Row) -> String| {
        rows.iter()
            .map(|row| measure_text_width(&cell(row)))
            .max()
            .unwrap_or(0)
    };
    let (name, version) = (
        |row: &Row| printable(row.name),
        |row: &Row| printable(&row.version),
    );
    let (name_width, version_width) = (widest(&name), widest(&version));
    let mut text = String::new();
    for row in rows {
        let source = row
            .source
            .as_ref()
            .map_or("no source".into(), describe_source);
        text += &format!(
            "{}  {}  {}  {}{}{}\n{:9}{}\n",
            status_label(row.status.name(), 7, row.status == Standing::Match),
            pad_str(&name(row), name_width, Alignment::Left, None),
            pad_str(&version(row), version_width, Alignment::Left, None),
            printable(&source),
            if row.local_changes {
                ", with your changes"
            } else {
                ""
            },
            if row.paused { ", paused" } else { "" },
            "",
            style(printable(&row.remarks())).dim()
        );
    }
    text
}
