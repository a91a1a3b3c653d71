//! Tells which files of a skill are scripts, and in what language.

use super::Skill;
use crate::model::encoding::decode;
use crate::model::{extension, file_name, listed, names};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    Shell,
    JavaScript,
    TypeScript,
    /// JSX, TSX and declarations of types: read, but of use only to a bundler.
    Components,
    /// One that we cannot read, with its interpreter.
    Other(String),
}

const OTHER_EXTENSIONS: &str = "ps1=pwsh psm1=pwsh rb=ruby pl=perl pm=perl php=php lua=lua tcl=tclsh r=Rscript \
    jl=julia fish=fish bat=cmd cmd=cmd vbs=cscript applescript=osascript scpt=osascript awk=awk groovy=groovy \
    exs=elixir";

impl Language {
    pub fn interpreter(&self) -> &str {
        match self {
            Language::Python => "python3",
            Language::Shell => "bash",
            Language::JavaScript | Language::TypeScript | Language::Components => "node",
            Language::Other(interpreter) => interpreter,
        }
    }

    pub fn of_interpreter(program: &str) -> Language {
        match names::program_family(file_name(program)) {
            "python" | "pypy3" => Language::Python,
            "sh" | "ash" | "bats" => Language::Shell,
            "node" => Language::JavaScript,
            "deno" | "bun" | "tsx" | "ts-node" => Language::TypeScript,
            other => Language::Other(other.into()),
        }
    }

    pub fn of_extension(extension: &str) -> Option<Language> {
        Some(match extension {
            "py" | "pyw" => Language::Python,
            "sh" | "bash" | "zsh" | "ksh" | "command" => Language::Shell,
            "js" | "cjs" | "mjs" => Language::JavaScript,
            "ts" | "cts" | "mts" => Language::TypeScript,
            "jsx" | "tsx" => Language::Components,
            _ => {
                let mut known = OTHER_EXTENSIONS
                    .split_ascii_whitespace()
                    .filter_map(|pair| pair.split_once('='));
                Language::Other(known.find(|(known, _)| *known == extension)?.1.into())
            }
        })
    }
}

/// The program that the first line of `text` names, past `env` and launchers.
fn shebang(text: &str) -> Option<&str> {
    let line = text
        .strip_prefix("#!")
        .filter(|rest| !rest.starts_with('['))?
        .lines()
        .next()?;
    let is_launcher = |word: &str| {
        listed("env npx run", file_name(word)) || word.starts_with('-') || word.contains('=')
    };
    match line
        .split_whitespace()
        .find(|word| !is_launcher(word))
        .map(file_name)?
    {
        "uv" | "pipx" => Some("python3"),
        program => Some(program),
    }
}

/// The entry of `node_modules` that `path` belongs to.
pub fn vendored_package(path: &str) -> Option<&str> {
    let (_, rest) = path
        .split_once("node_modules/")
        .filter(|(folder, _)| folder.is_empty() || folder.ends_with('/'))?;
    let end = rest
        .match_indices('/')
        .nth(usize::from(rest.starts_with('@')));
    Some(end.map_or(rest, |(end, _)| &rest[..end]))
}

/// The language of a script of the skill's own. `None` for any other file.
pub fn of(skill: &Skill, path: &str) -> Option<Language> {
    vendored_package(path).is_none().then_some(())?;
    let content = skill
        .files
        .get(path)
        .or_else(|| skill.litter.get(path))?
        .content()?;
    let start = decode(&content[..content.len().min(256)]).unwrap_or_default();
    match (
        shebang(&start).map(Language::of_interpreter),
        Language::of_extension(&extension(path)),
    ) {
        (
            Some(Language::JavaScript | Language::TypeScript),
            Some(named @ (Language::TypeScript | Language::JavaScript)),
        ) => Some(named),
        (None, _) if path.ends_with(".d.ts") => Some(Language::Components),
        (announced, named) => announced.or(named),
    }
}
