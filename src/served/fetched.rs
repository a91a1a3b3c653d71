//! The packages of a server that `npx`, `uvx` or their like would fetch anew at each start.

use std::path::Path;

use anyhow::{Result, ensure};
use skillgate_runner::{Node, Tree};

use super::code::Code;
use crate::model::dependency::{Dependency, Environment};
use crate::model::text::command_line;
use crate::skill::{Skill, folder};
use crate::{dependencies, parallel, surface};

impl Code {
    /// Fetches them as they resolve today, running none of their code, and returns what a pin records of them.
    pub fn fetch(&mut self) -> Result<Vec<Dependency>> {
        let Some(command) = self.fetching.as_deref().map(command_line) else {
            return Ok(Vec::new());
        };
        let files = Tree::from([("start.sh".into(), Node::file(format!("{command}\n")))]);
        let start = Skill::new("server", "server", files);
        let inventory = parallel::on_large_stack(|| surface::inventory(&start));
        let fetched = dependencies::resolve(&start, &inventory, &[]);
        ensure!(
            fetched.failures.is_empty(),
            "{}",
            fetched.failures.join("; ")
        );
        ensure!(
            !fetched.environments.is_empty(),
            "`{command}` names no package of an index; install the server, and name its program"
        );
        for environment in &fetched.environments {
            let is_named =
                |it: &&Dependency| inventory.named(it.ecosystem, &it.name).next().is_some();
            for package in environment.packages.iter().filter(is_named) {
                self.add_scripts(own_files(environment, package)?);
            }
        }
        Ok(fetched.record())
    }
}

fn own_files(environment: &Environment, package: &Dependency) -> Result<Skill> {
    let mut files = Tree::new();
    let contents = environment.contents.get(package.place());
    for top in contents.into_iter().flat_map(|it| &it.files) {
        let path = Path::new(&environment.folder).join(top);
        let name = folder::name_of(&path);
        if path.is_dir() {
            let is_others = |path: &str| path.split('/').any(|it| it == "node_modules");
            let inside = folder::freeze_except(&path, &is_others)?.files.into_iter();
            files.extend(inside.map(|(path, node)| (format!("{name}/{path}"), node)));
        } else if let Ok(content) = std::fs::read(&path) {
            files.insert(name, Node::file(content));
        }
    }
    Ok(Skill::new(&package.name, &package.name, files))
}
