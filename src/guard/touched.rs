//! Finds the skills whose files a tool call would read or run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::pins::Pins;
use crate::input::expand;
use crate::lock::installed;
use crate::model::place::{self, Places};
use crate::model::{Kind, listed};
use crate::skill::folder::holds_skill;
use crate::surface::call::{Act, Transcript};

/// These neither show a file nor run it.
pub const ONLY_LOOK: &str =
    "ls test [ stat du wc tree find realpath readlink dirname basename file md5sum sha1sum sha256sum shasum";
/// What it takes to inspect, restore or remove a skill that is blocked. A wrapper is judged by what it runs.
const LOAD_NOTHING: &str =
    "skillgate git rm rmdir mkdir touch chmod echo printf pwd true false sudo env timeout time nohup command exec";
const MAX_PATHS: usize = 4096;

/// Every path that the call may read or run, by generous guess: any word can be a path to a program that we do not know.
fn candidates(acts: &[Act], transcript: &Transcript, places: &Places, working_folder: &str) -> BTreeSet<String> {
    let loads = |program: &str| !listed(ONLY_LOOK, program) && !listed(LOAD_NOTHING, program);
    let reads = transcript.paths.iter().filter(|used| used.kind == Kind::FsRead && loads(&used.program));
    let mut paths: BTreeSet<_> = reads.map(|used| used.path.clone()).collect();
    let mut add_words = |text: &str, folder: &str, any_word: bool| {
        let pieces =
            text.split(|letter: char| letter.is_whitespace() || "=:,;'\"`()<>|&".contains(letter)).chain([text]);
        for piece in pieces.filter(|piece| piece.len() < 1024 && (any_word || piece.contains('/'))) {
            let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|mark| piece.strip_prefix(mark));
            paths.insert(in_home.map_or_else(|| place::join(folder, piece), |rest| place::join(&places.home, rest)));
        }
    };
    for command in &transcript.commands {
        // The program itself may be a file of a skill, under any name.
        let words =
            if loads(command.program()) { &command.words[..] } else { &command.words[..command.words.len().min(1)] };
        words.iter().for_each(|word| add_words(word, &command.folder, loads(command.program())));
    }
    let is_simple = !transcript.has_gaps && transcript.commands.iter().all(|command| !loads(command.program()));
    let uses_listing = transcript.commands.iter().any(|command| command.program() == "xargs");
    let repairs = || transcript.commands.iter().filter(|command| listed("skillgate git rm ls", command.program()));
    let is_spent = |piece: &str| {
        !uses_listing
            && repairs().any(|command| command.words.iter().any(|word| word == piece.trim_matches([';', '"', '\''])))
    };
    for act in acts {
        // Assignments, here-documents and pipes carry paths that are in no loading command's words.
        if let (Act::Shell(text), false) = (act, is_simple) {
            text.split_whitespace()
                .filter(|piece| !is_spent(piece))
                .for_each(|piece| add_words(piece, working_folder, false));
        }
    }
    paths
}

/// Each skill's folder, as the call spells it or else by its real path, with the paths in it that the call uses.
pub fn skills(
    acts: &[Act],
    transcript: &Transcript,
    places: &Places,
    working_folder: &str,
    pins: &Pins,
) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    for pattern in candidates(acts, transcript, places, working_folder).into_iter().take(MAX_PATHS) {
        let pattern = pattern.replace('?', "*");
        // `$SKILL/run.py` may be in any skill; what follows the open part often says which.
        let tail = pattern.match_indices("/.").map(|(at, _)| at).find(|at| pattern[..*at].contains('*'));
        let known = tail.map(|at| [&places.workspace, &places.home].map(|root| format!("{root}{}", &pattern[at..])));
        let patterns = known.into_iter().flatten().chain([pattern.clone()]).filter(|pattern| pattern.starts_with('/'));
        for pattern in patterns {
            let literal = pattern
                .split_once('*')
                .map(|(start, _)| start.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned());
            let matches = if literal.is_some() { expand(pattern.trim_end_matches("/**")) } else { vec![pattern] };
            let within_literal = literal.filter(|folder| !installed::is_load_folder(Path::new(folder)));
            for path in matches.into_iter().chain(within_literal).map(PathBuf::from) {
                let real = path.canonicalize().ok().filter(|real| *real != path);
                let mut holding = holders(&path, pins);
                holding.extend(real.iter().flat_map(|real| holders(real, pins)));
                found.extend(holding.into_iter().map(|folder| (folder, path.clone())));
            }
        }
    }
    found
}

fn holders(path: &Path, pins: &Pins) -> Vec<PathBuf> {
    if installed::is_load_folder(path) {
        return installed::find([path.to_path_buf()].into_iter());
    }
    let pinned = path.ancestors().find(|folder| pins.is_pinned_place(folder) && folder.is_dir());
    let beneath_load_folder = || {
        let depth = path.ancestors().position(installed::is_load_folder)?;
        path.ancestors().take(depth).filter(|folder| holds_skill(folder)).last()
    };
    pinned.or_else(beneath_load_folder).map(Into::into).into_iter().collect()
}
