//! Paths as Windows writes them, and the drives that hold something other than files.

use std::rc::Rc;

use skillgate_catalogue::libraries::{Returns, Role};

use crate::surface::code::arguments::{Arguments, Invocation};
use crate::surface::code::lists::elements;
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::{Scope, Value};
use crate::surface::holes::{self, is_hole};

const READING: [Role; 5] = [
    Role::Read,
    Role::ReadTree,
    Role::List,
    Role::Value,
    Role::Enter,
];
const WRITING: [Role; 3] = [Role::Write, Role::WriteTree, Role::MakeFolder];

/// A drive's letter becomes a folder at the root, so that the path is not taken for a relative one.
pub fn with_slashes(path: &str) -> String {
    if path.starts_with(r"\\") || path.contains('\n') {
        return path.into();
    }
    let path = path.replace('\\', "/");
    match path.as_bytes() {
        [letter, b':', b'/', ..] if letter.is_ascii_alphabetic() => format!("/{path}"),
        _ => path,
    }
}

/// A backslash in a program's argument may as well be part of a pattern or of code.
pub fn as_argument(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "\\/._-~:@=*".contains(letter);
    let is_path = word
        .chars()
        .all(|letter| is_plain(letter) || is_hole(letter));
    match is_path && !word.starts_with('\\') {
        true => with_slashes(word),
        false => word.into(),
    }
}

/// The drive in lower case and the rest, as for `Env:PATH` and `HKCU:/Software`. A share's drive is `//`.
fn other_drive(path: &str) -> Option<(String, &str)> {
    if let Some(share) = path.strip_prefix(r"\\") {
        return Some(("//".into(), share));
    }
    let (drive, rest) = path.split_once(':')?;
    let is_name = drive
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "./".contains(it));
    let is_drive = rest.starts_with(':') || drive.len() > 1 && !drive.contains(['.', '/']);
    (is_name && is_drive && !rest.starts_with("//"))
        .then(|| (drive.to_lowercase(), rest.trim_start_matches('/')))
}

fn slashed(value: &Value) -> Value {
    let of_texts = |value: &Value| {
        value.map(|value| match value {
            Value::Text(text) => Value::text(with_slashes(text)),
            other => other.clone(),
        })
    };
    value.map(|value| match value {
        Value::List(_) => Value::list(value.items().iter().map(of_texts)),
        other => of_texts(other),
    })
}

/// Scripts start with an empty path and fill it in later. Joined to a name, it must not pass for the root.
fn without_empty(paths: &Value) -> Value {
    let mut kept = paths.alternatives().to_vec();
    kept.retain(|path| path.literal() != Some(""));
    Value::one_of(kept)
}

/// Whether any of the call's arguments is a path.
fn takes_paths(call: Invocation) -> bool {
    let is_path = |role: &Role| {
        READING.contains(role) && *role != Role::Value
            || WRITING.contains(role)
            || matches!(role, Role::Search | Role::Source | Role::Folder)
    };
    call.entry.roles.keys().any(is_path) || makes_path(call)
}

fn makes_path(call: Invocation) -> bool {
    use Returns::*;
    matches!(
        call.entry.returns,
        Some(JoinedPath | ResolvedPath | Parent | FileName)
    )
}

impl Evaluator<'_, '_> {
    /// A call of a cmdlet or a method that the catalogue has an entry for.
    pub(super) fn invoke(&mut self, call: Invocation, scope: &Rc<Scope>) -> Value {
        if !takes_paths(call) {
            return self.invoke_as_given(call, scope);
        }
        let Arguments {
            receiver,
            positional,
            keywords,
        } = call.arguments;
        let each = |value: &Value| match makes_path(call) {
            true => slashed(&without_empty(&elements(value))),
            false => slashed(value),
        };
        let named = keywords.iter();
        let arguments = &Arguments {
            receiver: slashed(receiver),
            positional: positional.iter().map(each).collect(),
            keywords: named.map(|(name, it)| (name.clone(), each(it))).collect(),
        };
        let call = Invocation { arguments, ..call };
        if makes_path(call) && arguments.at(0).is_nothing() {
            return self.computed(call.name, &arguments.positional);
        }
        if let Some(items) = self.on_other_drives(call) {
            return items;
        }
        let written = self.invoke_as_given(call, scope);
        self.note_written(call);
        written
    }

    fn invoke_as_given(&mut self, call: Invocation, scope: &Rc<Scope>) -> Value {
        let found = self.perform(call, scope);
        let built = call
            .entry
            .returns
            .and_then(|it| self.result(it, call, scope));
        let object = format!("{}()", call.name);
        built.unwrap_or(found).or(|| match call.entry.returns {
            Some(Returns::Nothing) => Value::Nothing,
            _ if self.runtime.is_listed(&object) => self.external(&object),
            _ => self.computed(call.name, &Vec::from_iter(call.arguments.all().cloned())),
        })
    }

    /// `None` if the call is left to act on files.
    fn on_other_drives(&mut self, call: Invocation) -> Option<Value> {
        let (mut items, mut has_files) = (Vec::new(), false);
        for role in READING.into_iter().chain(WRITING) {
            for path in elements(&Value::one_of(call.each(role))).texts() {
                match other_drive(&path) {
                    Some((drive, rest)) => items.push(self.on_drive(&drive, rest, role, call)),
                    None => has_files = true,
                }
            }
        }
        (!items.is_empty() && !has_files).then(|| Value::one_of(items))
    }

    fn on_drive(&mut self, drive: &str, item: &str, role: Role, call: Invocation) -> Value {
        let name = Value::text(
            item.to_uppercase()
                .replace('*', &holes::ENVIRONMENT.to_string()),
        );
        match drive {
            "env" if WRITING.contains(&role) => self.export(&name, &call.get(Role::Send)),
            "env" if item.trim_matches('*').is_empty() => self.send(&Value::Environment),
            "env" => return self.read_variable(&name),
            "//" => self.out.host(item),
            _ => {
                let what = format!("{} on the drive {drive}:", call.name);
                self.unknown(&what, &call.arguments.fingerprint());
            }
        }
        Value::unknown(&format!("{drive}:{item}"))
    }

    /// So that a file which is run later is known for what it holds.
    fn note_written(&mut self, call: Invocation) {
        let content = match call.entry.roles.contains_key(&Role::Url) {
            true => Value::hole(holes::DOWNLOAD),
            false => elements(&call.get(Role::Send)),
        };
        for path in elements(&call.get(Role::Write)).texts() {
            for text in content.texts() {
                self.out.note_written(&path, &text);
            }
        }
    }
}
