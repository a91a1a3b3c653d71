//! Looks a dotted name up in the catalogue of one runtime.

use std::cell::RefCell;
use std::rc::Rc;
use std::thread::LocalKey;

use rustc_hash::FxHashMap;
use skillgate_catalogue::Shelf;
use skillgate_catalogue::libraries::{
    ANY_OBJECT, Call, Constant, DOTNET, Kind, Library, NODE, PYTHON,
};

use crate::model::matching::name_matches;
use crate::skill::language::Language;
use crate::surface::holes::has_hole;

#[derive(Clone, Copy, PartialEq)]
pub enum Runtime {
    Python,
    Node,
    PowerShell,
}

/// What the catalogue says of a call for which it has no entry.
#[derive(Clone, Copy, PartialEq)]
pub enum Unlisted {
    Inert,
    /// It belongs to something that is catalogued whole.
    Unknown,
    /// A method of what a standard call returned.
    OnResult,
    /// It is no part of the runtime.
    Foreign,
}

/// Answers of the catalogue, by runtime and name. A script asks for the same few names over and over.
type Answers<T> = RefCell<[FxHashMap<Box<str>, T>; 3]>;

const MAX_ANSWERS: usize = 1 << 14;

thread_local! {
    static CANONICAL: Answers<Rc<str>> = Answers::default();
    static ENTRIES: Answers<Vec<&'static Call>> = Answers::default();
    static UNLISTED: Answers<Unlisted> = Answers::default();
    static INSPECTING: Answers<bool> = Answers::default();
}

/// The library's part of a dotted name.
pub fn top(name: &str) -> &str {
    name.split(['.', '(']).next().unwrap_or(name)
}

