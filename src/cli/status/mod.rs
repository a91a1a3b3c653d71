//! `skillgate status`.

mod items;
mod problems;
mod updates;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use self::problems::Problems;
use super::arguments::PolicyFlag;
use super::console_io::{answer, inform};
use super::lock_flag::LockFlag;
use super::pins::advice::describe_notice;
use super::withdrawn::ledger_of;
use crate::guard::records::{self, Entry};
use crate::guard::{self, approvals, settings};
use crate::lock::{installed, notices};
use crate::model::text::count;
use crate::overview::{Activity, AgentState, Facts, Overview, WaitingCall};
use crate::report;

#[derive(Args)]
#[command(after_help = "\
It shows pins and their reach, waiting updates and calls, gated agents and stopped calls. It fetches nothing, and \
exits 0 whatever it finds.

Example:
  skillgate status --html status.html")]
pub struct Status {
    /// Also write it as one page, with the log
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How many days of the guard's log to count, today included
    #[arg(long, value_name = "N", default_value = "14", value_parser = clap::value_parser!(u8).range(1..=90))]
    days: u8,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
}

impl Status {
    pub fn run(self, json: bool) -> Result<u8> {
        let overview = Overview::of(self.gather()?);
        if let Some(file) = &self.html {
            fs::write(file, report::overview_page(&overview)?).with_context(|| {
                let file = file.display();
                format!("cannot write {file}; name a file in a folder that can be written")
            })?;
        }
        answer(json, &overview, &report::overview::render(&overview))?;
        if let Some(file) = &self.html {
            inform(&format!("Wrote {}", file.display()));
        }
        Ok(0)
    }

    fn gather(&self) -> Result<Facts> {
        let lock = self.lock.open()?;
        let (lockfile, project) = (lock.read()?, lock.project());
        let ledger = ledger_of(&lock, &self.policy)?;
        let mut problems = Problems::default();
        let skills = items::of(&self.lock, &lock, &lockfile, &ledger, &mut problems);
        for problem in &ledger.unreachable {
            problems.add(format!("withdrawals may be missed, since {problem}"), None);
        }
        for notice in notices::find(&lock, &lockfile) {
            problems.add(describe_notice(&notice), None);
        }
        if !self.lock.user {
            // An agent loads the user's own skills in every project.
            let own = guard::blocked_skills(&project, &installed::of_user());
            let own = problems.unless_read("whether your own skills are pinned", own);
            if !own.is_empty() {
                let text = format!("the hook refuses {} of your own", count(own.len(), "skill"));
                problems.add(text, Some("skillgate status --user"));
            }
        }
        let (waiting, log) = self.calls(&project, &mut problems);
        Ok(Facts {
            project: project.to_string_lossy().into(),
            lock: lock.file.to_string_lossy().into(),
            skills,
            updates: updates::of(&lock, &lockfile, &mut problems),
            waiting,
            mode: self.policy.load(&[])?.guard.mode,
            agents: agents(&project),
            activity: Activity::of(log, self.days),
            problems: problems.0,
        })
    }

    /// Those that wait, and those that were judged. The user's own skills serve in every project.
    fn calls(&self, project: &Path, problems: &mut Problems) -> (Vec<WaitingCall>, Vec<Entry>) {
        let logged_as = guard::project_of(project);
        let logged_as = problems.unless_read("which calls are this project's", logged_as);
        let counts = |entry: &Entry| self.lock.user || entry.project == logged_as;
        let (mut log, damaged) = problems.unless_read("what the guard stopped", records::read());
        log.retain(counts);
        if damaged > 0 {
            let lines = count(damaged, "line");
            let folder = records::folder().unwrap_or_default();
            let text = format!(
                "{lines} of the log in {} could not be read",
                folder.display()
            );
            problems.add(text, None);
        }
        let mut queue = problems.unless_read("which calls wait", approvals::list());
        queue.retain(|call| !call.approved && counts(&call.entry));
        let waiting = queue.into_iter().map(|call| WaitingCall {
            id: call.id,
            time: call.entry.time,
            tool: call.entry.tool,
            call: call.entry.call,
        });
        (waiting.collect(), log)
    }
}

fn agents(project: &Path) -> Vec<AgentState> {
    let all = settings::gating(project).into_iter();
    all.filter(|it| it.in_use || !it.files.is_empty())
        .map(|it| AgentState {
            name: it.agent.name().into(),
            gated: it.tool_calls,
            summary: it.summary().into(),
            caveats: it.caveats,
        })
        .collect()
}
