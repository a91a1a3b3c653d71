//! Finds the skills whose files a tool call would read or run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use skillgate_catalogue::programs::{COMMANDS, CommandLine, Role, Trait};

use super::commands::{moves, spellings};
use super::pins::Pins;
use crate::host::expand;
use crate::lock::installed;
use crate::lock::plugins::Installed;
use crate::model::Kind;
use crate::model::place::{self, Places};
use crate::skill::folder::holds_skill;
use crate::skill::plugin::has_manifest;
use crate::surface::call::{Act, Command, Transcript};

/// So many are looked for on disk. Of any more, only those whose text leads into a skill are.
const MAX_PATHS: usize = 4096;

/// The words of a command that may name what it reads or runs.
fn loaded_words(command: &Command) -> &[String] {
    let line = command.line();
    if line.has(Trait::Confines) {
        line.after_dashes
    } else if opens_files(&line) && !is_wrapper(&line) {
        &command.words
    } else {
        &[]
    }
}

fn opens_files(line: &CommandLine) -> bool {
    !line.has(Trait::Looks) && !line.has(Trait::Repairs)
}

/// It is judged by what it runs.
fn is_wrapper(line: &CommandLine) -> bool {
    line.entry.runs_others() && line.first(Role::Command).is_some()
}

pub fn is_loading(command: &Command) -> bool {
    !loaded_words(command).is_empty()
}

/// The path that the word at this place leaves out of a command's work.
fn exclusion(words: &[String], at: usize) -> Option<&str> {
    let options = &COMMANDS.excluding_options;
    match words[at].split_once('=') {
        Some((name, path)) if options.has(name) => Some(path),
        _ => (at > 0 && options.has(&words[at - 1])).then_some(&words[at]),
    }
}

/// The paths that `text` may name. Unless it is a single `word`, only what has a slash counts.
pub fn paths_in(text: &str, is_word: bool, folder: &str, home: &str) -> Vec<String> {
    let pieces =
        text.split(|letter: char| letter.is_whitespace() || "=:,;'\"`()<>|&".contains(letter));
    // Commas between braces part no words.
    let braced = text
        .split_whitespace()
        .filter(|piece| piece.contains('{') && *piece != text);
    let whole = (is_word && pieces.clone().count() > 1).then_some(text);
    let path = |piece: &str| {
        let in_home = ["~/", "$HOME/", "${HOME}/"]
            .iter()
            .find_map(|mark| piece.strip_prefix(mark));
        in_home.map_or_else(
            || place::join(folder, piece),
            |rest| place::join(home, rest),
        )
    };
    pieces
        .chain(braced)
        .chain(whole)
        .filter(|piece| piece.len() < 1024 && (is_word || piece.contains('/')))
        .map(path)
        .collect()
}

/// What one command lists, another may then open: through xargs, `find -exec`, `$(…)` or `read`.
fn opens_unknown(texts: &[&str], commands: &[Command]) -> bool {
    // A word that is not known reads like the shell's own `*`, so there are more of them than were typed.
    let is_open = |word: &&str| *word == "*" || word.starts_with("*/");
    let typed = texts.iter().flat_map(|text| text.split([' ', ';', '\n']));
    let loaded = commands.iter().flat_map(loaded_words).map(String::as_str);
    let is_fed = |pair: &[Command]| pair[0].has(Trait::PassesInput) && is_loading(&pair[1]);
    loaded.filter(is_open).count() > typed.filter(is_open).count()
        || texts.iter().any(|text| text.contains("$(<"))
        || commands.windows(2).any(is_fed)
}

