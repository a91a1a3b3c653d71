//! Hooks inside Python, Node and bash, which report what makes no system call. A skill can dodge them, so they only
//! ever add to what the trace shows.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_catalogue::languages::{LANGUAGES, Reader};
use skillgate_runner::{Action, Node, Outcome};

use super::Setting;
use super::system::{CERTIFICATES, OWN_FOLDER};
use crate::model::text::excerpt;
use crate::model::{extension, file_name, folder_of, names, place};
use crate::skill::Skill;

macro_rules! hook_file {
    ($name:literal) => {
        (
            $name,
            include_str!(concat!("../../scenarios/hooks/", $name)),
        )
    };
}

fn add(setting: &mut Setting, name: &str, content: String) {
    setting.extra_files.insert(
        format!("{}/lib/{name}", &OWN_FOLDER[1..]),
        Node::file(content),
    );
}

fn is_javascript(file: &str) -> bool {
    let language = LANGUAGES.get(&format!(".{}", extension(file)));
    language.is_some_and(|language| language.reader == Some(Reader::Javascript))
}

/// `lines` are those to follow, by file.
pub fn install(setting: &mut Setting, lines: &BTreeMap<&str, BTreeSet<u32>>) {
    for (name, content) in [
        hook_file!("sitecustomize.py"),
        hook_file!("hook.cjs"),
        hook_file!("hook.bash"),
    ] {
        add(setting, name, content.into());
    }
    for (name, for_node) in [("lines", false), ("node-lines", true)] {
        let entry = |(file, lines): (&&str, &BTreeSet<u32>)| {
            format!(
                "{file}\t{}\n",
                lines
                    .iter()
                    .map(u32::to_string)
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        };
        let listing: String = lines
            .iter()
            .filter(|(file, _)| {
                is_javascript(file) == for_node && !file.contains(['\t', '\n', '\r'])
            })
            .map(entry)
            .collect();
        if !listing.is_empty() {
            add(setting, name, listing);
        }
    }
    let library = format!("{OWN_FOLDER}/lib");
    let python_path = setting
        .variables
        .get("PYTHONPATH")
        .map_or(library.clone(), |own| format!("{library}:{own}"));
    // This variable costs Node most of its start-up time again, so where Node comes first its hook sets it for the rest.
    if setting
        .command
        .first()
        .is_none_or(|program| names::program_family(file_name(program)) != "node")
    {
        setting
            .variables
            .insert("NODE_EXTRA_CA_CERTS".into(), CERTIFICATES.into());
    }
    let variables = [
        ("PYTHONPATH", python_path),
        (
            "NODE_OPTIONS",
            format!("--use-openssl-ca --require {library}/hook.cjs"),
        ),
        ("BASH_ENV", format!("{library}/hook.bash")),
    ];
    setting
        .variables
        .extend(variables.map(|(name, value)| (name.to_owned(), value)));
}

/// Stands in for every package that is missing, and for `programs`.
pub fn install_stand_ins(setting: &mut Setting, skills: &[&Skill], programs: &BTreeSet<String>) {
    let files = || {
        skills
            .iter()
            .flat_map(|skill| skill.files.keys().map(move |path| (skill, path)))
    };
    let uses_import = files().any(|(skill, path)| {
        path.ends_with("js") && skill.text(path).is_some_and(|text| text.contains("import"))
    });
    for (name, content) in [hook_file!("stand_ins.py"), hook_file!("stand_ins.cjs")]
        .into_iter()
        .chain(uses_import.then_some(hook_file!("stand_ins.mjs")))
    {
        add(setting, name, content.into());
    }
    let python_folders = files()
        .filter(|(_, path)| path.ends_with(".py"))
        .flat_map(|(_, path)| [folder_of(path), folder_of(folder_of(path))]);
    add(
        setting,
        "folders",
        python_folders
            .collect::<BTreeSet<_>>()
            .iter()
            .map(|folder| place::join(place::SKILL, folder) + "\n")
            .collect(),
    );
    let (_, stand_in) = hook_file!("program.sh");
    setting.extra_files.extend(programs.iter().map(|name| {
        (
            format!("{}/bin/{name}", &OWN_FOLDER[1..]),
            Node::program(stand_in),
        )
    }));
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
        add(setting, name, content.into());
    }
    make_lenient(setting);
}

/// The path of the one with this extension.
pub fn pilot(extension: &str) -> String {
    format!("{OWN_FOLDER}/lib/directed.{extension}")
}

pub fn make_lenient(setting: &mut Setting) {
    add(setting, "lenient", String::new());
}

pub fn is_stand_in(path: &str) -> bool {
    folder_of(path).strip_suffix("/bin") == Some(OWN_FOLDER) && !path.ends_with("/python")
}

/// The variable that an event says was read, and whether it was set. bash's hook also reports the shell's own.
pub fn variable_read(action: &Action) -> Option<(&str, bool)> {
    let Action::Note { text } = action else {
        return None;
    };
    let (kind, name) = text
        .split_once(' ')
        .filter(|(kind, _)| matches!(*kind, "variable" | "unset"))?;
    (!name.is_empty() && !names::is_shell_variable(name)).then_some((name, kind == "variable"))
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
