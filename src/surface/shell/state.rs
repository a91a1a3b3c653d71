//! What a shell knows at one point of a script.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use crate::surface::collector::{Collector, Site};
use crate::surface::syntax::{Node, NodeId, Parsed, text_of};

/// Separates the words of one value: an array, or what an unquoted expansion splits into.
pub const FIELD: char = '\u{1f}';

/// Each text that something may be.
pub type Texts = Vec<String>;

#[derive(Clone)]
pub struct Function {
    pub script: Rc<Parsed>,
    pub file: Rc<str>,
    pub body: NodeId,
    pub range: Range<usize>,
}

/// The functions that are defined and have not been called.
#[derive(Default)]
pub struct Uncalled {
    in_order: Vec<String>,
    left: HashSet<String>,
}

impl Uncalled {
    pub fn push(&mut self, name: String) {
        self.left.insert(name.clone());
        self.in_order.push(name);
    }

    pub fn strike_off(&mut self, name: &str) {
        self.left.remove(name);
    }

    /// The one that was defined last.
    pub fn pop(&mut self) -> Option<String> {
        std::iter::from_fn(|| self.in_order.pop()).find(|name| self.left.remove(name))
    }
}

pub struct Shell<'c, 'a> {
    pub out: &'c mut Collector<'a>,
    pub script: Rc<Parsed>,
    pub variables: HashMap<String, Texts>,
    /// Names that the script assigns somewhere, and so probably does not take from the environment.
    pub assigned: BTreeSet<String>,
    /// After `set -a`, whatever is assigned is exported.
    pub exports_all: bool,
    pub functions: HashMap<String, Function>,
    pub never_called: Uncalled,
    /// They run last, when the variables that they use have been set.
    pub traps: Vec<(Site, String)>,
    pub running: Vec<String>,
    /// Absent where they are the caller's.
    pub arguments: Option<Vec<String>>,
    /// The words that follow a redirection, by the script and the node of the command that they belong to.
    pub late_words: HashMap<(*const Parsed, NodeId), Vec<Texts>>,
    /// How many conditions or loops enclose the current command.
    pub conditions: usize,
    /// What the running function's `local` variables were outside it.
    pub shadowed: Vec<(String, Option<Texts>)>,
    /// Where `cd -` leads.
    pub previous_folder: Option<String>,
    pub fuel: usize,
}

impl<'c, 'a> Shell<'c, 'a> {
    pub fn new(out: &'c mut Collector<'a>, script: Rc<Parsed>) -> Self {
        Shell {
            out,
            script,
            variables: HashMap::new(),
            assigned: BTreeSet::new(),
            exports_all: false,
            functions: HashMap::new(),
            never_called: Uncalled::default(),
            traps: Vec::new(),
            running: Vec::new(),
            arguments: None,
            late_words: HashMap::new(),
            conditions: 0,
            shadowed: Vec::new(),
            previous_folder: None,
            fuel: 20_000,
        }
    }

    pub fn text(&self, node: Node) -> String {
        text_of(node, &self.script.text).to_owned()
    }
}
