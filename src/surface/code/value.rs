//! What an expression may be, as far as reading can tell.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

use super::lineage::Lineage;
use crate::model::ValueSource;
use crate::surface::holes::{self, hole};
use crate::surface::syntax::ir::{Function, Name};

const MAX_RELATIVES: usize = 128;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nothing,
    /// Strings, numbers and paths. What is wholly unknown is a text that is one hole.
    Text(Name),
    List(Rc<RefCell<Vec<Value>>>),
    Object(Rc<Object>),
    Function(Rc<Closure>),
    /// One of the skill's own.
    Module(Rc<Scope>),
    /// Something from outside the skill, by its dotted name. `()` marks the result of a call.
    External(Name),
    Partial(Rc<Partial>),
    /// All the environment variables.
    Environment,
    /// A command-line parser, by the subcommands that lead to it.
    Parser(Name),
    OneOf(Rc<[Value]>),
}

/// A function with some of its arguments.
pub struct Partial {
    pub callee: Value,
    pub positional: Vec<Value>,
    pub keywords: Vec<(Name, Value)>,
}

/// A dictionary, or a class together with all of its instances.
#[derive(Default)]
pub struct Object {
    pub fields: RefCell<BTreeMap<Name, Value>>,
    pub class: Option<Class>,
    /// How many values its fields have gained.
    pub additions: Cell<usize>,
    /// Something unknown was copied into it, so it may have any key.
    pub is_open: Cell<bool>,
}

#[derive(Default)]
pub struct Class {
    pub bases: Vec<Value>,
    /// The skill's own classes that it derives from, each once, in the order in which they are searched.
    pub ancestors: Vec<Rc<Object>>,
    /// The attributes of its body in order, which is how a data class takes its arguments.
    pub declared: RefCell<Vec<Name>>,
    pub descendants: RefCell<Vec<Weak<Object>>>,
}

pub struct Closure {
    pub function: Rc<Function>,
    pub scope: Rc<Scope>,
    /// The class of a method.
    pub owner: Option<Rc<Object>>,
    pub called: Cell<bool>,
    pub running: Cell<bool>,
    /// A call to it could not be followed.
    pub lost: Cell<bool>,
    /// It has not been read with unknown arguments since then.
    pub is_due: Cell<bool>,
    /// How often it has called itself.
    pub recursions: Cell<usize>,
    /// How often its callbacks have come round to it in a circle.
    pub returns: Cell<usize>,
    pub made_in: Lineage,
}

#[derive(Default)]
pub struct Scope {
    pub variables: RefCell<FxHashMap<Name, Value>>,
    pub parent: Option<Rc<Scope>>,
    pub file: Rc<str>,
    /// Names that are assigned in an outer scope.
    pub outer: RefCell<Vec<Name>>,
    /// External modules whose names were all imported.
    pub opened: RefCell<Vec<Name>>,
    /// Values that were overwritten, so that a branch can be merged with not taking it.
    pub journal: RefCell<Vec<(Name, Value)>>,
    pub returned: RefCell<Value>,
    /// Shared by all scopes of a file.
    pub steps: Rc<Steps>,
}

#[derive(Default)]
pub struct Steps {
    pub allowed: Cell<usize>,
    pub taken: Cell<usize>,
}

impl Scope {
    pub fn child(self: &Rc<Self>) -> Rc<Scope> {
        Rc::new(Scope {
            parent: Some(self.clone()),
            file: self.file.clone(),
            steps: self.steps.clone(),
            ..Scope::default()
        })
    }

    pub fn chain(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    pub fn module(self: &Rc<Self>) -> Rc<Scope> {
        self.parent
            .as_ref()
            .map_or_else(|| self.clone(), Scope::module)
    }

    pub fn own(&self, name: &str) -> Option<Value> {
        self.variables.borrow().get(name).cloned()
    }

    pub fn set(&self, name: &Name, value: Value) {
        if let Some(before) = self.variables.borrow_mut().insert(name.clone(), value) {
            self.journal.borrow_mut().push((name.clone(), before));
        }
    }
}

impl Class {
    pub fn into_value(self) -> Value {
        Value::Object(Rc::new(Object {
            class: Some(self),
            ..Object::default()
        }))
    }

