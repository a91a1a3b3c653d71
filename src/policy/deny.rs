//! A `deny` rule, which holds however its target is spelled.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::matching::path_matches;
use crate::model::place::{self, Places};
use crate::model::{Effect, Kind, Pattern, file_name};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Pattern", into = "Pattern")]
pub struct DenyRule {
    pub written: Pattern,
    /// The same rule as targets would be written.
    others: Vec<Pattern>,
}

impl From<Pattern> for DenyRule {
    fn from(written: Pattern) -> Self {
        DenyRule {
            written,
            others: Vec::new(),
        }
    }
}

impl From<DenyRule> for Pattern {
    fn from(rule: DenyRule) -> Self {
        rule.written
    }
}

impl DenyRule {
    pub fn spellings(&self) -> impl Iterator<Item = &Pattern> {
        [&self.written].into_iter().chain(&self.others)
    }

    pub fn includes(&self, kind: Kind, target: &str) -> bool {
        self.spellings().any(|rule| rule.includes(kind, target))
    }

    /// `machine` has each way to write the home folder and the project.
    pub fn spell_for(&mut self, machine: &[Places]) {
        let Pattern(effect) = &self.written;
        let text = effect.text();
        let texts = match effect.kind {
            Kind::FsRead | Kind::FsWrite => path_spellings(text, machine),
            Kind::ProcExec if text.contains('/') && !file_name(text).contains('*') => {
                vec![file_name(text).into()]
            }
            Kind::NetEgress | Kind::NetListen => vec![text.trim_end_matches('.').into()],
            _ => Vec::new(),
        };
        for text in texts {
            let other = Pattern(Effect::new(effect.kind, text));
            if other != self.written && !self.others.contains(&other) {
                self.others.push(other);
            }
        }
    }
}

fn path_spellings(pattern: &str, machine: &[Places]) -> Vec<String> {
    if pattern.starts_with('*') && !pattern.contains('/') {
        return vec![format!("**/{pattern}")];
    }
    if pattern.starts_with('*') || pattern.starts_with("skill:") {
        return Vec::new();
    }
    let mut spellings = Vec::new();
    for places in machine {
        let absolute = places.absolute(pattern);
        spellings.extend(beneath_home(&absolute, &places.home));
        spellings.extend([places.target(&absolute), absolute]);
    }
    spellings
}

/// The `~/` form of a pattern that starts with `home`, or with a wildcard for it such as `/home/*`.
pub fn beneath_home(pattern: &str, home: &str) -> Option<String> {
    let depth = home.split('/').count();
    let parts: Vec<_> = pattern.split('/').collect();
    let start = parts.get(..depth)?.join("/");
    let rest = parts[depth..].join("/");
    (depth > 1 && !start.contains("**") && path_matches(&start, home)).then(|| format!("~/{rest}"))
}

/// The home folder and the project that the policy at `file` speaks of, as they are given and with links resolved.
pub fn machine_of(file: &Path) -> Vec<Places> {
    let Some(home) = std::env::home_dir() else {
        return Vec::new();
    };
    let here = std::env::current_dir().unwrap_or_default();
    let file = here.join(file);
    // The user's own policy serves whichever project they are in.
    let project = match file.parent() {
        Some(folder) if here.starts_with(folder) || !folder.ends_with("skillgate") => folder,
        _ => &here,
    };
    let text = |path: &Path| place::join("/", &path.to_string_lossy());
    let real = |path: &Path| text(path.canonicalize().as_deref().unwrap_or(path));
    let places = |home, workspace| Places {
        skill: String::new(),
        workspace,
        home,
    };
    vec![
        places(text(&home), text(project)),
        places(real(&home), real(project)),
    ]
}
