//! Puts a version's real packages into a run, and says which of them did something.

use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{Bind, Node, Tree};

use super::basics::is_basic;
use super::setting::Setting;
use super::system::OWN_FOLDER;
use crate::model::dependency::{Dependency, Environment};
use crate::model::inventory::Registry;
use crate::model::matching::is_within;
use crate::skill::Skill;

/// Inside the sandbox.
pub const PACKAGES: &str = "/opt/agent/packages";
/// Holds the `sitecustomize` that gives Python its packages.
pub const PYTHON_START: &str = "/opt/agent/packages/start";
const TOOLS: &str = "/opt/agent/packages/start/tools.sh";
/// What `tools.sh` answers to.
const STARTERS: [&str; 6] = ["npx", "bunx", "pnpx", "uvx", "uv", "pipx"];

macro_rules! package_file {
    ($name:literal) => {
        (
            $name,
            include_str!(concat!("../../scenarios/packages/", $name)),
        )
    };
}

/// Where a run has `environment`. It is the same for all versions of a skill.
pub fn folder_of(environment: &Environment) -> String {
    let purpose = environment.purpose.replace('/', "+");
    let dash = if purpose.is_empty() { "" } else { "-" };
    format!(
        "{PACKAGES}/{}{dash}{purpose}",
        environment.registry.scheme()
    )
}

pub fn binds(environments: &[Environment]) -> Vec<Bind> {
    let bind = |environment: &Environment| Bind {
        host: environment.folder.clone(),
        inside: folder_of(environment),
    };
    environments.iter().map(bind).collect()
}

/// Adds to the root of a run what leads to the packages. `OWN_FOLDER/bin` must be on its `PATH`.
pub fn furnish(root: &mut Tree, environments: &[Environment]) {
    if environments.is_empty() {
        return;
    }
    let files = [
        package_file!("sitecustomize.py"),
        package_file!("load.py"),
        package_file!("load.cjs"),
        package_file!("labels.cjs"),
        package_file!("tools.sh"),
    ];
    for (name, text) in files {
        root.insert(
            format!("{}/{name}", &PYTHON_START[1..]),
            Node::program(text),
        );
    }
    // Node looks in every folder above a script.
    root.extend(node_modules(environments).map(|link| ("node_modules".into(), link)));
    let link = |target: String| Node::Link { target };
    let on_path = |name: &str| format!("{}/bin/{name}", &OWN_FOLDER[1..]);
    for environment in environments {
        let folder = folder_of(environment);
        for (name, path) in &environment.programs {
            let program = link(format!("{folder}/{path}"));
            root.insert(format!("{}.bin/{name}", &folder[1..]), program.clone());
            // A launcher follows the lines of a script, which the real tool would not.
            let is_launcher =
                MACHINE.launchers.contains_key(name) && root.contains_key(&on_path(name));
            if environment.purpose.is_empty() && !is_basic(name) && !is_launcher {
                root.insert(on_path(name), program);
            }
        }
    }
    for name in STARTERS {
        if let Some(former) = root.insert(on_path(name), link(TOOLS.into())) {
            root.insert(format!("{}/lib/former/{name}", &OWN_FOLDER[1..]), former);
        }
    }
}

/// Gives a review's run the packages of `skill`, unless it has them.
pub fn install(setting: &mut Setting, skill: &Skill) {
    if setting.packages.is_empty() {
        setting.packages = skill.provenance.environments.clone();
        furnish(&mut setting.extra_files, &setting.packages);
    }
}

/// Whether the packages of `skill` answer to this name on the `PATH`.
pub fn provide(skill: &Skill, program: &str) -> bool {
    let mut environments = skill.provenance.environments.iter();
    environments.any(|it| {
        STARTERS.contains(&program) || it.purpose.is_empty() && it.programs.contains_key(program)
    })
}

pub fn is_starter(link_target: &str) -> bool {
    link_target == TOOLS
}

/// The command that starts the tool that `environment` is for.
pub fn starting(environment: &Environment) -> Vec<String> {
    let starter = match environment.registry {
        Registry::Npm => "npx",
        Registry::Pypi => "uvx",
    };
    vec![starter.into(), environment.purpose.clone()]
}

/// The command that loads `package`, after its install scripts if it has any.
pub fn loading(environment: &Environment, package: &Dependency) -> Vec<String> {
    let folder = folder_of(environment);
    let contents = environment.contents.get(package.place());
    let words = match environment.registry {
        Registry::Npm => {
            let has_script = contents.is_some_and(|it| it.has_install_script);
            let stage = if has_script { "install" } else { "load" };
            let loader = format!("{PYTHON_START}/load.cjs");
            vec![
                "node".into(),
                loader,
                stage.into(),
                folder,
                package.place().into(),
            ]
        }
        Registry::Pypi => vec!["python3".into(), format!("{PYTHON_START}/load.py")],
    };
    let modules = contents
        .into_iter()
        .flat_map(|it| it.modules.iter().cloned());
    words.into_iter().chain(modules).collect()
}

/// The package that the file at `path` belongs to.
pub fn owner<'a>(environments: &'a [Environment], path: &str) -> Option<&'a Dependency> {
    environments.iter().find_map(|environment| {
        let inside = path
            .strip_prefix(&folder_of(environment))?
            .strip_prefix('/')?;
        let depth = |package: &'a Dependency| {
            let mut files = environment.contents.get(package.place())?.files.iter();
            Some((files.find(|it| is_within(inside, it))?.len(), package))
        };
        let owners = environment.packages.iter().filter_map(depth);
        owners.max_by_key(|(depth, _)| *depth).map(|(_, it)| it)
    })
}

/// Parts a hook's label into the packages on the stack, the outermost first, and the place in the skill.
pub fn split_label<'a, 'b>(
    environments: &'a [Environment],
    label: &'b str,
) -> (Vec<&'a Dependency>, &'b str) {
    let Some((files, place)) = label.strip_prefix('|').and_then(|it| it.rsplit_once('|')) else {
        return (Vec::new(), label);
    };
    let mut owners = Vec::new();
    for file in files.split('|') {
        let found = owner(environments, &format!("{PACKAGES}/{file}"));
        owners.extend(found.filter(|it| !owners.contains(it)));
    }
    (owners, place)
}

/// Whether `path` is a file of a package, or leads to one. Such a program is no tool of the system, whatever its name.
pub fn is_of_package(path: &str) -> bool {
    is_within(path, PACKAGES) || is_within(path, "/node_modules")
}

/// Sets the variables by which a run without hooks finds the packages.
pub fn lead_to(variables: &mut std::collections::BTreeMap<String, String>) {
    let own = format!("{OWN_FOLDER}/bin");
    for (name, first) in [("PATH", own.as_str()), ("PYTHONPATH", PYTHON_START)] {
        let rest = variables.get(name).map(|it| format!(":{it}"));
        variables.insert(name.into(), format!("{first}{}", rest.unwrap_or_default()));
    }
}

/// The `node_modules` of the skill's own scripts.
pub fn node_modules(environments: &[Environment]) -> Option<Node> {
    let is_own = |it: &&Environment| it.purpose.is_empty() && it.registry == Registry::Npm;
    let target = folder_of(environments.iter().find(is_own)?) + "/node_modules";
    Some(Node::Link { target })
}
