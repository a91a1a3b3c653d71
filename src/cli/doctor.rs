//! `skillgate doctor`.

use anyhow::Result;
use clap::Args;
use console::style;

use super::console_io::{answer, print};
use super::exit_codes::ERROR;
use crate::doctor::{self, Health};
use crate::host;
use crate::model::text::printable;

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate doctor")]
pub struct Doctor {
    /// Only print the AppArmor profile that lets this binary, or the one at PATH, use user namespaces
    #[arg(long, value_name = "PATH")]
    apparmor_profile: Option<Option<String>>,
}

impl Doctor {
    pub fn run(self, json: bool) -> Result<u8> {
        if let Some(path) = self.apparmor_profile {
            return print(&doctor::apparmor_profile(
                &path.unwrap_or_else(host::own_path),
            ))
            .map(|()| 0);
        }
        let diagnosis = doctor::diagnose()?;
        let mut text = String::new();
        for check in &diagnosis.checks {
            let mark = match check.status {
                Health::Ok => style("ok     ").green(),
                Health::Warning => style("warning").yellow(),
                Health::Failed => style("FAILED ").red().bold(),
            };
            let separator = if check.detail.is_empty() { "" } else { ": " };
            text += &format!(
                "{mark}  {}{separator}{}\n",
                check.name,
                printable(&check.detail)
            );
            text.extend(
                check
                    .fix
                    .iter()
                    .flat_map(|fix| fix.lines())
                    .map(|line| format!("         {line}\n")),
            );
        }
        text += if diagnosis.ok {
            "\nSkills can be run here.\n"
        } else {
            "\nSkills cannot be run here. `--static` works without the sandbox.\n"
        };
        answer(json, &diagnosis, &text)?;
        Ok(if diagnosis.ok { 0 } else { ERROR })
    }
}
