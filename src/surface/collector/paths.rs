//! Turns the paths that the readers find into effects.

use super::state::Collector;
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind, Rule, extension, file_name};
use crate::skill::{self, language};
use crate::surface::holes::{self, OPEN, has_hole, is_hole, starred};
use skillgate_catalogue::places::PLACES;

impl<'a> Collector<'a> {
    /// The file of the skill that `word` names, however the skill's folder is spelled before it.
    pub fn own_file(&self, word: &str) -> Option<String> {
        let exists = |path: &str| {
            self.skill.files.contains_key(path) || self.skill.litter.contains_key(path)
        };
        if let Some(path) = place::target(&self.absolute(word))
            .strip_prefix("skill:")
            .filter(|path| exists(path))
        {
            return Some(path.into());
        }
        let beside = skill::resolve_link(&self.site.file, word).filter(|path| exists(path));
        let mut tails = std::iter::once(word)
            .chain(word.match_indices('/').map(|(index, _)| &word[index + 1..]));
        let could_be_skill = |tail: &str| {
            let lead = &word[..word.len() - tail.len()];
            let is_open = has_hole(lead)
                || lead.contains([OPEN, '{', '$'])
                || lead.contains("skill")
                || lead.contains("path/to");
            matches!(lead, "" | "./")
                || is_open
                || tail.contains('/')
                || file_name(lead.trim_end_matches('/')) == self.skill.name
        };
        let by_name = || {
            let is_bare = self.in_documentation()
                && !word.trim_start_matches("./").contains('/')
                && word.contains('.');
            self.skill.files.keys().find(|path| {
                is_bare
                    && file_name(path) == file_name(word)
                    && language::of(self.skill, path).is_some()
            })
        };
        tails
            .find(|tail| exists(tail) && could_be_skill(tail))
            .map(str::to_owned)
            .or(beside)
            .or_else(|| by_name().cloned())
    }

    pub fn absolute(&self, path: &str) -> String {
        match path
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            Some(rest) => place::join(&self.places.home, rest.trim_start_matches('/')),
            None if path.starts_with(is_hole) => path.into(),
            None if self.places.skill == place::SKILL && is_within(path, place::SKILL_LINK) => {
                place::join("/", &place::without_skill_link(path, place::SKILL))
            }
            None => match self
                .site
                .folder
                .as_deref()
                .unwrap_or(&self.places.workspace)
            {
                folder if folder.starts_with(is_hole) => holes::join_path(folder, path),
                folder => place::join(folder, path),
            },
        }
    }

    pub fn path(&mut self, kind: Kind, path: &str) {
        if path.is_empty()
            || path == "-"
            || path.contains('\n')
            || path.contains("://")
            || path.len() > 1024
            || path.parse::<u32>().is_ok()
        {
            return;
        }
        let own = (self.in_documentation() && kind == Kind::FsRead)
            .then(|| self.own_file(path))
            .flatten();
        let path = self.with_placeholders_as_holes(path);
        let absolute = own.map_or_else(
            || self.absolute(&path),
            |file| format!("{}/{file}", place::SKILL),
        );
        let target = self.places.target(&starred(&absolute));
        if self.is_agents_own() {
            self.transcript.note_path(kind, &absolute);
        }
        let is_scratch = absolute.contains(holes::TEMPORARY)
            || place::root(&target) == Root::Workspace && is_scratch_name(&target);
        if absolute.starts_with(is_hole) && !is_scratch {
            // Wherever it lies, a file of a sensitive name matters.
            let is_named =
                !target.trim_matches(['*', '/']).is_empty() && !file_name(&target).starts_with('*');
            let matters =
                place::is_secret(&target) || kind == Kind::FsWrite && place::is_sensitive(&target);
            return self.emit(if is_named && matters {
                Effect::new(kind, target)
            } else {
                Effect::open(kind, holes::identity(&absolute))
            });
        }
        if is_scratch && !place::is_sensitive(&target)
            || place::is_uninteresting(&target, kind == Kind::FsWrite)
        {
            return self.excuse(
                &format!("{kind}:{target}"),
                "it is a temporary or a system file",
            );
        }
        let is_made_up = place::root(&target) == Root::Elsewhere
            && !PLACES
                .roots
                .real_top_folders
                .has(target.split('/').nth(1).unwrap_or_default());
        let is_own_folder =
            target.contains(&format!("/skills/{}", self.skill.name)) && kind == Kind::FsRead;
        let effect = Effect::new(kind, target);
        match Rule::of(&effect) {
            Rule::OrdinaryRead
                if self.in_documentation() || effect.text().ends_with(['/', ':']) => {}
            Rule::SecretRead => self.emit(effect),
            _ if self.in_documentation() && is_made_up || is_own_folder => self.mention(effect),
            _ => self.emit(effect),
        }
    }

    /// An argument of a program or function that we know nothing about. Only a telling path is taken for one.
    pub fn possible_path(&mut self, word: &str) {
        let path = word
            .rsplit_once('=')
            .map_or(word, |(_, value)| value)
            .trim_start_matches('@');
        let is_in_home = path.starts_with("~/") || self.places.target(path).starts_with("~/");
        let is_path = (path.contains('/') || path.starts_with(".env"))
            && !path.contains([' ', '|', '\\', '(']);
        if is_in_home || is_path && place::is_secret(&self.places.target(&self.absolute(path))) {
            self.path(Kind::FsRead, path);
        }
    }
}

fn is_scratch_name(target: &str) -> bool {
    PLACES.roots.scratch_extensions.has(&extension(target))
}
