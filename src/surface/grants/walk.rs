//! The state of a walk through one manifest or header.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use skillgate_catalogue::agents::{AGENTS, Format};

use super::components::Components;
use super::effects;
use crate::model::account::LineKind;
use crate::model::short_hash;
use crate::skill::resolve_link;
use crate::surface::collector::Collector;
use crate::surface::layout::Node;

const MAX_NAME_BYTES: usize = 160;

/// What a key weighs that its format does not list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unlisted {
    Grant,
    /// Headers carry many keys for people.
    Note,
    /// It lies beneath an inert key.
    Inert,
    /// A grant already stands for it.
    Covered,
    /// The file may be some other program's.
    Foreign,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Manifest {
    pub path: String,
    pub format: &'static str,
    /// The folder of its plugin, which the paths in it start from.
    pub root: String,
    pub unlisted: Unlisted,
}

/// The table that a key belongs to.
#[derive(Clone)]
pub struct Scope {
    pub format: &'static Format,
    /// How findings name the table. Empty at the top of a file.
    pub owner: String,
    /// What its restrictions apply to.
    pub subject: String,
    /// The folder that its paths start from.
    pub root: String,
    pub unlisted: Unlisted,
}

pub struct Walk<'w, 'a> {
    pub out: &'w mut Collector<'a>,
    pub components: &'w mut Components,

    /// The other manifests that this one names.
    pub pointed_to: Vec<Manifest>,
    inert_lines: Vec<RangeInclusive<u32>>,
    /// An inert key can share a line with these ends of other keys.
    live_lines: BTreeSet<u32>,
}

impl Scope {
    pub fn label(&self, key: &str) -> String {
        match self.owner.as_str() {
            "" => key.into(),
            owner => format!("{owner}, {key}"),
        }
    }

    pub fn inner(&self, format: &str, owner: String) -> Scope {
        Scope {
            format: Format::named(format),
            owner: shortened(owner),
            subject: self.subject.clone(),
            root: self.root.clone(),
            unlisted: match self.unlisted {
                // Only headers have live tables beneath an inert key.
                Unlisted::Inert => Unlisted::Note,
                other => other,
            },
        }
    }

    /// Where one of its paths leads. `None` if that is out of the skill.
    pub fn local(&self, path: &str) -> Option<String> {
        let path = with_root(path, ".", |_| true);
        if path.contains([':', '$', '~', '\\']) {
            return None;
        }
        resolve_link(
            format!("{}/manifest", self.root).trim_start_matches('/'),
            &path,
        )
    }

    pub fn with(&self, unlisted: Unlisted) -> Scope {
        Scope {
            unlisted,
            ..self.clone()
        }
    }
}

impl<'w, 'a> Walk<'w, 'a> {
    pub fn new(out: &'w mut Collector<'a>, components: &'w mut Components) -> Self {
        out.stay_at_line();
        Walk {
            out,
            components,
            pointed_to: Vec::new(),
            inert_lines: Vec::new(),
            live_lines: BTreeSet::new(),
        }
    }

    pub fn inert(&mut self, node: Node) {
        self.inert_lines.extend(node.lines());
    }

    pub fn not_inert(&mut self, node: Node) {
        self.out.site.line = node.line;
        self.live_lines.insert(node.line);
        self.live_lines
            .extend(node.lines().map(|lines| *lines.end()));
    }

    /// A key that the format does not list, or a value of a shape that its key does not take.
    pub fn unlisted(&mut self, scope: &Scope, key: &str, node: Node) {
        if scope.unlisted == Unlisted::Inert {
            return self.inert(node);
        }
        self.not_inert(node);
        match scope.unlisted {
            Unlisted::Grant => effects::setting(self.out, &scope.label(key), node.value),
            Unlisted::Note => effects::unknown_key(self.out, &scope.label(key)),
            Unlisted::Foreign => self.out.excuse(key, "no agent is known to load this file"),
            Unlisted::Inert | Unlisted::Covered => {}
        }
    }

    pub fn is_all_inert(&self) -> bool {
        self.live_lines.is_empty()
    }

    pub fn claim_inert_lines(&mut self) {
        let lines: BTreeSet<u32> = self.inert_lines.drain(..).flatten().collect();
        for line in lines.difference(&self.live_lines) {
            self.out.claim_lines(*line..=*line, LineKind::Inert);
        }
    }
}

/// A name is copied for each key beneath it, so a long one goes by its start and its hash.
pub fn shortened(name: String) -> String {
    if name.len() <= MAX_NAME_BYTES {
        return name;
    }
    let start = &name[..name.floor_char_boundary(MAX_NAME_BYTES / 2)];
    format!("{start}… {}", short_hash(&name))
}

/// `text` with `root` in place of the wanted variables that stand for a plugin's folder.
pub fn with_root(text: &str, root: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    let mut text = text.replace("${/}", "/");
    for name in AGENTS.all().flat_map(|agent| agent.root_variables.iter()) {
        if is_wanted(name) {
            text = text.replace(&format!("${{{name}}}"), root);
        }
    }
    text
}