/// Every path that the call may read or run, by generous guess: any word can be a path to a program that we do not know.
/// With each, whether a program is handed it, and so may search beneath it.
pub fn candidates(
    acts: &[Act],
    transcript: &Transcript,
    places: &Places,
    working_folder: &str,
) -> BTreeMap<String, bool> {
    let commands = &transcript.commands;
    let texts: Vec<_> = acts.iter().filter_map(Act::shell_text).collect();
    let loading: Vec<_> = commands.iter().filter(|it| is_loading(it)).collect();
    let runs_code = transcript.has_gaps || loading.iter().any(|it| !it.has(Trait::Plain));
    let opens_unknown = opens_unknown(&texts, commands);
    let passes_output = |text: &&str| text.contains(['|', '`', '>']) || text.contains("$(");
    let may_pass_output = runs_code && texts.iter().any(passes_output);

    let mut paths = BTreeMap::new();
    // Once for each time that a command names it to no effect.
    let mut spent = Vec::new();
    let mut excluded = Vec::new();
    for command in commands {
        let (line, words) = (command.line(), &command.words);
        let first_loaded = words.len() - loaded_words(command).len();
        let is_handed_on =
            moves(&line) && !loading.is_empty() || line.has(Trait::Looks) && opens_unknown;
        let is_idle =
            !opens_unknown && (line.has(Trait::Repairs) || !may_pass_output && !is_wrapper(&line));
        for (at, word) in words.iter().enumerate() {
            let left_out = exclusion(words, at);
            let is_used = left_out.is_none() && (is_handed_on || at >= first_loaded);
            // The program itself may be a file of a skill, under any name.
            if is_used || at == 0 {
                let named = paths_in(word, is_used, &command.folder, &places.home);
                paths.extend(named.into_iter().map(|path| (path, true)));
            } else if left_out.is_some() || is_idle {
                spent.extend(paths_in(word, false, working_folder, &places.home));
            }
            excluded.extend(left_out.map(|path| (line.name, command.path(path, places))));
        }
    }
    for (path, command) in transcript.uses(Kind::FsRead) {
        let is_opened = |command: &Command| {
            opens_files(&command.line()) && !excluded.contains(&(command.program(), path.into()))
        };
        if command.is_none_or(is_opened) {
            paths.insert(path.into(), true);
        }
    }
    // Assignments, here-documents and pipes carry paths that are in no loading command's words.
    for text in texts.iter().filter(|_| runs_code || opens_unknown) {
        for path in paths_in(text, false, working_folder, &places.home) {
            match spent.iter().position(|idle| *idle == path) {
                Some(at) => _ = spent.swap_remove(at),
                None => _ = paths.entry(path).or_insert(false),
            }
        }
    }
    paths
}

/// Each skill's folder, as the call spells it or else by its real path, with the paths in it that the call uses.
pub fn skills(
    candidates: &BTreeMap<String, bool>,
    places: &Places,
    pins: &Pins,
) -> Vec<(PathBuf, PathBuf)> {
    let spelled = candidates.iter().flat_map(|(path, is_handed)| {
        spellings(path)
            .into_iter()
            .map(move |path| (path, *is_handed))
    });
    let names_skill = |path: &str| {
        let mut above = Path::new(path).ancestors();
        above.any(|it| installed::is_load_folder(it) || pins.is_pinned_place(it))
            || !pins.plugins_around(path.as_ref()).is_empty()
    };
    let mut found = Vec::new();
    for (number, (pattern, is_handed)) in spelled.enumerate() {
        if number >= MAX_PATHS && !names_skill(&pattern) {
            continue;
        }
        let mut patterns = relocated(&pattern, places, pins);
        patterns.extend(Some(pattern).filter(|it| it.starts_with('/')));
        for path in patterns.into_iter().flat_map(|it| reached(it, is_handed)) {
            let real = path.canonicalize().ok().filter(|real| *real != path);
            let mut holding = holders(&path, pins);
            holding.extend(real.iter().flat_map(|real| holders(real, pins)));
            found.extend(holding.into_iter().map(|folder| (folder, path.clone())));
        }
    }
    found
}