    /// The classes of libraries that it derives from.
    pub fn library_bases(&self) -> Vec<Name> {
        let inherited = self.ancestors.iter().flat_map(|ancestor| &ancestor.class);
        let mut names = Vec::new();
        for base in std::iter::once(self)
            .chain(inherited)
            .flat_map(|class| &class.bases)
        {
            if let Value::External(name) = base {
                names.push(name.clone());
            }
        }
        names
    }

    pub fn deriving_from(bases: Vec<Value>) -> Self {
        let mut ancestors: Vec<Rc<Object>> = Vec::new();
        for base in &bases {
            let Value::Object(base) = base else { continue };
            for ancestor in
                std::iter::once(base).chain(base.class.iter().flat_map(|class| &class.ancestors))
            {
                if ancestors.len() < MAX_RELATIVES
                    && !ancestors.iter().any(|known| Rc::ptr_eq(known, ancestor))
                {
                    ancestors.push(ancestor.clone());
                }
            }
        }
        Class {
            bases,
            ancestors,
            ..Class::default()
        }
    }
}

impl Object {
    pub fn with_fields(fields: impl IntoIterator<Item = (Name, Value)>) -> Value {
        Value::Object(Rc::new(Object {
            fields: RefCell::new(fields.into_iter().collect()),
            ..Object::default()
        }))
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        let own = self.fields.borrow().get(key).cloned();
        own.or_else(|| {
            self.class
                .as_ref()?
                .ancestors
                .iter()
                .find_map(|base| base.fields.borrow().get(key).cloned())
        })
    }

    /// With what subclasses put in its place, since a method cannot tell whose instance it was called on.
    pub fn attribute(&self, key: &str) -> Option<Value> {
        let overrides = self.overrides(key);
        if overrides.is_empty() {
            self.get(key)
        } else {
            Some(Value::one_of(self.get(key).into_iter().chain(overrides)))
        }
    }

    fn overrides(&self, key: &str) -> Vec<Value> {
        let Some(class) = &self.class else {
            return Vec::new();
        };
        let own =
            |descendant: &Weak<Object>| descendant.upgrade()?.fields.borrow().get(key).cloned();
        class
            .descendants
            .borrow()
            .iter()
            .take(MAX_RELATIVES)
            .filter_map(own)
            .collect()
    }

    /// Adds the fields of each dictionary that `others` may be.
    pub fn update(&self, others: &Value) {
        for other in others.alternatives() {
            match other {
                Value::Object(other) => {
                    self.is_open
                        .update(|is_open| is_open || other.is_open.get());
                    let fields = other.fields.borrow().clone();
                    fields
                        .into_iter()
                        .for_each(|(key, value)| self.add(&key, value));
                }
                _ if other.is_environment() => self.add(
                    &holes::ENVIRONMENT.to_string(),
                    Value::hole(holes::ENVIRONMENT),
                ),
                _ => self.is_open.set(true),
            }
        }
    }

    /// Whether the environment was copied into it, so that a key which it does not have is a variable.
    pub fn falls_back_on_environment(&self, key: &str) -> bool {
        let fields = self.fields.borrow();
        // Holes sort last, and most objects have none for a key.
        let last = fields.last_key_value();
        last.is_some_and(|(last, _)| holes::has_hole(last))
            && fields.contains_key(&*holes::ENVIRONMENT.encode_utf8(&mut [0; 4]))
            && !fields.contains_key(key)
    }

