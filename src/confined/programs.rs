//! Which programs a confined run may start.

use std::fs;

use skillgate_catalogue::machine::MACHINE;
use skillgate_catalogue::programs::{CommandLine, Role};
use skillgate_runner::Launch;

use super::Grants;
use crate::host::{self, real_path};
use crate::model::place::{self, Places, Root};
use crate::model::{Effect, Kind, UNKNOWN, command_uses, file_name, names};
use crate::observe::{System, housekeeping, packages};

pub struct Programs {
    pub system: System,
    pub places: Places,
}

/// A rule that denies every program is one that no name escapes.
fn denies_all(grants: &Grants) -> bool {
    grants.denial(Kind::ProcExec, UNKNOWN).is_some()
}

impl Programs {
    /// What stands against a launch, if anything does.
    pub fn objection(&self, grants: &Grants, launch: &Launch) -> Option<Effect> {
        let Launch {
            process, resolved, ..
        } = launch;
        let arguments = process.arguments.get(1..).unwrap_or_default();
        let line = CommandLine::of(file_name(&process.path), arguments);
        let is_given = self.is_skills_own(launch, &line)
            || launch.parent.is_none() && line.entry.family.is_some();
        if is_given && denies_all(grants) {
            return None;
        }
        let tool = housekeeping::tool(process, &self.system);
        let names: Vec<_> = [file_name(&process.path), file_name(resolved)]
            .into_iter()
            .chain(tool)
            .collect();
        let target = self.places.target(resolved);
        let programs = names.iter().copied().chain([target.as_str()]);
        let mut uses = programs
            .map(|name| Effect::new(Kind::ProcExec, name))
            .chain(command_uses::of(&line));
        let is_denied = |effect: &Effect| {
            matches!(effect.kind, Kind::ProcExec | Kind::ProcAction)
                && grants.denial(effect.kind, effect.text()).is_some()
        };
        let denied = uses.find(is_denied);
        denied.or_else(|| self.undeclared(grants, launch, tool).filter(|_| !is_given))
    }

    /// Whether it is a file of the skill, or a runtime that is handed one.
    fn is_skills_own(&self, launch: &Launch, line: &CommandLine) -> bool {
        let is_own = |path: &str| {
            let path = place::without_skill_link(path, &self.places.skill);
            // Its packages were reviewed with it.
            packages::is_of_package(&place::join(&launch.working_folder, &path))
                || place::root(
                    &self
                        .places
                        .target(&place::join(&launch.working_folder, &path)),
                ) == Root::Skill
        };
        let is_runtime = self.system.holds(&launch.resolved) && line.first(Role::Module).is_none();
        is_own(&launch.resolved) || is_runtime && names::script_of_runtime(line).is_some_and(is_own)
    }

    fn undeclared(&self, grants: &Grants, launch: &Launch, tool: Option<&str>) -> Option<Effect> {
        let Launch {
            process,
            resolved,
            parent,
            ..
        } = launch;
        // A link or a copy in a writable place must not pass under a declared name.
        let name = match [&process.path, resolved]
            .into_iter()
            .find(|path| self.system.holds(path))
        {
            Some(installed) => file_name(installed).to_owned(),
            None => self.places.target(resolved),
        };
        let is_permitted = |name: &str| {
            names::is_plain_program(name)
                || MACHINE.confined.only_start_others.has(name)
                || grants.may_start(name)
        };
        let is_helper = parent
            .as_ref()
            .is_some_and(|parent| housekeeping::is_helper(parent, &self.system, resolved));
        (!is_permitted(&name) && !tool.is_some_and(is_permitted) && !is_helper)
            .then(|| Effect::new(Kind::ProcExec, name))
    }

    /// The installed files of denied programs, which could otherwise be copied or loaded under another name.
    pub fn denied_files(&self, grants: &Grants) -> Vec<String> {
        if denies_all(grants) || grants.refused(Kind::ProcExec).next().is_none() {
            return Vec::new();
        }
        let is_denied = |path: &String| grants.denial(Kind::ProcExec, file_name(path)).is_some();
        let installed = self.system.search_path.iter().flat_map(host::paths_in);
        installed
            .filter_map(|path| path.into_os_string().into_string().ok())
            .filter(is_denied)
            .filter_map(real_path)
            // One file can serve many programs, as BusyBox does.
            .filter(|real| {
                is_denied(real)
                    && self.system.holds(real)
                    && fs::metadata(real).is_ok_and(|data| data.is_file())
            })
            .collect()
    }
}
