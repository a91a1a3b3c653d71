//! The arguments of a call, and which of them fills a role of its entry in the catalogue.

use skillgate_catalogue::libraries::{Call, Role, Selector, Step};

use super::value::Value;
use crate::surface::syntax::ir::Name;

#[derive(Clone, Default)]
pub struct Arguments {
    /// The object that a method of a library is called on.
    pub receiver: Value,
    pub positional: Vec<Value>,
    pub keywords: Vec<(Name, Value)>,
}

/// A call together with its entry.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub name: &'a str,
    pub entry: &'static Call,
    pub arguments: &'a Arguments,
}

impl Arguments {
    pub fn of(positional: Vec<Value>) -> Self {
        Arguments {
            positional,
            ..Arguments::default()
        }
    }

    pub fn on(&self, receiver: Value) -> Self {
        Arguments {
            receiver,
            ..self.clone()
        }
    }

    pub fn without_first(&self, count: usize) -> Self {
        Arguments {
            positional: self.positional.iter().skip(count).cloned().collect(),
            ..self.clone()
        }
    }

    /// Whether both fill the same parameters in the same way.
    pub fn is_shaped_like(&self, other: &Arguments) -> bool {
        let [ours, theirs] = [self, other].map(|it| it.keywords.iter().map(|(name, _)| name));
        self.positional.len() == other.positional.len() && ours.eq(theirs)
    }

    /// Makes each argument also what it is in `other`, which has the same shape, so that one call stands for both.
    pub fn widen(&mut self, other: &Arguments) {
        let named = self.keywords.iter_mut().map(|(_, value)| value);
        for (ours, theirs) in self.positional.iter_mut().chain(named).zip(other.all()) {
            *ours = Value::one_of([ours.clone(), theirs.clone()]);
        }
    }

    pub fn at(&self, index: usize) -> Value {
        self.positional.get(index).cloned().unwrap_or_default()
    }

    /// A keyword argument of Python, or a field of JavaScript's options object.
    pub fn named(&self, name: &str) -> Value {
        let mut found = Vec::new();
        for (key, value) in &self.keywords {
            if &**key == name {
                found.push(value.clone());
            }
        }
        for options in self.positional.iter().flat_map(Value::alternatives) {
            if options.is_dictionary() {
                found.push(options.field(name));
            }
        }
        Value::one_of(found)
    }

    /// The argument at `index`, or else the keyword `name`.
    pub fn get(&self, index: usize, name: &str) -> Value {
        self.at(index).or(|| self.named(name))
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional
            .iter()
            .chain(self.keywords.iter().map(|(_, value)| value))
    }

    pub fn fingerprint(&self) -> String {
        self.all().map(Value::fingerprint).collect()
    }

    /// In order.
    pub fn select(&self, selector: &Selector) -> Vec<Value> {
        let Some((first, steps)) = selector.0.split_first() else {
            return Vec::new();
        };
        let mut found = match first {
            Step::Receiver => vec![self.receiver.clone()],
            Step::Key(name) => vec![self.named(name)],
            Step::Every => self.all().cloned().collect(),
            position => by_position(&self.positional, position),
        };
        for step in steps {
            let wholes = found.iter().flat_map(Value::alternatives);
            found = wholes.flat_map(|whole| parts(whole, step)).collect();
        }
        found
    }

    pub fn is_set(&self, selector: &Selector) -> bool {
        let texts = Value::one_of(self.select(selector)).texts();
        texts.iter().any(|text| text != "false")
    }
}

fn by_position(items: &[Value], step: &Step) -> Vec<Value> {
    match step {
        Step::At(position) => items.get(*position).cloned().into_iter().collect(),
        Step::From(position) => items.iter().skip(*position).cloned().collect(),
        Step::Last => items.last().cloned().into_iter().collect(),
        Step::Every => items.to_vec(),
        Step::Key(_) | Step::Receiver => Vec::new(),
    }
}

fn parts(whole: &Value, step: &Step) -> Vec<Value> {
    match (whole, step) {
        (Value::Object(_), Step::Key(name)) => vec![whole.field(name)],
        (Value::Object(object), Step::Every) => object.values(),
        (Value::Object(_), _) => Vec::new(),
        // A text stands for a list that holds only it.
        _ => by_position(&whole.items(), step),
    }
}

impl Invocation<'_> {
    /// The arguments in `role`, in order.
    pub fn each(&self, role: Role) -> Vec<Value> {
        let selectors = self.entry.roles.get(&role).into_iter().flatten();
        selectors
            .flat_map(|selector| self.arguments.select(selector))
            .collect()
    }

    /// What may stand in `role`. Where an argument is optional, options or a callback may have its position.
    pub fn get(&self, role: Role) -> Value {
        let given = Value::one_of(self.each(role)).without_options();
        given.or(|| {
            self.entry
                .default
                .get(&role)
                .map(Value::text)
                .unwrap_or_default()
        })
    }

    /// The keywords that no role takes.
    pub fn spare_keywords(&self) -> Vec<&Value> {
        let is_taken = |name: &str| {
            let mut selectors = self.entry.roles.values().flatten();
            selectors
                .any(|selector| matches!(selector.0.first(), Some(Step::Key(key)) if key == name))
        };
        let spare = self
            .arguments
            .keywords
            .iter()
            .filter(|(name, _)| !is_taken(name));
        spare.map(|(_, value)| value).collect()
    }
}
