//! Code that is run but is no file of the skill: what a script wrote itself, and what cannot be seen at all.

use super::state::Collector;
use crate::model::account::Cause;
use crate::model::matching::path_matches;
use crate::model::place::{self, Root};
use crate::skill::language;
use crate::surface::holes::{MAX_TEXT_BYTES, has_hole, starred};

impl Collector<'_> {
    /// Any branch may have written the file, so `text` is added to what it may hold already.
    pub fn note_written(&mut self, path: &str, text: &str) {
        let path = self.absolute(path);
        if path == "/dev/null" {
            return;
        }
        let key = (self.site.file.clone(), path);
        let content = self.written.entry(key).or_default();
        if content.len() < MAX_TEXT_BYTES && !content.contains(text) {
            content.extend((!content.is_empty()).then_some('\n'));
            content.push_str(text);
        }
    }

    pub fn written_to(&self, path: &str) -> Option<String> {
        let key = (self.site.file.clone(), self.absolute(path));
        self.written.get(&key).cloned()
    }

    /// Whether all that is known of `path` fits the end of the path of one of the skill's scripts.
    fn may_be_own_script(&self, path: &str) -> bool {
        let pattern = starred(path).replace("/./", "/");
        let tail = pattern.trim_start_matches(['*', '/']);
        let fits = |file: &String| {
            path_matches(&format!("/**/{tail}"), &format!("/{file}"))
                && language::of(self.skill, file).is_some()
        };
        has_hole(path) && !pattern.starts_with('/') && self.skill.files.keys().any(fits)
    }

    pub fn unseen_script(&mut self, path: &str) {
        let target = self.places.target(&starred(&self.absolute(path)));
        if self.in_documentation() {
            self.excuse(&target, "instructions speak of the project's own scripts");
        } else if place::root(&target) == Root::Skill || self.may_be_own_script(path) {
            self.excuse(&target, "each script of the skill is read by itself");
        } else {
            let what = format!("the script {}", starred(path));
            self.gap(Cause::Unknown(what), path);
        }
    }
}
