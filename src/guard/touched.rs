//! Finds the skills whose files a tool call would read or run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::commands::{spellings, values};
use super::pins::Pins;
use crate::host::expand;
use crate::lock::installed;
use crate::model::place::{self, Places};
use crate::model::{Kind, listed, names};
use crate::skill::folder::holds_skill;
use crate::surface::call::{Act, Command, Transcript};

/// These neither show a file nor run it.
pub const ONLY_LOOK: &str = "ls test [ stat du wc tree find realpath readlink dirname basename file md5sum sha1sum sha256sum shasum";
/// What it takes to inspect, restore or remove a skill that is blocked.
const REPAIRS: &str = "skillgate git rm rmdir mkdir touch chmod ls mv";
const PRINTS: &str = "echo printf pwd true false";
/// These are judged by what they run.
const WRAPPERS: &str = "sudo env timeout time nohup command exec xargs";
const EXCLUSIONS: &str =
    "--exclude --exclude-dir --ignore --ignore-dir --ignore-pattern --ignore-glob";
const MAX_PATHS: usize = 4096;

/// The words of a command that may name what it reads or runs.
fn loaded_words(command: &Command) -> &[String] {
    match command.program() {
        "skillgate" => command
            .words
            .iter()
            .position(|word| word == "--")
            .map_or(&[], |at| &command.words[at + 1..]),
        program if loads(program) => &command.words,
        _ => &[],
    }
}

fn loads(program: &str) -> bool {
    ![ONLY_LOOK, REPAIRS, PRINTS, WRAPPERS]
        .iter()
        .any(|table| listed(table, program))
}