/// Where a path may lead whose start is in doubt. Its end often tells which skill is meant.
fn relocated(pattern: &str, places: &Places, pins: &Pins) -> Vec<String> {
    let hidden_ends = |from: usize| {
        let starts = pattern.match_indices("/.").map(|(at, _)| at + 1);
        starts.filter(move |at| *at > from).map(|at| &pattern[at..])
    };
    let exists = |path: &String| Path::new(path).exists();
    let Some(first_open) = pattern.find('*') else {
        // The reader takes each `cd` to happen and to succeed.
        let is_astray = Path::new(pattern)
            .ancestors()
            .any(installed::is_load_folder)
            && !Path::new(pattern).exists();
        let ends = hidden_ends(0).filter(|_| is_astray);
        return ends
            .map(|end| place::join(&places.workspace, end))
            .filter(exists)
            .collect();
    };
    let mut paths = Vec::new();
    for end in hidden_ends(first_open) {
        paths.extend([&places.workspace, &places.home].map(|root| place::join(root, end)));
    }
    // As in `$SKILLS/pdf/run.py`. A bare name, such as `pdf`, tells too little.
    if let Some((_, end)) = pattern.split_once("*/") {
        let end = place::join("/", end);
        let above = (end.matches('/').count() > 1).then(|| pins.folders_above());
        for folder in above.into_iter().flatten() {
            let name = end.split('/').nth(1).unwrap_or_default();
            if exists(&place::join(folder, name)) {
                paths.extend(expand(&place::join(folder, &end[1..])));
            }
        }
    }
    paths
}

/// What `pattern` finds, and the folders whose skills a program may come upon through it.
fn reached(pattern: String, is_handed: bool) -> Vec<PathBuf> {
    // Given an agent's folder, a program may search the skills in it. A shell's `*` passes over that folder.
    let whole = pattern.trim_end_matches("/**");
    let beneath = Some(format!("{whole}/skills"))
        .filter(|folder| is_handed && installed::is_load_folder(folder.as_ref()));
    let mut paths = match pattern.split_once('*') {
        None => vec![pattern.clone()],
        Some((start, _)) => {
            let literal = start.rsplit_once('/').map_or("", |(folder, _)| folder);
            let mut paths = expand(whole);
            paths.extend((!installed::is_load_folder(literal.as_ref())).then(|| literal.into()));
            paths
        }
    };
    paths.extend(beneath);
    paths.into_iter().map(PathBuf::from).collect()
}

/// Whether `pattern` may lead into a skill other than `own`, pinned or not.
pub fn may_be_in_skill(pattern: &str, own: Option<&Path>) -> bool {
    let is_other = |folder: &Path| {
        installed::is_load_folder(&folder.join("skills")) && folder == Path::new(pattern)
            || !own.is_some_and(|own| folder.starts_with(own))
                && (holds_skill(folder)
                    || Installed::copy_around(folder).is_some()
                    || has_manifest(folder))
    };
    let is_in_one = |path: &String| {
        let real = Path::new(path)
            .ancestors()
            .find_map(|existing| existing.canonicalize().ok());
        real.is_some_and(|real| installed::is_load_folder(&real) || real.ancestors().any(is_other))
    };
    spellings(pattern)
        .into_iter()
        .flat_map(|path| {
            if path.contains('*') {
                expand(&path)
            } else {
                vec![path]
            }
        })
        .any(|path| is_in_one(&path))
}

fn holders(path: &Path, pins: &Pins) -> Vec<PathBuf> {
    if installed::is_load_folder(path) {
        return installed::find([path.to_path_buf()].into_iter());
    }
    let pinned = path
        .ancestors()
        .find(|folder| pins.is_pinned_place(folder) && folder.is_dir());
    let beneath_load_folder = || {
        let depth = path.ancestors().position(installed::is_load_folder)?;
        path.ancestors()
            .take(depth)
            .filter(|folder| holds_skill(folder))
            .last()
    };
    pinned
        .or_else(beneath_load_folder)
        .map(Into::into)
        .or_else(|| Some(pins.plugins_around(path).pop()?.0.folder))
        .into_iter()
        .collect()
}
