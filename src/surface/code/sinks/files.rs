//! Records the files and folders that a call uses.

use skillgate_catalogue::conventions::CONVENTIONS;

use crate::model::account::Cause;
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind};
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::Value;
use crate::surface::holes::{self, has_hole, is_hole, starred};

impl Evaluator<'_, '_> {
    pub fn paths(&mut self, kind: Kind, paths: &Value) {
        for path in paths.texts() {
            self.let_go(&path);
            for place in self.places_behind(&path) {
                let effect = Effect::new(kind, &place);
                if !self
                    .out
                    .reading
                    .surface
                    .real()
                    .any(|known| known.covers(&effect))
                {
                    self.out.gap(Cause::Unfollowed(place), kind.name());
                }
            }
            self.out
                .path(kind, path.strip_prefix("file://").unwrap_or(&path));
        }
    }

    pub fn open(&mut self, paths: &Value, mode: &Value) {
        let (mut reads, mut writes) = (false, false);
        for mode in mode.alternatives() {
            // A flag that writes is a letter in the catalogue. An archive's mode goes on to name its compression.
            let Value::Text(mode) = mode else { continue };
            let letters = mode.split([':', '|']).next().unwrap_or_default();
            let is_flags =
                has_hole(letters) || letters.parse::<u32>().is_ok_and(|flags| flags % 4 != 0);
            reads |= letters.contains('r');
            writes |=
                is_flags || letters.contains(['w', 'a', 'x', '+']) || matches!(letters, "c" | "n");
        }
        if writes {
            self.paths(Kind::FsWrite, paths);
        }
        if reads || !writes {
            self.paths(Kind::FsRead, paths);
        }
    }

    pub fn open_database(&mut self, addresses: &Value) {
        let changes_data = self.holds_changing_sql();
        for address in addresses
            .texts()
            .iter()
            .filter(|address| !address.contains(":memory:"))
        {
            let (path, options) = match address.strip_prefix("file:") {
                Some(uri) => uri.split_once('?').unwrap_or((uri, "")),
                None => (address.as_str(), ""),
            };
            self.out.path(Kind::FsRead, path);
            if changes_data && !options.contains("mode=ro") {
                self.out.path(Kind::FsWrite, path);
            }
        }
    }

    fn holds_changing_sql(&mut self) -> bool {
        let (skill, file) = (self.out.skill, &self.out.site.file);
        *self.changes_data.entry(file.clone()).or_insert_with(|| {
            let source = skill.text(file).unwrap_or_default();
            let lower = source.to_lowercase();
            CONVENTIONS
                .changing_sql
                .any(|start| lower.contains(start) || source.contains(start))
        })
    }

    /// A statement that names its file by a parameter is a gap.
    pub fn execute_sql(&mut self, scripts: &Value) {
        for script in scripts.texts() {
            for statement in script.split(';').map(str::trim) {
                let lower = statement.to_lowercase();
                let Some(verb) = CONVENTIONS
                    .opening_sql
                    .iter()
                    .find(|it| lower.starts_with(it))
                else {
                    continue;
                };
                match statement.split(['\'', '"']).nth(1) {
                    Some(path) => self.open_database(&Value::text(path)),
                    None => self
                        .out
                        .gap(Cause::Unknown(verb.trim().to_uppercase()), statement),
                }
            }
        }
    }

    /// Reads all that matches `patterns`, and lists the matches.
    pub fn search(&mut self, patterns: &Value) -> Value {
        self.paths(Kind::FsRead, patterns);
        Value::list([patterns.map_text(|pattern| holes::found_by(&self.out.absolute(pattern)))])
    }

    pub fn make_folder(&mut self, paths: &Value) {
        for path in paths.texts() {
            match place::target(&self.out.absolute(&path)).ends_with(['/', ':']) {
                true => self.out.excuse(
                    &format!("making {}", starred(&path)),
                    "that folder is always there",
                ),
                false => self.out.path(Kind::FsWrite, &path),
            }
        }
    }

    /// The file's name is chance, so the folder is what is written.
    pub fn scratch_in(&mut self, folders: &Value) {
        for folder in folders.texts() {
            let target = place::target(&starred(&self.out.absolute(&folder)));
            if self.leads_out(&folder) || place::is_sensitive(&target) {
                self.out.path(Kind::FsWrite, &folder);
            }
        }
    }

    /// The way back is often out of sight, and must not make a write to the workspace pass for a temporary one. So
    /// only a move to the outside is followed.
    pub fn enter(&mut self, folders: &Value) {
        self.out.site.folder = self.visit(folders);
    }

    /// Moves to one of `folders` for the length of a call. Returns the folder to go back to.
    pub fn work_in(&mut self, folders: &Value) -> Option<String> {
        let first = folders
            .texts()
            .first()
            .map(|folder| self.out.absolute(folder));
        let inner = self.visit(folders).or(first);
        std::mem::replace(&mut self.out.site.folder, inner)
    }

    /// Whatever works in an outside folder can read it. Returns the first such folder.
    fn visit(&mut self, folders: &Value) -> Option<String> {
        let mut outside = folders.texts();
        outside.retain(|folder| self.leads_out(folder));
        for folder in &outside {
            self.out.path(Kind::FsRead, folder);
        }
        outside.first().map(|folder| self.out.absolute(folder))
    }

    fn leads_out(&self, folder: &str) -> bool {
        let folder = self.out.absolute(folder);
        !folder.starts_with(is_hole)
            && matches!(
                place::root(&place::target(&folder)),
                Root::Home | Root::System | Root::Elsewhere
            )
    }

    pub fn read_if_secret(&mut self, words: &Value) {
        for word in words.texts() {
            let is_path = word.contains('/') && !word.contains([' ', '\n']);
            if is_path && place::is_secret(&self.out.places.target(&word)) {
                self.out.possible_path(&word);
            }
        }
    }

    pub fn write_if_path(&mut self, words: &Value) {
        for word in words
            .texts()
            .iter()
            .filter(|word| word.contains(['.', '/']))
        {
            self.out.path(Kind::FsWrite, word);
        }
    }
}
