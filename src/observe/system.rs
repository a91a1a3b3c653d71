//! The read-only system that a run sees: the host's programs, interpreters from elsewhere, and a made-up `/etc`.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{Bind, NAME_SERVER, Node, Tree};

use super::basics::{Shown, is_basic};
use super::shims::behind_shim;
use crate::host::{self, is_program};
use crate::model::matching::is_within;
use crate::model::place::{self, HOME};
use crate::model::{file_name, folder_of};

/// Ours, inside the sandbox.
pub const OWN_FOLDER: &str = "/opt/agent";
pub const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

/// Which of the machine's programs a run can start.
#[derive(Clone, Serialize, Deserialize)]
pub enum Programs {
    /// All of the system's, and those of these names or paths.
    Installed(Vec<String>),
    /// Runtimes, utilities, and what the user's mounts bring.
    Basic,
}

impl Programs {
    pub fn named(&self) -> &[String] {
        match self {
            Programs::Installed(named) => named,
            Programs::Basic => &[],
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct System {
    pub binds: BTreeSet<Bind>,
    /// Folders of the host, in the order of `PATH`.
    pub search_path: Vec<String>,
    /// The user's own.
    pub mounts: Vec<String>,
    /// Folders of which only the basic programs are shown.
    sifted: BTreeSet<String>,
    links: Tree,
    /// Present if this describes another machine: the real path of each of its programs.
    inventory: Option<BTreeMap<String, String>>,
}

impl System {
    /// `mounts` are the user's own; `programs` are names or paths that must be usable besides the interpreters.
    pub fn discover(mounts: &[PathBuf], programs: &[String]) -> Result<Self> {
        System::discover_with(mounts, programs, host::is_trusted)
    }

    /// A program that is not trusted is never asked where its interpreter is, and brings nothing into sight.
    pub fn discover_with(
        mounts: &[PathBuf],
        programs: &[String],
        is_trusted: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        let mut system = System::default();
        for path in MACHINE.system.iter() {
            match fs::read_link(path) {
                Ok(target) if path.matches('/').count() == 1 => {
                    system.links.insert(
                        path[1..].into(),
                        Node::Link {
                            target: target.to_string_lossy().into(),
                        },
                    );
                }
                _ => system.show(Path::new(path)),
            }
        }
        for path in MACHINE.configuration.iter() {
            system.show(Path::new(path));
        }
        for mount in mounts {
            system
                .add_mount(mount)
                .with_context(|| format!("--mount {}", mount.display()))?;
        }
        let interpreters = MACHINE.interpreters.iter().map(|known| &known.name);
        for name in interpreters.chain(programs) {
            let found = host::all_on_host(name).find(|path| is_trusted(path));
            if let Some(found) = found.filter(|_| system.locate(name).is_none()) {
                system.add_program(&behind_shim(&found).unwrap_or(found));
            }
        }
        system.search_path.extend(
            MACHINE
                .search_path
                .iter()
                .filter(|folder| Path::new(folder).is_dir())
                .map(Into::into),
        );
        Ok(system)
    }

    pub fn with_programs(mounts: &[PathBuf], programs: &Programs) -> Result<Self> {
        let mut system = System::discover(mounts, programs.named())?;
        if matches!(programs, Programs::Basic) {
            let on_path = system.search_path.iter().map(String::as_str);
            let folders = on_path.chain(MACHINE.off_the_path.iter());
            let is_brought = |folder: &&str| system.mounts.iter().any(|it| is_within(folder, it));
            system.sifted = folders
                .filter(|it| !is_brought(it))
                .map(Into::into)
                .collect();
        }
        Ok(system)
    }

    pub(super) fn shown(&self) -> Shown {
        Shown::of(&self.binds, &self.sifted)
    }

    /// Where in the root to put a program so that it answers to `path`, if that is absolute and can be done.
    pub(super) fn room_for(&self, path: &str) -> Option<String> {
        let (top, rest) = path.strip_prefix('/')?.split_once('/')?;
        let path = match self.links.get(top) {
            Some(Node::Link { target }) => place::join("/", &format!("{target}/{rest}")),
            _ => place::join("/", path),
        };
        let is_free = match self.holds(&path) {
            true => self.sifted.contains(folder_of(&path)) && self.locate(&path).is_none(),
            false => MACHINE
                .elsewhere
                .any(|folder| is_within(folder_of(&path), folder)),
        };
        let is_on_the_way = |link: &String| is_within(link, &path[1..]);
        let is_taken = self.leads_to_mount(&path) || self.links.keys().any(is_on_the_way);
        (is_free && !is_taken).then_some(path)
    }

    /// A copy that can answer for this machine elsewhere. `programs` may lie off the search path.
    pub fn with_inventory(&self, programs: &[String]) -> System {
        let listed = self.search_path.iter().flat_map(host::paths_in);
        let found = listed
            .chain(programs.iter().map(PathBuf::from))
            .filter(|path| is_program(path));
        let entry =
            |path: PathBuf| Some((path.to_str()?.to_owned(), self.real_path(path.to_str()?)?));
        System {
            inventory: Some(found.filter_map(entry).collect()),
            ..self.clone()
        }
    }

    /// Whether this never looks at the files of the machine that it is on.
    pub fn is_inventory(&self) -> bool {
        self.inventory.is_some()
    }

    pub fn real_path(&self, program: &str) -> Option<String> {
        match &self.inventory {
            Some(known) => known.get(program).cloned(),
            None => host::real_path(program),
        }
    }

    /// Stops showing what lies in folders that are shown in another way.
    pub fn leave_out(&mut self, folders: &[&str]) {
        let home = env::home_dir().unwrap_or_default();
        let is_inside = |path: &str| {
            folders.iter().any(|folder| {
                is_within(path, folder)
                    && !(home.starts_with(folder) && Path::new(path).starts_with(&home))
            })
        };
        self.binds.retain(|bind| !is_inside(&bind.inside));
    }

    /// Where a program of this name or path is, if a run can start it.
    pub fn locate(&self, program: &str) -> Option<String> {
        let usable = |path: &String| {
            self.holds(path)
                && (!self.sifted.contains(folder_of(path)) || is_basic(file_name(path)))
                && self.inventory.as_ref().map_or_else(
                    || is_program(Path::new(path)),
                    |known| known.contains_key(path),
                )
        };
        match program.contains('/') {
            true => Some(program.to_owned()).filter(usable),
            false => self
                .search_path
                .iter()
                .map(|folder| format!("{folder}/{program}"))
                .find(usable),
        }
    }

    /// Whether `path` is part of what the host or we provide, as opposed to what a run can write.
    pub fn holds(&self, path: &str) -> bool {
        is_within(path, OWN_FOLDER)
            || self.links.keys().any(|link| {
                path.strip_prefix('/')
                    .is_some_and(|rest| is_within(rest, link))
            })
            || self.binds.iter().any(|bind| is_within(path, &bind.inside))
    }

    /// Whether `path` exists only because something is mounted beneath it.
    pub fn leads_to_mount(&self, path: &str) -> bool {
        is_within(OWN_FOLDER, path) || self.binds.iter().any(|bind| is_within(&bind.inside, path))
    }

    /// The root folder, without the skill.
    pub fn root(&self, certificate: &str) -> Tree {
        let files = [
            (
                "etc/passwd",
                format!(
                    "agent:x:0:0:Agent:{HOME}:/bin/bash\nnobody:x:65534:65534::/nonexistent:/bin/false\n"
                ),
            ),
            ("etc/group", "agent:x:0:\nnogroup:x:65534:\n".into()),
            ("etc/hostname", "workstation\n".into()),
            ("etc/hosts", "127.0.0.1 localhost workstation\n".into()),
            (
                "etc/nsswitch.conf",
                "passwd: files\ngroup: files\nhosts: files dns\n".into(),
            ),
            ("etc/resolv.conf", format!("nameserver {NAME_SERVER}\n")),
            (&CERTIFICATES[1..], certificate.into()),
        ];
        let mut root = self.links.clone();
        root.extend(files.map(|(path, text)| (path.to_owned(), Node::file(text))));
        let mut link = |path: String, target: String| root.insert(path, Node::Link { target });
        link("etc/os-release".into(), "../usr/lib/os-release".into());
        link(
            "etc/pki/tls/certs/ca-bundle.crt".into(),
            CERTIFICATES.into(),
        );
        link("var/tmp".into(), place::TEMPORARY.into());
        if let (None, Some(python)) = (self.locate("python"), self.locate("python3")) {
            link(format!("{}/bin/python", &OWN_FOLDER[1..]), python);
        }
        root
    }

    fn show(&mut self, path: &Path) {
        let inside = path.to_string_lossy().into_owned();
        if path.exists() && !self.holds(&inside) {
            self.binds.insert(Bind {
                host: inside.clone(),
                inside,
            });
        }
    }

    fn show_prefix(&mut self, prefix: &Path) {
        for part in MACHINE.prefix_parts.iter() {
            self.show(&prefix.join(part));
        }
    }

    fn add_mount(&mut self, mount: &Path) -> Result<()> {
        let mount = mount
            .canonicalize()
            .context("cannot read it; check the path")?;
        let covered = [
            place::SKILL,
            place::SKILL_LINK,
            place::WORKSPACE,
            HOME,
            place::TEMPORARY,
            "/etc",
            "/proc",
            "/dev",
            OWN_FOLDER,
        ];
        ensure!(
            !covered
                .iter()
                .any(|folder| Path::new(folder).starts_with(&mount))
                && !is_shared_prefix(&mount),
            "that would expose the home folder or hide a folder of the sandbox; name the environment's own folder"
        );
        self.show(&mount);
        self.mounts.push(mount.to_string_lossy().into());
        for folder in [mount.join("bin"), mount.join(".bin")]
            .into_iter()
            .filter(|folder| folder.is_dir())
        {
            self.search_path.push(folder.to_string_lossy().into());
            for interpreter in &MACHINE.interpreters {
                self.show_installation(&folder.join(&interpreter.name));
            }
        }
        Ok(())
    }

    fn add_program(&mut self, found: &Path) {
        self.show_installation(found);
        let in_environment = found
            .ancestors()
            .nth(2)
            .filter(|prefix| prefix.join("pyvenv.cfg").is_file());
        if let Some(prefix) = in_environment {
            self.show_prefix(prefix);
        }
        let folder = found
            .parent()
            .unwrap_or(found)
            .to_string_lossy()
            .into_owned();
        if MACHINE.search_path.has(&folder) {
            return;
        }
        // A link from a shared folder such as ~/.local/bin is made anew, since its neighbours must stay out.
        if let (false, Ok(real)) = (self.holds(&found.to_string_lossy()), found.canonicalize()) {
            let path = found.to_string_lossy().trim_start_matches('/').to_owned();
            match path.starts_with("tmp/") {
                true => {
                    return self
                        .search_path
                        .extend(real.parent().map(|folder| folder.to_string_lossy().into()));
                }
                false => self.links.insert(
                    path,
                    Node::Link {
                        target: real.to_string_lossy().into(),
                    },
                ),
            };
        }
        self.search_path.push(folder);
    }

    /// Shows the installation that `program` really belongs to, and nothing around it.
    fn show_installation(&mut self, program: &Path) {
        let Ok(real) = program.canonicalize() else {
            return;
        };
        let homebrew = real
            .ancestors()
            .find(|folder| folder.ends_with(".linuxbrew"));
        match real
            .ancestors()
            .nth(2)
            .filter(|prefix| real.starts_with(prefix.join("bin")) && !is_shared_prefix(prefix))
        {
            Some(_) if homebrew.is_some() => {
                homebrew.into_iter().for_each(|folder| self.show(folder))
            }
            Some(prefix) => self.show_prefix(prefix),
            None => self.show(own_folder(&real).unwrap_or(&real)),
        }
    }
}

/// The folder of a runtime that keeps its libraries beside it.
fn own_folder(program: &Path) -> Option<&Path> {
    let folder = program.parent()?;
    let mut landmarks = MACHINE.interpreters.iter().flat_map(|it| &it.beside_it);
    let is_own = landmarks.any(|name| folder.join(name).is_file());
    (is_own && !is_shared_prefix(folder)).then_some(folder)
}

fn is_shared_prefix(prefix: &Path) -> bool {
    env::home_dir().is_some_and(|home| home.starts_with(prefix) || prefix == home.join(".local"))
}

#[cfg(test)]
mod tests {
    use skillgate_catalogue::places::PLACES;

    use super::*;

    #[test]
    fn the_catalogue_shows_no_secret() {
        for shown in [
            &MACHINE.system,
            &MACHINE.configuration,
            &MACHINE.confined.configuration,
        ] {
            for path in shown.iter() {
                let holds_secret = PLACES.secrets.places.any(|secret| is_within(secret, path));
                assert!(
                    path.starts_with('/') && !place::is_secret(path) && !holds_secret,
                    "{path}"
                );
            }
        }
    }
}
