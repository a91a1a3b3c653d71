//! Tells which files of a skill are scripts, and in what language.

use skillgate_catalogue::languages::{self, LANGUAGES, Reader};

use super::Skill;
use crate::model::encoding::decode;
use crate::model::{extension, file_name, names};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    Shell,
    JavaScript,
    TypeScript,
    /// JSX, TSX and declarations of types: read, but of use only to a bundler.
    Components,
    PowerShell,
    /// One that we cannot read, with its interpreter.
    Other(String),
}

impl Language {
    pub fn interpreter(&self) -> &str {
        match self {
            Language::Python => "python3",
            Language::Shell => "bash",
            Language::JavaScript | Language::TypeScript | Language::Components => "node",
            Language::PowerShell => "pwsh",
            Language::Other(interpreter) => interpreter,
        }
    }

    pub fn of_interpreter(program: &str) -> Language {
        let family = names::program_family(file_name(program));
        // Only these have a reader, and the hook has no time to load the others.
        for name in [".py", ".sh", ".js", ".ts", ".ps1"] {
            let described = LANGUAGES.get(name).filter(|it| it.interpreters.has(family));
            if let Some(language) = described.and_then(Language::of_description) {
                return language;
            }
        }
        Language::Other(family.into())
    }

    pub fn of_extension(extension: &str) -> Option<Language> {
        Language::of_description(LANGUAGES.get(&format!(".{extension}"))?)
    }

    /// `None` if its files are not run as they are.
    fn of_description(described: &languages::Language) -> Option<Language> {
        Some(match described.reader {
            Some(Reader::Python) => Language::Python,
            Some(Reader::Shell) => Language::Shell,
            Some(Reader::Javascript) => Language::JavaScript,
            Some(Reader::Typescript) => Language::TypeScript,
            Some(Reader::Components) => Language::Components,
            Some(Reader::Powershell) => Language::PowerShell,
            None => Language::Other(described.interpreters.iter().next()?.into()),
        })
    }
}

/// What the catalogue says of a file by its name.
pub fn described(path: &str) -> Option<&'static languages::Language> {
    let by_name = LANGUAGES.get(&file_name(path).to_lowercase());
    by_name.or_else(|| LANGUAGES.get(&format!(".{}", extension(path))))
}

pub fn run_by(interpreter: &str) -> Option<&'static languages::Language> {
    LANGUAGES.all().find(|it| it.interpreters.has(interpreter))
}

/// Whether `program` is an interpreter, or a launcher of one.
pub fn starts_scripts(program: &str) -> bool {
    run_by(program).is_some() || LANGUAGES.all().any(|it| it.launchers.has(program))
}

/// The program that the first line of `text` names, past `env` and launchers.
pub fn shebang(text: &str) -> Option<&str> {
    let rest = text
        .strip_prefix("#!")
        .filter(|rest| !rest.starts_with('['))?;
    let is_launcher = |word: &str| {
        matches!(file_name(word), "env" | "npx" | "run")
            || word.starts_with('-')
            || word.contains('=')
    };
    let mut words = rest.lines().next()?.split_whitespace();
    Some(file_name(words.find(|word| !is_launcher(word))?))
}

fn launched_by(program: &str) -> Option<Language> {
    Language::of_description(LANGUAGES.all().find(|it| it.launchers.has(program))?)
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

/// The language of a script of the skill's own. `None` for any other file. A link goes by its own name.
pub fn of(skill: &Skill, path: &str) -> Option<Language> {
    if vendored_package(path).is_some() {
        return None;
    }
    let content = skill.content(path)?;
    let start = decode(&content[..content.len().min(256)]).unwrap_or_default();
    let announced = shebang(&start).map(|program| match Language::of_interpreter(program) {
        other @ Language::Other(_) => launched_by(program).unwrap_or(other),
        known => known,
    });
    match (announced, Language::of_extension(&extension(path))) {
        (
            Some(Language::JavaScript | Language::TypeScript),
            Some(named @ (Language::TypeScript | Language::JavaScript)),
        ) => Some(named),
        (None, _) if path.ends_with(".d.ts") => Some(Language::Components),
        (announced, named) => announced.or(named),
    }
}
