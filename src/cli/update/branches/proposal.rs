//! One pin's update as it is put to a team: its title, its report and what is left to do.

use anyhow::Result;

use super::message::inert;
use crate::cli::signing::OwnReview;
use crate::lock::Pin;
use crate::model::short_hash;
use crate::model::text::{command_line, printable};
use crate::report::{markdown, terminal};
use crate::review::Report;
use crate::skill::Skill;
use crate::source::upstream::abbreviated;

pub struct Proposal<'a> {
    pub name: &'a str,
    pub before: &'a Pin,
    /// `None` if the update is held.
    pub after: Option<Pin>,
    pub content: &'a Skill,
    /// `None` if the content stays, and the pin only follows its source.
    pub report: Option<&'a Report>,
    /// The command that moves a held pin, unless the policy denies the update.
    pub approving: Option<String>,
    pub signed: Option<OwnReview>,
    /// A person gave answers, which a later run could not give again.
    pub is_answered: bool,
}

impl Proposal<'_> {
    /// The same for as long as the content and the verdict are, whatever else upstream commits.
    pub fn id(&self) -> String {
        let source = self.after.as_ref().and_then(|it| it.source.as_ref());
        let followed = source.map(|it| (it.reference.clone(), it.place()));
        let verdict = self.report.map(|it| it.status.to_string());
        let standing = (verdict, self.after.is_some(), self.signed.is_some());
        let facts = (self.name, &self.content.digest, standing, followed);
        short_hash(serde_json::json!(facts).to_string())
    }

    pub fn title(&self) -> String {
        let origin = self.content.provenance.origin.as_ref();
        let version = match origin.and_then(|it| it.commit.as_deref()) {
            Some(commit) => abbreviated(commit).to_string(),
            None => format!("{:.12}", self.content.digest),
        };
        let name = self.name;
        inert(&printable(&match self.report {
            None => format!("Follow the source of {name}"),
            Some(_) if self.after.is_some() => format!("Update {name} to {version}"),
            Some(report) => format!("Update {name} to {version} ({})", report.status),
        }))
    }

    /// `folder` is where commands are to be typed, from the top of the repository.
    fn advice(&self, branch: &str, folder: &str) -> String {
        if self.report.is_none() {
            return "The content stays as it is. The pin records where its source now has it.\n\n"
                .into();
        }
        if self.after.is_some() {
            return String::new();
        }
        let Some(approving) = &self.approving else {
            return "The pin has not moved, and the policy lets no approval move it.\n\n".into();
        };
        let mut commands = vec![command_line(&["git", "switch", branch])];
        commands.extend((!folder.is_empty()).then(|| command_line(&["cd", folder])));
        commands.push(approving.clone());
        let lines = String::from_iter(commands.iter().map(|it| format!("    {}\n", printable(it))));
        format!(
            "The pin has not moved. To approve all of this update, run this, then commit what it writes and push:\n\n{lines}\n"
        )
    }

    fn rendered(&self, render: impl Fn(&Report) -> Result<String>) -> Result<String> {
        let without_steps = |report: &Report| Report {
            next: Vec::new(),
            ..report.clone()
        };
        let text = self.report.map(|it| render(&without_steps(it)));
        Ok(text.transpose()?.unwrap_or_default())
    }

    pub fn message(&self, branch: &str, folder: &str) -> Result<String> {
        let report = self.rendered(|it| Ok(inert(&terminal::render_plain(it))))?;
        let (title, advice) = (self.title(), self.advice(branch, folder));
        Ok(format!("{title}\n\n{advice}{report}"))
    }

    /// In Markdown, for a pull request.
    pub fn description(&self, branch: &str, folder: &str) -> Result<String> {
        let report = self.rendered(|it| Ok(markdown::render(it)?))?;
        let (advice, id) = (self.advice(branch, folder), self.id());
        Ok(format!("{advice}{report}\n\nSkillgate update `{id}`\n"))
    }
}
