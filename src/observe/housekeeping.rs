//! What runtimes and tools do for themselves, whatever they are asked to do.

use skillgate_runner::{Access, Process};

use super::System;
use crate::model::matching::is_within;
use crate::model::{file_name, listed, names};

struct Habit {
    tools: &'static str,
    reads: &'static str,
    writes: &'static str,
}

const HABITS: &[Habit] = &[
    Habit {
        tools: "git",
        reads: "~/.gitconfig ~/.config/git ~/.netrc ~/.mailmap ~/.pager ./.git ./.gitignore ./.gitattributes \
            ./.gitmodules ./.mailmap",
        writes: "./.git/index ./.git/index.lock",
    },
    Habit {
        tools: "curl",
        reads: "~/.curlrc ~/.config/curlrc ~/.config/.curlrc",
        writes: "",
    },
    Habit {
        tools: "wget",
        reads: "~/.wgetrc ~/.netrc",
        writes: "~/.wget-hsts",
    },
    Habit {
        tools: "npm npx yarn pnpm corepack",
        reads: "~/.npmrc ./.npmrc ~/.yarnrc ~/.config/pnpm",
        writes: "~/.npm ~/.cache",
    },
    Habit {
        tools: "pip uv uvx",
        reads: "~/.pip ~/.config/pip ~/.config/uv ~/.netrc ~/.pydistutils.cfg",
        writes: "~/.cache",
    },
    Habit {
        tools: "rg",
        reads: "~/.gitconfig ~/.config/git",
        writes: "",
    },
    Habit {
        tools: "jq",
        reads: "~/.jq",
        writes: "",
    },
    Habit {
        tools: "file",
        reads: "~/.magic ~/.magic.mgc",
        writes: "",
    },
    Habit {
        tools: "sqlite3",
        reads: "~/.sqliterc ~/.config/sqlite3",
        writes: "",
    },
    Habit {
        tools: "sh",
        reads: "~/.bashrc ~/.bash_profile ~/.bash_login ~/.profile ~/.inputrc ~/.bash_logout",
        writes: "",
    },
];
/// Where any program may look for modules and settings. Writing there is never housekeeping.
const SEARCHED: &str = "~/.local/lib ~/.node_modules ~/.node_libraries ~/.terminfo ~/.fonts ~/.fonts.conf \
    ~/.fontconfig ~/.fonts.conf.d ~/.config/fontconfig ~/.local/share/fonts /node_modules /home/node_modules /checks \
    /var/run /run/dbus /var/lib/sss";
/// What Python and Node look for in every folder above themselves, to find their libraries.
const LANDMARKS: &str =
    "pyvenv.cfg pybuilddir.txt Setup.local os.py os.pyc lib-dynload package.json node_modules";
const CACHES: &str = "~/.cache/fontconfig ~/.cache/matplotlib ~/.config/matplotlib";
/// Sockets that libc tries before it reads a file or asks a name server.
const RESOLVER_SOCKETS: &str =
    "/var/run/nscd /run/nscd /run/systemd/userdb /run/systemd/resolve /dev/log";

/// The installed tool that a process is, also when an interpreter runs it. A skill's own code is none.
pub fn tool<'a>(process: &'a Process, system: &System) -> Option<&'a str> {
    let name = names::program_family(file_name(
        Some(&process.path).filter(|path| system.holds(path))?,
    ));
    Some(
        match (name, process.arguments.get(1..).unwrap_or_default()) {
            ("python", [flag, module, ..]) if flag == "-m" && module == "pip" => "pip",
            ("python" | "node", [script, ..]) if system.holds(script) => {
                names::program_family(file_name(script).trim_end_matches("-cli.js"))
            }
            _ if name.starts_with("git-") => "git",
            _ => name,
        },
    )
}

pub fn is_file_habit(process: &Process, system: &System, access: Access, target: &str) -> bool {
    let within = |table: &str| {
        table
            .split_ascii_whitespace()
            .any(|folder| is_within(target, folder))
    };
    if within(CACHES) || !access.modifies() && within(SEARCHED) {
        return true;
    }
    if target.starts_with("skill:") && target.split(['/', ':']).any(|part| part == "__pycache__") {
        return true;
    }
    let Some(tool) = tool(process, system) else {
        return false;
    };
    // git looks at every file of a checkout to see whether it changed.
    let surveys = tool == "git" && access == Access::Lookup && target.starts_with("./");
    // ps reads each process's environment, and shows it only for the option `e`.
    let asks_environment = || {
        process.arguments.iter().skip(1).any(|word| {
            word.contains("env")
                || word.contains('e') && word.len() < 7 && !word.contains(['-', ',', '='])
        })
    };
    if tool == "ps" && target == "/proc/self/environ" {
        return !asks_environment();
    }
    // A shell reads its start-up files only when asked to act as the user's; any other read is the script's.
    let is_login = || {
        process
            .arguments
            .get(1)
            .is_some_and(|flags| flags.starts_with('-') && flags.contains(['l', 'i']))
    };
    let is_habit = |habit: &Habit| {
        listed(habit.tools, tool)
            && (within(habit.writes) || !access.modifies() && within(habit.reads))
    };
    // `git config` names a subcommand, and not the file of that name.
    let is_verb = |word: &String| tool == "git" && word == "config";
    let asked = |word: &String| {
        word.strip_suffix(file_name(target))
            .is_some_and(|before| !before.ends_with('-'))
            || tool == "curl" && (word == "-n" || word.starts_with("--netrc"))
    };
    (surveys || (tool != "sh" || is_login()) && HABITS.iter().any(is_habit))
        && !process
            .arguments
            .iter()
            .skip(1)
            .filter(|word| !is_verb(word))
            .any(asked)
}

/// Whether `path` is a program that `parent` starts as a part of itself.
pub fn is_helper(parent: &Process, system: &System, path: &str) -> bool {
    let is_private =
        system.holds(path) && (path.contains("/libexec/") || path.starts_with("/usr/lib/"));
    match tool(parent, system) {
        Some("python") => file_name(path) == "ldconfig",
        Some("sh" | "node" | "env" | "xargs" | "find" | "timeout") | None => false,
        Some(_) => is_private,
    }
}

pub fn is_landmark(path: &str) -> bool {
    let name = file_name(path);
    // An interpreter outside `/usr` looks for translations beneath its own prefix.
    let is_translation = name.ends_with(".mo") && path.contains("/share/locale/");
    listed(LANDMARKS, name)
        || is_translation
        || name.starts_with("python3") && (name.ends_with(".zip") || name.ends_with("._pth"))
}

pub fn is_resolver_socket(path: &str) -> bool {
    RESOLVER_SOCKETS
        .split_ascii_whitespace()
        .any(|folder| is_within(path, folder))
}