pub fn last(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl Runtime {
    pub fn of(language: &Language) -> Option<Runtime> {
        match language {
            Language::Python => Some(Runtime::Python),
            Language::PowerShell => Some(Runtime::PowerShell),
            Language::Shell | Language::Other(_) => None,
            _ => Some(Runtime::Node),
        }
    }

    pub fn language(self) -> Language {
        match self {
            Runtime::Python => Language::Python,
            Runtime::Node => Language::JavaScript,
            Runtime::PowerShell => Language::PowerShell,
        }
    }

    /// The module that holds the names which need no import.
    pub fn globals(self) -> &'static str {
        match self {
            Runtime::Python => "builtins",
            Runtime::Node => "globalThis",
            Runtime::PowerShell => "$",
        }
    }

    pub fn shelf(self) -> &'static Shelf<Library> {
        match self {
            Runtime::Python => &PYTHON,
            Runtime::Node => &NODE,
            Runtime::PowerShell => &DOTNET,
        }
    }

    pub fn library(self, name: &str) -> Option<&'static Library> {
        self.shelf().get(top(name))
    }

    pub fn kind(self, name: &str) -> Kind {
        self.library(name)
            .map_or(Kind::Package, |library| library.kind)
    }

    /// Whether `name` is a module in which a function could do anything.
    pub fn is_powerful(self, name: &str) -> bool {
        top(name) == name && self.kind(name) == Kind::Powerful
    }

    pub fn constant(self, name: &str) -> Option<&'static Constant> {
        self.library(name)?.constants.get(name)
    }

    fn remembered<T: Clone>(
        self,
        answers: &'static LocalKey<Answers<T>>,
        name: &str,
        look_up: fn(Self, &str) -> T,
    ) -> T {
        if let Some(known) = answers.with_borrow(|all| all[self as usize].get(name).cloned()) {
            return known;
        }
        let answer = look_up(self, name);
        answers.with_borrow_mut(|all| {
            let own = &mut all[self as usize];
            if own.len() == MAX_ANSWERS {
                own.clear();
            }
            own.insert(name.into(), answer.clone());
        });
        answer
    }

    /// The name under which the catalogue has `name`.
    pub fn canonical(self, name: &str) -> Rc<str> {
        self.remembered(&CANONICAL, name, Self::find_canonical)
    }

    fn find_canonical(self, name: &str) -> Rc<str> {
        let Some(library) = self.library(name) else {
            return name.into();
        };
        if let Some(original) = library.aliases.get(name) {
            return original.as_str().into();
        }
        let Some((owner, member)) = name.rsplit_once('.').filter(|_| !self.is_listed(name)) else {
            return name.into();
        };
        if let Some(model) = library.like.as_ref().filter(|_| owner == top(name)) {
            return self.canonical(&format!("{model}.{member}"));
        }
        if owner == self.globals() {
            return member.into();
        }
        // A module of Python has those that it imports as members, as in `shutil.os`.
        let imported = member.trim_start_matches('_');
        let is_module =
            self == Runtime::Python && library.kind.is_standard() && !owner.contains('(');
        match is_module && self.is_powerful(imported) {
            true => imported.into(),
            false => name.into(),
        }
    }

    /// The entries for a call of `name`, in the order of their file.
    pub fn entries(self, name: &str) -> Vec<&'static Call> {
        self.remembered(&ENTRIES, name, Self::find_entries)
    }

    fn find_entries(self, name: &str) -> Vec<&'static Call> {
        let Some(library) = self.library(name) else {
            return Vec::new();
        };
        let (owner, member) = name.rsplit_once('.').unwrap_or_default();
        let describes = |call: &&Call| {
            let owners = if call.on.is_empty() {
                &library.names
            } else {
                &call.on
            };
            call.itself && owners.has(name)
                || owners.has(owner) && call.names.any(|known| self.is_spelling(known, member))
        };
        library.calls.iter().filter(describes).collect()
    }

    /// The entries for a method of this name on an object of which nothing is known.
    pub fn entries_for_any_object(self, method: &str) -> Vec<&'static Call> {
        self.entries(&[ANY_OBJECT, ".", method].concat())
    }

    /// Whether a method of this name only works on its arguments or sets up a test double, whatever it is called on.
    pub fn only_inspects(self, method: &str) -> bool {
        self.remembered(&INSPECTING, method, |runtime, method| {
            let library = runtime.library(ANY_OBJECT);
            library.is_some_and(|library| runtime.is_inert(library, ANY_OBJECT, method))
        })
    }

    /// Whether the catalogue has anything to say of `name` itself.
    pub fn is_listed(self, name: &str) -> bool {
        let Some(library) = self.library(name) else {
            return false;
        };
        let (owner, member) = name.rsplit_once('.').unwrap_or_default();
        library.constants.contains_key(name)
            || library.aliases.contains_key(name)
            || self.has_members(name)
            || self.is_inert(library, owner, member)
            || !self.entries(name).is_empty()
    }

    /// Whether the catalogue lists members of this module or object.
    pub fn has_members(self, name: &str) -> bool {
        self.library(name).is_some_and(|library| {
            library.inert.contains_key(name) || library.calls.iter().any(|call| call.on.has(name))
        })
    }

    pub fn unlisted(self, name: &str) -> Unlisted {
        self.remembered(&UNLISTED, name, Self::find_unlisted)
    }

    fn find_unlisted(self, name: &str) -> Unlisted {
        let Some(library) = self.library(name) else {
            return Unlisted::Foreign;
        };
        let (owner, rest) = nearest_owner(library, name);
        let member = top(rest);
        let is_on_result = rest.contains("().");
        let is_inert = self.is_inert(library, owner, member);
        match library.kind {
            Kind::Package | Kind::Namespace if !is_inert => Unlisted::Foreign,
            // The call that made the object has had its own verdict.
            kind if kind.is_standard() && is_on_result => Unlisted::OnResult,
            kind if !is_inert
                && (kind.is_whole() || kind.is_standard() && library.inert.contains_key(owner)) =>
            {
                let is_on_constant = member != rest
                    && !member.contains(char::is_lowercase)
                    && !has_hole(member)
                    && !self.is_listed(&format!("{owner}.{member}"));
                match is_on_constant || self.only_inspects(last(name)) {
                    true => Unlisted::Inert,
                    false => Unlisted::Unknown,
                }
            }
            _ => Unlisted::Inert,
        }
    }

    fn is_inert(self, library: &Library, owner: &str, member: &str) -> bool {
        let members = library.inert.get(owner);
        members.is_some_and(|members| members.any(|known| self.is_spelling(known, member)))
    }

    /// Node has each of many functions twice, as `stat` and `statSync`.
    fn is_spelling(self, known: &str, member: &str) -> bool {
        known == member
            || self == Runtime::Node && member.strip_suffix("Sync") == Some(known)
            || known.contains('*') && name_matches(known, member)
    }
}

/// The longest start of `name` whose inert members are listed, or else the library, and what follows it.
fn nearest_owner<'a>(library: &Library, name: &'a str) -> (&'a str, &'a str) {
    for (dot, _) in name.rmatch_indices('.') {
        if library.inert.contains_key(&name[..dot]) {
            return (&name[..dot], &name[dot + 1..]);
        }
    }
    let library = top(name);
    (library, name[library.len()..].trim_start_matches('.'))
}
