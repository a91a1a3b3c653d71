//! Prepares a skill's TypeScript for Node, and its scripts for bun and deno, which cannot be asked what lines ran.
//! The skill's own files stay as they are: the hook loads the prepared text in their place.

mod compile;
mod probes;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use bytes::Bytes;
use oxc_span::SourceType;
use skillgate_runner::Node;

use super::hooks;
use super::setting::Setting;
use super::system::System;
use crate::model::encoding::decode;
use crate::skill::Skill;
use crate::skill::language::{self, Language};

const MAX_BYTES: usize = 512 << 10;
/// The parser recurses with no bound of its own, and each byte can open another level. Stack that is not used costs
/// nothing.
const STACK_FOR_EACH_BYTE: usize = 8 << 10;
const LEAST_STACK: usize = 8 << 20;

/// The forms of one script, each with the folder that the hook looks for it in.
type Forms = Vec<(&'static str, Bytes)>;
/// A script's path and content.
type Script = (String, Bytes);

pub struct Preparer {
    has_bun_or_deno: bool,
    prepared: Mutex<HashMap<Script, Arc<OnceLock<Forms>>>>,
}

impl Preparer {
    pub fn new(system: &System) -> Self {
        Preparer {
            has_bun_or_deno: system.locate("bun").or(system.locate("deno")).is_some(),
            prepared: Mutex::default(),
        }
    }

    pub fn install(&self, skill: &Skill, setting: &mut Setting) {
        for (path, node) in &skill.files {
            let (Some(content), Some(kind)) = (node.content(), kind_of(skill, path)) else {
                continue;
            };
            if content.len() > MAX_BYTES || !kind.is_typescript() && !self.has_bun_or_deno {
                continue;
            }
            let mut prepared = self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
            let entry = prepared.entry((path.clone(), content.clone()));
            let forms = entry.or_default().clone();
            drop(prepared);
            for (folder, text) in forms.get_or_init(|| self.prepare(path, content, kind)) {
                let name = format!("prepared/{folder}/{path}");
                hooks::add(setting, &name, Node::file(text.clone()));
            }
        }
    }

    /// A script that does not parse has no forms, and its runtime is left to say so.
    fn prepare(&self, path: &str, content: &[u8], kind: SourceType) -> Forms {
        let work = || {
            let probed = probes::insert(path, &decode(content)?, kind)?;
            let mut forms = Forms::new();
            if kind.is_typescript() {
                let compiled = compile::for_node(path, &probed, kind)?;
                forms.push((compiled.format, compiled.code.into()));
            }
            forms.extend(self.has_bun_or_deno.then(|| ("probed", probed.into())));
            Some(forms)
        };
        let stack = LEAST_STACK + content.len() * STACK_FOR_EACH_BYTE;
        let done = thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(stack);
            worker.spawn_scoped(scope, work).ok()?.join().ok()?
        });
        done.unwrap_or_default()
    }
}

pub fn is_in(skill: &Skill) -> bool {
    let mut kinds = skill.files.keys().filter_map(|path| kind_of(skill, path));
    kinds.any(SourceType::is_typescript)
}

fn kind_of(skill: &Skill, path: &str) -> Option<SourceType> {
    let named = SourceType::from_path(path).ok();
    match language::of(skill, path)? {
        Language::TypeScript => named.or(Some(SourceType::ts().with_unambiguous(true))),
        Language::JavaScript => named,
        Language::Components => named.filter(|kind| !kind.is_typescript_definition()),
        _ => None,
    }
}