pub fn is_loading(command: &Command) -> bool {
    !loaded_words(command).is_empty()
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

/// Every path that the call may read or run, by generous guess: any word can be a path to a program that we do not know.
/// With each, whether a program is handed it, and so may search beneath it.
pub fn candidates(
    acts: &[Act],
    transcript: &Transcript,
    places: &Places,
    working_folder: &str,
) -> BTreeMap<String, bool> {
    let commands = &transcript.commands;
    let texts = || {
        acts.iter().filter_map(|act| {
            if let Act::Shell(text) = act {
                Some(text)
            } else {
                None
            }
        })
    };
    let loading = || commands.iter().filter(|command| is_loading(command));
    let runs_code =
        transcript.has_gaps || loading().any(|command| !names::is_plain_program(command.program()));
    // What one command lists, another may then open: through xargs, `find -exec`, `$(…)` or `read`.
    // A word that is not known reads like the shell's own `*`, so there are more of them than were typed.
    let is_open = |word: &&str| *word == "*" || word.starts_with("*/");
    let typed = texts()
        .flat_map(|text| text.split([' ', ';', '\n']))
        .filter(is_open)
        .count();
    let opens_unknown = loading()
        .flat_map(loaded_words)
        .map(String::as_str)
        .filter(is_open)
        .count()
        > typed
        || texts().any(|text| text.contains("$(<"))
        || commands
            .windows(2)
            .any(|pair| pair[0].program() == "xargs" && is_loading(&pair[1]));
    let may_pass_output =
        runs_code && texts().any(|text| text.contains(['|', '`', '>']) || text.contains("$("));

    let mut paths = BTreeMap::new();
    // Once for each time that a command names it to no effect.
    let mut spent = Vec::new();
    let mut excluded = Vec::new();
    for command in commands {
        let (program, loaded) = (command.program(), loaded_words(command));
        let named = |word: &str| paths_in(word, true, &command.folder, &places.home);
        let left_out: Vec<_> = values(command, EXCLUSIONS).collect();
        let is_handed_on = program == "mv" && loading().next().is_some()
            || listed(ONLY_LOOK, program) && opens_unknown;
        let is_idle = !opens_unknown
            && (listed(REPAIRS, program) || !may_pass_output && !listed(WRAPPERS, program));
        for (at, word) in command.words.iter().enumerate() {
            let is_exclusion = word
                .split_once('=')
                .is_some_and(|(name, _)| listed(EXCLUSIONS, name))
                || at > 0 && listed(EXCLUSIONS, &command.words[at - 1]);
            if !is_exclusion && (is_handed_on || at + loaded.len() >= command.words.len()) {
                paths.extend(named(word).into_iter().map(|path| (path, true)));
            } else if at == 0 {
                // The program itself may be a file of a skill, under any name.
                paths.extend(
                    paths_in(word, false, &command.folder, &places.home)
                        .into_iter()
                        .map(|path| (path, true)),
                );
            } else if is_exclusion || is_idle {
                spent.extend(paths_in(word, false, working_folder, &places.home));
            }
        }
        excluded.extend(
            left_out
                .into_iter()
                .map(|word| (program, command.path(word, places))),
        );
    }
    let reads = transcript.paths.iter().filter(|used| {
        used.kind == Kind::FsRead
            && loads(&used.program)
            && !excluded.contains(&(&used.program, used.path.clone()))
    });
    paths.extend(reads.map(|used| (used.path.clone(), true)));
    // Assignments, here-documents and pipes carry paths that are in no loading command's words.
    for text in texts().filter(|_| runs_code || opens_unknown) {
        for path in paths_in(text, false, working_folder, &places.home) {
            match spent.iter().position(|idle| *idle == path) {
                Some(at) => drop(spent.swap_remove(at)),
                None => drop(paths.entry(path).or_insert(false)),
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
    let mut found = Vec::new();
    let spelled = candidates.iter().flat_map(|(path, is_handed)| {
        spellings(path)
            .into_iter()
            .map(move |path| (path, *is_handed))
    });
    for (pattern, is_handed) in spelled.take(MAX_PATHS) {
        // `$SKILL/run.py` may be in any skill; what follows the open part often says which.
        let tail = pattern
            .match_indices("/.")
            .map(|(at, _)| at)
            .find(|at| pattern[..*at].contains('*'));
        let known = tail.map(|at| {
            [&places.workspace, &places.home].map(|root| format!("{root}{}", &pattern[at..]))
        });
        let patterns = known
            .into_iter()
            .flatten()
            .chain([pattern.clone()])
            .filter(|pattern| pattern.starts_with('/'));
        for pattern in patterns {
            let literal = pattern.split_once('*').map(|(start, _)| {
                start
                    .rsplit_once('/')
                    .map_or("", |(folder, _)| folder)
                    .to_owned()
            });
            // Given an agent's folder, a program may search the skills in it. A shell's `*` passes over that folder.
            let whole = pattern.trim_end_matches("/**");
            let beneath = Some(format!("{whole}/skills"))
                .filter(|folder| is_handed && installed::is_load_folder(Path::new(folder)));
            let matches = if literal.is_some() {
                expand(whole)
            } else {
                vec![pattern]
            };
            let within_literal =
                literal.filter(|folder| !installed::is_load_folder(Path::new(folder)));
            for path in matches
                .into_iter()
                .chain(within_literal)
                .chain(beneath)
                .map(PathBuf::from)
            {
                let real = path.canonicalize().ok().filter(|real| *real != path);
                let mut holding = holders(&path, pins);
                holding.extend(real.iter().flat_map(|real| holders(real, pins)));
                found.extend(holding.into_iter().map(|folder| (folder, path.clone())));
            }
        }
    }
    found
}

/// Whether `pattern` may lead into a skill other than `own`, pinned or not.
pub fn may_be_in_skill(pattern: &str, own: Option<&Path>) -> bool {
    let is_other = |folder: &Path| {
        installed::is_load_folder(&folder.join("skills")) && folder == Path::new(pattern)
            || Some(folder) != own && holds_skill(folder)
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
        .into_iter()
        .collect()
}
