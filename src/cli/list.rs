//! `skillgate list`.

use anyhow::Result;
use clap::Args;
use console::{Alignment, measure_text_width, pad_str, style};
use serde::Serialize;
use serde_json::{Value, json};
use skillgate_catalogue::layout::LAYOUT;

use super::arguments::PolicyFlag;
use super::console_io::{Progress, answer, warn};
use super::mcp::status::of_servers;
use super::pins::{LockFlag, accepted_surface, warn_of};
use super::withdrawn::{heed, ledger_as_kept};
use crate::lock::condition::Condition;
use crate::lock::file::LockPath;
use crate::lock::{Lockfile, Pin, cache, notices};
use crate::model::text::{excerpt, printable, printable_path};
use crate::overview::describe_reach;
use crate::parallel;
use crate::signed::Ledger;
use crate::skill::{Origin, Skill};

/// Show the name, status, version, source and reach of each pin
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
    pub name: &'a str,
    pub status: &'static str,
    /// What the pinned content calls itself, or else its commit or its digest.
    pub version: String,
    source: Option<Origin>,
    pub reach: Vec<String>,
    pub withheld: Vec<&'a str>,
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
pub fn rows<'a>(lock: &LockPath, lockfile: &'a Lockfile, ledger: &Ledger) -> Vec<Row<'a>> {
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
    fn new(lock: &LockPath, ledger: &Ledger, name: &'a str, pin: &'a Pin) -> Self {
        let found = pin
            .path
            .as_ref()
            .map(|path| Condition::of(pin, &lock.resolve(path)));
        let stored = || cache::load(name, &pin.sha256);
        let (status, content) = match found {
            Some(Ok(Condition::Pinned(content))) => ("MATCH", Some(content)),
            None | Some(Ok(Condition::Missing)) => ("MISSING", stored()),
            Some(Ok(_)) => ("DRIFT", stored()),
            Some(Err(error)) => {
                warn(&format!("{name}: {error:#}"));
                ("DRIFT", stored())
            }
        };
        let id = pin.upstream_version().commit.unwrap_or(pin.sha256.clone());
        let reach = content
            .as_ref()
            .map(|content| accepted_surface(pin, content));
        let barred = heed(ledger.admit_pin(name, pin)).err();
        Row {
            name,
            status: barred.as_ref().map_or(status, |it| it.bar.status()),
            reason: barred.map(|it| it.explanation),
            version: content
                .as_ref()
                .and_then(stated_version)
                .unwrap_or(format!("{id:.12}")),
            source: pin.source.as_ref().map(Origin::without_credentials),
            reach: reach.or_else(|| pin.recorded_surface()).unwrap_or_default(),
            withheld: pin.withheld.iter().map(|it| it.what.as_str()).collect(),
            sha256: &pin.sha256,
            accepted_at: &pin.accepted_at,
            path: pin.path.as_deref(),
            links: &pin.links,
            paused: pin.paused,
            local_changes: pin.has_local_changes(),
        }
    }

    /// As it is typed after `add`.
    pub fn source_text(&self) -> String {
        let Some(source) = &self.source else {
            return "no source".into();
        };
        let mut text = source.location.clone();
        if source.reference.is_some() || source.path.is_some() {
            text += &format!("#{}", source.reference.as_deref().unwrap_or_default());
        }
        text.extend(source.path.iter().map(|path| format!(":{path}")));
        text.extend(
            source
                .plugin
                .iter()
                .map(|it| format!(" --plugin {}", it.name)),
        );
        text
    }

    fn remarks(&self) -> String {
        let reach = || describe_reach(&self.reach, self.withheld.len());
        self.reason.clone().unwrap_or_else(reach)
    }
}

/// From a plugin's manifest or a skill's header.
fn stated_version(skill: &Skill) -> Option<String> {
    let mut manifests = LAYOUT.plugins.manifests.iter();
    let manifest = manifests.find_map(|file| skill.json(file));
    let fields = manifest.unwrap_or_else(|| skill.header().fields.into());
    let text = |value: &Value| match value {
        Value::String(text) => Some(excerpt(text, 30)),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    text(&fields["version"]).or_else(|| text(&fields["metadata"]["version"]))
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
        let status = style(format!("{:7}", row.status));
        text += &format!(
            "{}  {}  {}  {}{}{}\n{:9}{}\n",
            if row.status == "MATCH" {
                status.green()
            } else {
                status.red().bold()
            },
            pad_str(&name(row), name_width, Alignment::Left, None),
            pad_str(&version(row), version_width, Alignment::Left, None),
            printable(&row.source_text()),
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
