//! Runs the user's own uv, pip or npm, with the user's configuration and none of a skill's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::host;
use crate::model::text::{excerpt, squeeze};
use crate::skill::without_credentials;

const PIP: &str = include_str!("../../scenarios/packages/pip_without_builds.py");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manager {
    Uv,
    Pip,
    Npm,
}

impl Manager {
    /// uv, unless only pip is set up: uv reads none of pip's settings, and would pass over a private index.
    pub fn for_python() -> Manager {
        let is_pips = Manager::Pip.is_set_up() && !Manager::Uv.is_set_up();
        match host::find_on_host("uv") {
            Some(_) if !is_pips => Manager::Uv,
            _ => Manager::Pip,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Manager::Uv => "uv",
            Manager::Pip => "pip",
            Manager::Npm => "npm",
        }
    }

    /// Whether a variable or a file of settings tells it where packages come from.
    fn is_set_up(self) -> bool {
        let (name, prefix) = (self.name(), self.name().to_uppercase() + "_");
        let names_a_source = |text: &str| {
            let text = text.to_lowercase().replace('_', "-");
            text.contains("index") || text.contains("find-links")
        };
        let in_variable = env::vars_os()
            .filter_map(|(name, _)| name.into_string().ok())
            .any(|name| name.starts_with(&prefix) && names_a_source(&name));
        let file = match self {
            Manager::Uv => "uv.toml",
            _ => "pip.conf",
        };
        let folders = [
            host::user_folder("XDG_CONFIG_HOME", ".config").map(|it| it.with_file_name(name)),
            env::home_dir().map(|home| home.join(format!(".{name}"))),
            Some(Path::new("/etc").join(name)),
            Some("/etc".into()),
        ];
        let files = folders.into_iter().flatten().map(|it| it.join(file));
        let chosen = env::var_os(prefix + "CONFIG_FILE").map(PathBuf::from);
        in_variable
            || files
                .chain(chosen)
                .any(|file| std::fs::read_to_string(file).is_ok_and(|it| names_a_source(&it)))
    }

    fn command(self, folder: &Path) -> Result<Command> {
        let program = match self {
            Manager::Pip => "python3",
            other => other.name(),
        };
        let found = host::find_on_host(program);
        let mut command = host::command(
            found.with_context(|| format!("{program} is not on the PATH; install it"))?,
        );
        match self {
            Manager::Uv => command.env("UV_PYTHON_DOWNLOADS", "never"),
            Manager::Pip => command
                .args(["-c", PIP, "--disable-pip-version-check", "--no-input"])
                .env("PIP_REQUIRE_VIRTUALENV", "0"),
            // An npm that is too old for the two `allow` settings is at least left with no git.
            Manager::Npm => command
                .args(["--ignore-scripts", "--git=false", "--global=false"])
                .args(["--no-audit", "--no-fund", "--no-update-notifier"])
                .args(["--allow-git=none", "--allow-remote=none", "--prefix"])
                .arg(folder),
        };
        Ok(command)
    }

    /// Returns what it printed. `folder` must hold only what we wrote: a file there can configure the tool.
    ///
    /// pip cannot build or clone, and npm runs no script. uv must be given `--only-binary :all:`.
    pub fn run<S: AsRef<str>>(self, folder: &Path, arguments: &[S]) -> Result<String> {
        let output = self
            .command(folder)?
            .args(arguments.iter().map(AsRef::as_ref))
            .current_dir(folder)
            .env("NO_COLOR", "1")
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("cannot start {}", self.name()))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            bail!("{} says: {}", self.name(), complaint(&said));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}

/// Without warnings, and without the passwords that the address of an index may hold.
fn complaint(said: &str) -> String {
    let is_aside = |line: &&str| {
        let line = line.to_lowercase();
        let asides = ["warning", "npm warn", "npm notice", "[notice]"];
        asides.iter().any(|it| line.starts_with(it)) || line.contains("complete log")
    };
    let lines: Vec<_> = said.lines().filter(|line| !is_aside(line)).collect();
    let text = squeeze(&lines.join(" ").replace("npm error", ""));
    let words: Vec<_> = text.split(' ').map(without_credentials).collect();
    excerpt(words.join(" ").trim_end_matches('.'), 400)
}
