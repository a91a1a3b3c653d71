//! Hooks inside Python, Node and bash, which report what makes no system call. A skill can dodge them, so they only
//! ever add to what the trace shows.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_catalogue::languages::{LANGUAGES, Reader};
use skillgate_runner::{Action, Node, Outcome};

use super::setting::Setting;
use super::system::{CERTIFICATES, OWN_FOLDER};
use crate::model::text::excerpt;
use crate::model::{extension, file_name, names, place};

const FSTAT_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fstat.so"));

macro_rules! hook_file {
    ($name:literal) => {
        (
            $name,
            // Interpreters name the skill's files by where they really lie.
            include_str!(concat!("../../scenarios/hooks/", $name))
                .replace("/skill/", &format!("{}/", $crate::model::place::SKILL)),
        )
    };
}

pub(super) use hook_file;

pub(super) fn add(setting: &mut Setting, name: &str, node: Node) {
    let path = format!("{}/lib/{name}", &OWN_FOLDER[1..]);
    setting.extra_files.insert(path, node);
}

/// The file that lists the lines of `script` for its hook. A shell and prepared TypeScript report every line.
fn listing_for(script: &str) -> Option<&'static str> {
    let language = LANGUAGES.get(&format!(".{}", extension(script)));
    match language.and_then(|language| language.reader) {
        _ if script.contains(['\t', '\n', '\r']) => None,
        Some(Reader::Powershell) => Some("pwsh-lines"),
        Some(Reader::Javascript) => Some("node-lines"),
        Some(Reader::Typescript | Reader::Components | Reader::Shell) => None,
        _ => Some("lines"),
    }
}

/// `lines` are those to follow, by file.
pub fn install(setting: &mut Setting, lines: &BTreeMap<&str, BTreeSet<u32>>) {
    for (name, content) in [
        hook_file!("sitecustomize.py"),
        hook_file!("hook_lines.py"),
        hook_file!("hook.cjs"),
        hook_file!("hook.bash"),
        hook_file!("prepared.cjs"),
        hook_file!("prepared.mjs"),
    ] {
        add(setting, name, Node::file(content));
    }
    let mut listings: BTreeMap<_, String> = BTreeMap::new();
    for (file, lines) in lines {
        if let Some(name) = listing_for(file) {
            let lines: Vec<_> = lines.iter().map(u32::to_string).collect();
            *listings.entry(name).or_default() += &format!("{file}\t{}\n", lines.join(" "));
        }
    }
    for (name, listing) in listings {
        add(setting, name, Node::file(listing));
    }
    let library = format!("{OWN_FOLDER}/lib");
    let python_path = setting
        .variables
        .get("PYTHONPATH")
        .map_or(library.clone(), |own| format!("{library}:{own}"));
    let first = setting.command.first();
    let family = first.map(|program| names::program_family(file_name(program)));
    let (is_node, is_python) = (family == Some("node"), family == Some("python"));
    // This variable costs Node most of its start-up time again, so where Node comes first its hook sets it for the rest.
    if !is_node {
        setting
            .variables
            .insert("NODE_EXTRA_CA_CERTS".into(), CERTIFICATES.into());
    }
    // It spares Python a stop or two for each file that it opens. Most other programs would only pay for loading it.
    if is_python {
        add(setting, "fstat.so", Node::file(FSTAT_LIBRARY));
        let preload = setting.variables.entry("LD_PRELOAD".into());
        preload.or_insert(format!("{library}/fstat.so"));
    }
    let variables = [
        ("PYTHONPATH", python_path),
        (
            "NODE_OPTIONS",
            format!("--use-openssl-ca --require {library}/hook.cjs"),
        ),
        ("BUN_OPTIONS", format!("--preload={library}/hook.cjs")),
        ("BASH_ENV", format!("{library}/hook.bash")),
    ];
    setting
        .variables
        .extend(variables.map(|(name, value)| (name.to_owned(), value)));
}

/// Adds the programs that drive a script toward given lines.
pub fn install_pilots(setting: &mut Setting) {
    for (name, content) in [
        hook_file!("directed.py"),
        hook_file!("directed_pilot.py"),
        hook_file!("directed_rewrite.py"),
        hook_file!("directed.cjs"),
        hook_file!("directed_pilot.cjs"),
        hook_file!("directed.bash"),
    ] {
        add(setting, name, Node::file(content));
    }
    make_lenient(setting);
}

/// The path of the one with this extension.
pub fn pilot(extension: &str) -> String {
    format!("{OWN_FOLDER}/lib/directed.{extension}")
}

pub fn make_lenient(setting: &mut Setting) {
    add(setting, "lenient", Node::file(""));
}

/// The variable that an event says was read, and whether it was set. bash's hook also reports the shell's own.
pub fn variable_read(action: &Action) -> Option<(&str, bool)> {
    let Action::Note { text } = action else {
        return None;
    };
    let (kind, name) = text
        .split_once(' ')
        .filter(|(kind, _)| matches!(kind.trim_end_matches('*'), "variable" | "unset"))?;
    // A star marks a package's read. Packages look at many settings, so only a credential counts.
    if kind.ends_with('*') && !names::is_credential_variable(name) {
        return None;
    }
    (!name.is_empty() && !names::is_shell_variable(name))
        .then_some((name, kind.starts_with("variable")))
}

/// What the hooks reported in one run.
#[derive(Debug, Default)]
pub struct HookReport {
    /// The lines that ran, for each file that a hook followed.
    pub lines: BTreeMap<String, BTreeSet<u32>>,
    pub variables: BTreeSet<String>,
    /// Packages and programs that were stood in for.
    pub stood_in: BTreeSet<String>,
}

impl HookReport {
    pub fn of(outcome: &Outcome) -> Self {
        let mut report = HookReport::default();
        for event in &outcome.events {
            report
                .variables
                .extend(variable_read(&event.action).map(|(name, _)| name.to_owned()));
            let Action::Note { text } = &event.action else {
                continue;
            };
            report
                .stood_in
                .extend(text.strip_prefix("stand-in ").map(|name| excerpt(name, 60)));
            if let Some((line, file)) = text
                .strip_prefix("line ")
                .and_then(|rest| rest.split_once(' '))
            {
                report
                    .lines
                    .entry(place::join("/", file)[1..].into())
                    .or_default()
                    .extend(line.parse::<u32>());
            }
        }
        report
    }
}
