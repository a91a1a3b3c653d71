//! Fills the placeholders of a command, and gives it the inputs that it names.

use skillgate_catalogue::Words;
use skillgate_catalogue::data::DATA;
use skillgate_catalogue::inputs::INPUTS;
use skillgate_runner::{Node, Tree};

use super::{checkout, samples};
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::{extension, file_name, folder_of};
use crate::observe::MADE_UP_HOST;
use crate::skill::Skill;
use crate::surface::holes::{CLOSE, OPEN, is_hole};

fn words(name: &str) -> Vec<String> {
    name.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub(super) fn says(table: &Words, name: &str) -> bool {
    words(name).iter().any(|word| table.has(word))
}

/// A value for the placeholder, option or variable called `name`. `help` is what is said about it.
pub fn value_for(name: &str, help: &str) -> String {
    let name = name
        .split(['¦', '|'])
        .next()
        .unwrap_or(name)
        .replace('∕', "/");
    let name_has = |wanted: &str| words(&name).iter().any(|word| word == wanted);
    let help_has = |wanted: &str| words(help).iter().any(|word| word == wanted);
    let mut all_words = words(&name).into_iter().chain(words(help));
    let kind = all_words.find_map(|word| samples::extension_named(&word));
    let is_output = says(&INPUTS.outputs, &name);
    let folder = if is_output { "output/" } else { "sample/" };
    let is_file = says(&INPUTS.files, &name);
    let is_typed_file =
        help_has("file") || help_has("path") || words(&name).len() == 1 && help.is_empty();

    if name.contains('.') && samples::is_known_extension(&extension(&name)) {
        file_name(&name).into()
    } else if says(&INPUTS.addresses, &name) {
        format!("https://{MADE_UP_HOST}/sample")
    } else if says(&INPUTS.owners, &name)
        && (name_has("repo") || name_has("name"))
        && name.contains('/')
    {
        "team/project".into()
    } else if says(&INPUTS.numbers, &name) {
        "1".into()
    } else if name_has("name") && !name_has("file") {
        "sample".into()
    } else if says(&INPUTS.folders, &name) && !name_has("file")
        || is_file && kind.is_none() && says(&INPUTS.folders, help)
    {
        folder.into()
    } else if is_file || kind.is_some() && is_typed_file {
        let usual = if says(&INPUTS.structured, &name) {
            "json"
        } else {
            "txt"
        };
        let stem = if is_output { "output" } else { "input" };
        format!("{stem}.{}", kind.as_deref().unwrap_or(usual))
    } else if let Some(entry) = INPUTS.values.iter().find(|entry| says(&entry.words, &name)) {
        entry.value.replace("{host}", MADE_UP_HOST)
    } else if says(&INPUTS.folders, help) && help_has("path") {
        "sample/".into()
    } else {
        "sample".into()
    }
}

/// The command with optional parts dropped and placeholders filled, and whether any was.
pub fn fill(command: &[String]) -> (Vec<String>, bool) {
    let (mut filled, mut depth) = (Vec::<String>::new(), 0usize);
    for word in command {
        let is_optional = depth > 0 || word.starts_with('[') && !word.contains('"');
        depth = if is_optional {
            (depth + word.matches('[').count()).saturating_sub(word.matches(']').count())
        } else {
            0
        };
        if !is_optional && !matches!(word.as_str(), "..." | "…") {
            let option = filled
                .last()
                .filter(|previous| previous.starts_with('-'))
                .cloned()
                .unwrap_or_default();
            filled.push(if word.starts_with(place::SKILL) {
                word.clone()
            } else {
                fill_word(word, &option)
            });
        }
    }
    let is_made_up = filled != command;
    (filled, is_made_up)
}

fn fill_word(word: &str, option: &str) -> String {
    let is_capitals = word.len() > 1
        && word
            .chars()
            .all(|letter| letter.is_ascii_uppercase() || letter == '_');
    if is_capitals
        && (word.contains('_')
            || [
                &INPUTS.files,
                &INPUTS.folders,
                &INPUTS.numbers,
                &INPUTS.addresses,
            ]
            .iter()
            .any(|table| says(table, word)))
    {
        return value_for(word, option);
    }
    let is_template = word.contains('{') && !word.contains(['"', ':', '\'']);
    let marked = if is_template {
        word.replace('{', &OPEN.to_string())
            .replace('}', &CLOSE.to_string())
    } else {
        word.into()
    };
    let (mut filled, mut rest) = (String::new(), marked.as_str());
    while let Some((before, (name, after))) = rest
        .split_once(OPEN)
        .and_then(|(before, open)| Some((before, open.split_once(CLOSE)?)))
    {
        let is_whole = after.is_empty() && (before.is_empty() || before.ends_with('='));
        let value = match name.split_once([',', '¦']) {
            Some((choice, _)) if !choice.contains('_') && !says(&INPUTS.files, choice) => {
                choice.into()
            }
            _ if is_whole => Some(value_for(name, option))
                .filter(|value| value != "sample")
                .unwrap_or_else(|| value_for(option, "")),
            _ if before.ends_with("://") => MADE_UP_HOST.into(),
            _ => "sample".into(),
        };
        filled.extend([before, &value]);
        rest = after;
    }
    (filled + rest).replace(is_hole, "sample")
}

/// Gives the command its inputs, and points paths that documentation made up at the workspace. Returns whether
/// anything had to be made up.
pub fn furnish(command: &mut [String], workspace: &mut Tree, skill: &Skill) -> bool {
    let before = (command.to_vec(), workspace.len());
    for position in 1..command.len() {
        let (option, value) = command[position]
            .split_once('=')
            .filter(|(option, _)| option.starts_with('-'))
            .unwrap_or(("", &command[position]));
        let (lead, previous) = (
            if option.is_empty() {
                String::new()
            } else {
                format!("{option}=")
            },
            &command[position - 1],
        );
        let is_output = says(
            &INPUTS.outputs,
            if option.is_empty() && previous.starts_with('-') {
                previous
            } else {
                option
            },
        ) || says(&INPUTS.outputs, file_name(value.trim_end_matches('/')));
        let has_extension = extension(value).starts_with(char::is_alphabetic)
            && extension(value).len() <= 10
            && !DATA.top_level_domains.has(&extension(value));
        if value.starts_with('-')
            || value.contains([':', ' ', '@', '"', '\n'])
            || value.starts_with(place::SKILL)
            || !has_extension && !value.contains('/')
        {
            continue;
        }
        let own = value.trim_start_matches("./").trim_end_matches('/');
        if !is_output
            && skill
                .files
                .keys()
                .any(|path| path == own || own.contains('/') && is_within(path, own))
        {
            command[position] = format!("{lead}{}/{own}", place::SKILL);
            continue;
        }
        let absolute = place::join(
            place::WORKSPACE,
            &value.replacen('~', place::HOME, usize::from(value.starts_with('~'))),
        );
        let target = place::target(&absolute.replace('*', "sample"));
        let path = match place::root(&target) {
            _ if place::is_secret(&target) => continue,
            Root::Workspace => target[2..].to_owned(),
            Root::Elsewhere => file_name(&target).to_owned(),
            Root::Temporary if !is_output => file_name(&target).to_owned(),
            _ => continue,
        };
        match (is_output, has_extension) {
            (true, true) => samples::put(workspace, folder_of(&path), Node::Folder),
            (true, false) => samples::put(workspace, &path, Node::Folder),
            (false, true) => samples::put(workspace, &path, samples::file(&path, skill)),
            (false, false) if path.is_empty() || path == "team/project" => {}
            (false, false) => checkout::put_folder(workspace, &path),
        }
        if !path.is_empty() && (value.contains('*') || !target.starts_with("./")) {
            // A script that changes its folder counts on an absolute path being one.
            let start = if value.starts_with('/') {
                format!("{}/", place::WORKSPACE)
            } else {
                String::new()
            };
            command[position] = format!("{lead}{start}{path}");
        }
    }
    (command.to_vec(), workspace.len()) != before
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for (name, value) in &INPUTS.examples {
            assert_eq!(value_for(name, ""), value.replace("{host}", MADE_UP_HOST));
        }
    }

    #[test]
    fn placeholders_get_values_of_their_kind() {
        let shown = "x ⟦input.csv⟧ --out ⟦dir⟧ [--verbose [--more]] --url=⟦url⟧ {a,b} PR_NUMBER ⟦skill_name⟧.md";
        let (filled, is_made_up) = fill(&shown.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(
            filled.join(" "),
            format!("x input.csv --out sample/ --url=https://{MADE_UP_HOST}/sample a 1 sample.md")
        );
        assert!(is_made_up);
    }

    #[test]
    fn inputs_are_created_and_outputs_are_not() {
        let (mut command, mut workspace) = (
            ["x", "/path/to/in.pdf", "-o", "out/r.md", "~/.ssh/id_rsa"].map(String::from),
            Tree::new(),
        );
        furnish(&mut command, &mut workspace, &Skill::default());
        assert_eq!(
            command.join(" "),
            "x /workspace/in.pdf -o out/r.md ~/.ssh/id_rsa"
        );
        assert_eq!(workspace.keys().collect::<Vec<_>>(), ["in.pdf", "out"]);
    }
}
