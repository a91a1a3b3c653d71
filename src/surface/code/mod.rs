//! Reads Python and JavaScript by evaluating them loosely: every branch is taken, calls into the skill's own code
//! are followed, and what cannot be known is a hole.

mod bindings;
mod calls;
mod command_line;
mod evaluate;
mod imports;
mod library;
mod memo;
mod methods;

mod sinks;
mod templates;
mod value;
mod word_order;

use std::collections::HashMap;
use std::rc::Rc;

use self::memo::Memo;
use self::value::{Closure, Scope, Value};
use super::collector::{Collector, Voice};
use super::syntax::{Body, Parsed, ir};
use crate::skill::language::Language;

/// The steps that a file's code may take. With half of them gone, calls into it are no longer followed, and each of
/// its functions is read just once more. With all gone, it is unread.
const STEPS_PER_BYTE: usize = 16;
const BASE_STEPS: usize = 200_000;

struct Evaluator<'c, 'a> {
    out: &'c mut Collector<'a>,
    modules: HashMap<String, Rc<Scope>>,
    /// Every function, in the order of definition.
    closures: Vec<Rc<Closure>>,
    /// Methods of the skill's own classes, for calls on an object whose class is not known.
    methods: HashMap<ir::Name, Vec<Rc<Closure>>>,
    memo: Memo,
    /// Defaults of command-line options, by the name under which the script reads them.
    option_defaults: HashMap<ir::Name, Value>,
    depth: usize,
    /// Holds scopes until the end, to break the cycles between them and their functions.
    scopes: Vec<Rc<Scope>>,
}

/// Reads the scripts at `paths`, with the modules that they import.
pub fn read_files(out: &mut Collector, paths: &[&str]) {
    let mut evaluator = Evaluator::new(out);
    for path in paths {
        evaluator.out.enter_file(path, Voice::Script);
        evaluator.own_module(path);
    }
    evaluator.finish();
}

pub fn read_embedded(out: &mut Collector, language: &Language, parsed: &Parsed) {
    let mut evaluator = Evaluator::new(out);
    let scope = evaluator.new_module(
        evaluator.out.site.file.clone(),
        *language == Language::Python,
    );
    evaluator.run_module(parsed, &scope);
    evaluator.finish();
}

impl<'c, 'a> Evaluator<'c, 'a> {
    fn new(out: &'c mut Collector<'a>) -> Self {
        Evaluator {
            out,
            modules: HashMap::new(),
            closures: Vec::new(),
            methods: HashMap::new(),
            memo: Memo::default(),
            option_defaults: HashMap::new(),
            depth: 0,
            scopes: Vec::new(),
        }
    }

    fn new_module(&mut self, file: Rc<str>, is_python: bool) -> Rc<Scope> {
        let scope = Rc::new(Scope {
            file,
            is_python,
            ..Scope::default()
        });
        if !is_python {
            let (exports, module) = (Value::Object(Rc::default()), value::Object::default());
            module.add("exports", exports.clone());
            scope.set(&"exports".into(), exports);
            scope.set(&"module".into(), Value::Object(Rc::new(module)));
        }
        self.scopes.push(scope.clone());
        scope
    }

    fn run_module(&mut self, parsed: &Parsed, scope: &Rc<Scope>) {
        if let Body::Code(body) = &parsed.body {
            scope
                .steps
                .allowed
                .set(BASE_STEPS + parsed.text.len() * STEPS_PER_BYTE);
            self.evaluate(body, scope);
        }
    }

    /// Reads the functions that nothing called. Later ones go first: they tend to call earlier ones, and so to give
    /// them real arguments.
    fn finish(mut self) {
        let mut done = 0;
        while done < self.closures.len() {
            let batch = self.closures[done..].to_vec();
            done = self.closures.len();
            batch
                .iter()
                .rev()
                .for_each(|closure| self.call_if_never_called(closure));
        }
        let postponed = std::mem::take(&mut self.memo.postponed);
        self.memo.forget();
        postponed
            .into_iter()
            .for_each(|(closure, arguments)| drop(self.apply(&closure, arguments)));
        for scope in self
            .scopes
            .iter()
            .chain(self.closures.iter().map(|closure| &closure.scope))
        {
            scope.variables.take();
            scope.journal.take();
        }
        self.closures
            .iter()
            .filter_map(|closure| closure.owner.as_ref())
            .for_each(|class| drop(class.fields.take()));
    }
}