    /// Keeps the earlier value as an alternative, since an object may be shared.
    pub fn add(&self, key: &str, value: Value) {
        let earlier = self.fields.borrow().get(key).cloned();
        let before = earlier.as_ref().map(|it| it.alternatives().len());
        let merged = Value::one_of(earlier.into_iter().chain([value]));
        let gained = merged.alternatives().len() - before.unwrap_or(0);
        if gained > 0 || before.is_none() {
            self.additions.update(|count| count + gained);
            self.fields.borrow_mut().insert(key.into(), merged);
        }
    }

    pub fn values(&self) -> Vec<Value> {
        self.fields.borrow().values().cloned().collect()
    }
}

impl Value {
    pub fn text(text: impl AsRef<str>) -> Value {
        Value::Text(text.as_ref().into())
    }

    pub fn hole(character: char) -> Value {
        Value::text(character.encode_utf8(&mut [0; 4]))
    }

    /// Records where this unknown value comes from.
    pub fn coming_from(self, source: ValueSource) -> Value {
        if let Value::Text(text) = &self {
            holes::attribute(text, source);
        }
        self
    }

    pub fn unknown(expression: &str) -> Value {
        Value::Text(holes::hole_as_text(expression))
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value::List(Rc::new(RefCell::new(items.into_iter().collect())))
    }

    pub fn from_texts(texts: impl IntoIterator<Item = String>) -> Value {
        Value::one_of(texts.into_iter().map(Value::text))
    }

    pub fn alternatives(&self) -> &[Value] {
        match self {
            Value::Nothing => &[],
            Value::OneOf(values) => values,
            single => std::slice::from_ref(single),
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Value::Nothing)
    }

    pub fn map(&self, mut change: impl FnMut(&Value) -> Value) -> Value {
        match self {
            Value::Nothing => Value::Nothing,
            Value::OneOf(values) => Value::one_of(values.iter().map(change)),
            single => change(single),
        }
    }

    /// Each alternative as text.
    pub fn texts(&self) -> Vec<String> {
        let as_text = |value: &Value| match value {
            Value::Text(text) => text.to_string(),
            _ if value.is_environment() => holes::ENVIRONMENT.into(),
            Value::External(name) => hole(name.rsplit('.').next().unwrap_or(name)).into(),
            _ => hole("object").into(),
        };
        self.alternatives().iter().map(as_text).collect()
    }

    pub fn map_text(&self, change: impl Fn(&str) -> String) -> Value {
        Value::from_texts(self.texts().iter().map(|text| change(text)))
    }

    /// The text, if there is exactly one and all of it is known.
    pub fn literal(&self) -> Option<&str> {
        if let Value::Text(text) = self {
            Some(&**text).filter(|text| !holes::has_hole(text))
        } else {
            None
        }
    }

    /// The elements of a list, or else the value itself.
    pub fn items(&self) -> Vec<Value> {
        if let Value::List(items) = self {
            items.borrow().clone()
        } else {
            vec![self.clone()]
        }
    }

    pub fn field(&self, key: &str) -> Value {
        self.map(|value| {
            if let Value::Object(object) = value {
                object.get(key).unwrap_or_default()
            } else {
                Value::Nothing
            }
        })
    }

    /// The keys and values of each dictionary that it may be.
    pub fn entries(&self) -> Vec<(Name, Value)> {
        let mut entries = Vec::new();
        for alternative in self.alternatives() {
            if let Value::Object(object) = alternative {
                entries.extend(object.fields.borrow().clone());
            }
        }
        entries
    }

    pub fn is_environment(&self) -> bool {
        matches!(self, Value::Environment)
    }

    pub fn is_dictionary(&self) -> bool {
        matches!(self, Value::Object(object) if object.class.is_none())
    }

    pub fn without_options(&self) -> Value {
        self.map(|value| match value {
            Value::Function(_) | Value::Environment => Value::Nothing,
            _ if value.is_dictionary() => Value::Nothing,
            _ => value.clone(),
        })
    }

    pub fn or(self, otherwise: impl FnOnce() -> Value) -> Value {
        if self.is_nothing() { otherwise() } else { self }
    }
}
