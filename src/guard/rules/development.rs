//! Tells everyday work on a project, which `development = true` allows, from all else.

use std::path::Path;

use skillgate_catalogue::development::{DEVELOPMENT, Tools};
use skillgate_catalogue::programs::{self, Action, Role};

use super::call::Call;
use crate::model::matching::{is_within, name_matches, split_endpoint};
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind, Rule, names};
use crate::surface::call::Command;

fn listed(program: &str) -> Option<&'static Tools> {
    let named = |name: &str| DEVELOPMENT.tools.iter().find(|it| it.names.has(name));
    named(program).or_else(|| named(programs::find(program)?.family.as_deref()?))
}

/// A copy in the project of a cloud's client is still that client.
fn is_known_for_more(program: &str) -> bool {
    programs::find(program).is_some() && listed(program).is_none_or(|it| !it.only.is_empty())
}

fn is_everyday_use(tools: &Tools, command: &Command) -> bool {
    let own_words = command.words[1..].split(|word| word == "--").next();
    let words = own_words.unwrap_or_default();
    let stands_at = |at: usize, phrase: &str| {
        let mut rest = words[at..].iter();
        let mut wanted = phrase.split(' ');
        wanted.all(|wanted| rest.next().is_some_and(|word| name_matches(wanted, word)))
    };
    let is_excepted = |at| tools.except.any(|phrase| stands_at(at, phrase));
    (tools.only.is_empty() || words == ["--version"] || tools.only.any(|it| stands_at(0, it)))
        && !(0..words.len()).any(is_excepted)
}

/// Installing the project itself, or what it declares, is none.
fn has_action(command: &Command, restores: bool) -> bool {
    let line = command.line();
    line.usage().is_some_and(|(action, usage)| {
        let mut packages = line.values(Role::Package).peekable();
        let is_own = packages.peek().is_some() && packages.all(is_local);
        action != Action::Installs || !(is_own || restores && usage.split(' ').count() == 2)
    })
}

fn is_local(package: &str) -> bool {
    package.starts_with('.')
}

impl Call<'_> {
    pub fn is_development(&self, effect: &Effect) -> bool {
        let target = effect.text();
        match Rule::of(effect) {
            Rule::Program => self.is_everyday_program(target),
            Rule::Package => !self.fetches_packages() && self.is_everyday_package(effect),
            Rule::Connection | Rule::Listener => {
                !target.starts_with("unix:") && names::is_loopback(split_endpoint(target).0)
            }
            Rule::HomeRead => DEVELOPMENT.sources.any(|folder| is_within(target, folder)),
            _ => false,
        }
    }

    fn is_everyday_program(&self, program: &str) -> bool {
        let tools = listed(program);
        let commands = self.transcript.commands.iter();
        let mut starts = commands.filter(|it| it.program() == program).peekable();
        // Another program starts it, with words that are not known.
        if starts.peek().is_none() {
            return tools.is_some_and(|tools| tools.only.is_empty());
        }
        starts.all(|command| {
            !self.fetches(command)
                && !self.runs_foreign_script(command)
                && !has_action(command, tools.is_some_and(|tools| tools.restores))
                && match tools {
                    Some(tools) => is_everyday_use(tools, command),
                    None => self.is_projects_own(command) && !is_known_for_more(program),
                }
        })
    }

    fn runs_foreign_script(&self, command: &Command) -> bool {
        command.line().values(Role::Script).any(|script| {
            let target = self.places.target(&command.path(script, self.places));
            !matches!(place::root(&target), Root::Workspace | Root::Temporary)
        })
    }

    fn is_projects_own(&self, command: &Command) -> bool {
        let word = &command.words[0];
        let path = command.path(word, self.places);
        let real = Path::new(&path).canonicalize().unwrap_or(path.into());
        word.contains('/')
            && !word.contains('*')
            && self
                .places
                .target(&real.to_string_lossy())
                .starts_with("./")
    }

    /// It is imported or run from what is installed already.
    fn is_everyday_package(&self, package: &Effect) -> bool {
        let mut actions = self.effects(Kind::ProcAction);
        !is_known_for_more(package.text())
            && !actions.any(|action| action.wider().contains(package))
    }

    fn fetches_packages(&self) -> bool {
        let mut commands = self.transcript.commands.iter();
        commands.any(|it| self.fetches(it) || DEVELOPMENT.fetch_imports.has(it.program()))
    }

    /// Whether it names a package that the project does not have.
    fn fetches(&self, command: &Command) -> bool {
        let line = command.line();
        let is_installed = |tool: &str| {
            let folders = Path::new(&command.folder).ancestors();
            let mut folders = folders.take_while(|it| it.starts_with(&self.places.workspace));
            let mut words = command.words.iter();
            line.entry.ecosystem.as_deref() == Some("node")
                && !tool.contains('/')
                && !words.any(|word| DEVELOPMENT.fetching_verbs.has(word))
                && folders.any(|it| it.join(&DEVELOPMENT.installed_tools).join(tool).is_file())
        };
        line.first(Role::Provider).is_some()
            || line.values(Role::Package).any(|it| !is_local(it))
            || !line.values(Role::Tool).all(is_installed)
    }
}
