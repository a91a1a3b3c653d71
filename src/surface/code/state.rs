//! What the evaluator knows while it reads the scripts of one runtime.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::lineage::Lineage;
use super::memo::Memo;
use super::runtime::Runtime;
use super::value::{Closure, Object, Scope, Value};
use crate::model::account::Cause;
use crate::surface::collector::Collector;
use crate::surface::holes::{has_hole, starred};
use crate::surface::syntax::Parsed;
use crate::surface::syntax::ir::Name;

/// The steps that a file's code may take. With half of them gone, calls into it are no longer followed, and each of
/// its functions is read just once more. With all gone, it is unread.
const STEPS_PER_BYTE: usize = 16;
const BASE_STEPS: usize = 200_000;

pub struct Evaluator<'c, 'a> {
    pub out: &'c mut Collector<'a>,
    pub runtime: Runtime,
    pub modules: HashMap<String, Rc<Scope>>,
    /// The third-party packages that were imported, by the first part of their names.
    pub packages: HashSet<String>,
    /// Every function, in the order of definition.
    pub closures: Vec<Rc<Closure>>,
    /// Methods of the skill's own classes, for calls on an object whose class is not known.
    pub methods: FxHashMap<Name, Vec<Rc<Closure>>>,
    pub memo: Memo,
    /// Defaults of command-line options, by the name under which the script reads them.
    pub option_defaults: HashMap<Name, Value>,
    /// The environment variables that the scripts set themselves.
    pub exported: HashMap<String, Value>,
    /// The variable or the file behind each hole that is a secret.
    pub secrets: FxHashMap<char, String>,
    /// The hosts and outside paths that went into each hole.
    pub origins: FxHashMap<char, BTreeSet<String>>,
    /// The skill's own files whose text became a value.
    pub data_files: BTreeSet<String>,
    pub data_texts: BTreeSet<Name>,
    /// Something that could not be worked out from a host or a path went to a package, a program or the disk.
    pub lost_track: bool,
    /// The command behind each hole that is a running child.
    pub children: FxHashMap<char, Vec<Vec<Value>>>,
    /// The hosts that the clients of each library were made for.
    pub bases: HashMap<String, BTreeSet<String>>,
    /// Whether each script that opens a database holds SQL that changes data.
    pub changes_data: HashMap<Rc<str>, bool>,
    pub depth: usize,
    pub lineage: Lineage,
    /// In PowerShell, a scope beneath that of each call which is being followed, the innermost last.
    pub callers: Vec<Rc<Scope>>,
    /// How many scripts were read as part of another.
    pub inclusions: usize,
    /// Holds scopes until the end, to break the cycles between them and their functions.
    scopes: Vec<Rc<Scope>>,
}

impl<'c, 'a> Evaluator<'c, 'a> {
    pub fn new(out: &'c mut Collector<'a>, runtime: Runtime) -> Self {
        Evaluator {
            out,
            runtime,
            modules: HashMap::new(),
            packages: HashSet::new(),
            closures: Vec::new(),
            methods: FxHashMap::default(),
            memo: Memo::default(),
            option_defaults: HashMap::new(),
            exported: HashMap::new(),
            secrets: FxHashMap::default(),
            origins: FxHashMap::default(),
            data_files: BTreeSet::new(),
            data_texts: BTreeSet::new(),
            lost_track: false,
            children: FxHashMap::default(),
            bases: HashMap::new(),
            changes_data: HashMap::new(),
            depth: 0,
            lineage: Lineage::default(),
            callers: Vec::new(),
            inclusions: 0,
            scopes: Vec::new(),
        }
    }

    pub fn is_python(&self) -> bool {
        self.runtime == Runtime::Python
    }

    pub fn is_powershell(&self) -> bool {
        self.runtime == Runtime::PowerShell
    }

    /// The current line is a gap, since it is not known what `what` does with `values`.
    pub fn unknown(&mut self, what: &str, values: &str) {
        self.out.gap(Cause::Unknown(starred(what)), values);
    }

    pub fn new_module(&mut self, file: Rc<str>) -> Rc<Scope> {
        let scope = Rc::new(Scope {
            file,
            ..Scope::default()
        });
        if self.runtime == Runtime::Node {
            let (exports, module) = (Value::Object(Rc::default()), Object::default());
            module.add("exports", exports.clone());
            module.add("require", self.global("require"));
            scope.set(&"exports".into(), exports);
            scope.set(&"module".into(), Value::Object(Rc::new(module)));
        }
        self.scopes.push(scope.clone());
        scope
    }

    pub fn run_module(&mut self, parsed: &Parsed, scope: &Rc<Scope>) {
        if let Some(body) = parsed.code() {
            // The account finds those of a whole file by itself.
            if self.out.is_embedded() {
                self.report_syntax_errors(parsed);
            }
            scope
                .steps
                .allowed
                .set(BASE_STEPS + parsed.text.len() * STEPS_PER_BYTE);
            self.evaluate(body, scope);
        }
    }

    fn report_syntax_errors(&mut self, parsed: &Parsed) {
        let lines: Vec<_> = parsed.text.lines().collect();
        let mut reported = 0;
        for stretch in &parsed.outline.gaps {
            for number in (reported + 1).max(*stretch.start())..=*stretch.end() {
                reported = number;
                let text = lines.get(number as usize - 1).copied().unwrap_or_default();
                self.out.move_to(number);
                if has_hole(text) {
                    self.out
                        .excuse("a syntax error", "a value is filled in there");
                } else if !text.trim().is_empty() {
                    self.out.gap(Cause::Syntax, text);
                }
            }
        }
    }

    pub fn finish(mut self) {
        if self.is_powershell() {
            self.share_calls();
        }
        self.call_the_uncalled(0);
        let known = self.closures.len();
        for (closure, arguments) in std::mem::take(&mut self.memo.postponed) {
            self.apply(&closure, arguments);
        }
        // Those calls have left callbacks of their own.
        self.call_the_uncalled(known);

        self.claim_data_files();
        for scope in self
            .scopes
            .iter()
            .chain(self.closures.iter().map(|closure| &closure.scope))
        {
            scope.variables.take();
            scope.journal.take();
        }
        for class in self
            .closures
            .iter()
            .filter_map(|closure| closure.owner.as_ref())
        {
            class.fields.take();
        }
    }

    /// Later functions go first: they tend to call earlier ones, and so to give them real arguments.
    fn call_the_uncalled(&mut self, mut done: usize) {
        while done < self.closures.len() {
            let batch = self.closures[done..].to_vec();
            done = self.closures.len();
            for closure in batch.iter().rev() {
                self.call_if_never_called(closure);
            }
        }
        self.memo.forget();
    }
}
