//! Reads a whole script: its statements, its traps, and the functions that nothing calls.

use std::rc::Rc;

use super::state::{Shell, Texts};
use crate::skill::language::Language;
use crate::surface::collector::Collector;
use crate::surface::holes;
use crate::surface::syntax::{Node, Parsed};

const FUEL_PER_BYTE: usize = 8;

pub fn read(out: &mut Collector, script: &Rc<Parsed>) {
    let exported = out.exported.clone();
    let mut shell = Shell::new(out, script.clone());
    shell.run_script(script.clone());
    shell.run_traps();
    while let Some(name) = shell.never_called.pop() {
        shell.fuel += 1;
        let folder = shell.out.site.folder.clone();
        shell.call(&name, vec![holes::PARAMETER.into(); 9], None);
        shell.out.site.folder = folder;
        shell.run_traps();
    }
    out.exported = exported;
}

/// What `text` may be once its `$NAME`s are expanded.
pub fn expand(out: &mut Collector, text: &str) -> Texts {
    let quoted = format!("\"{}\"", text.replace(['"', '`', '('], ""));
    let Ok(script) = out.cache.script(&Language::Shell, &quoted) else {
        return vec![text.into()];
    };
    let root = script.tree.root_node();
    let is_whole = |node: &Node| node.is_named() && node.byte_range() == (0..script.text.len());
    let innermost = root.subtree().filter(is_whole).last();
    Shell::new(out, script.clone()).word(innermost.unwrap_or(root))
}

impl Shell<'_, '_> {
    pub(super) fn run_script(&mut self, script: Rc<Parsed>) {
        let tree = &script.tree;
        self.fuel += script.text.len() * FUEL_PER_BYTE;
        let outer = std::mem::replace(&mut self.script, script.clone());
        self.note_assignments(tree.root_node());
        self.statement(tree.root_node(), None);
        self.account_for_errors(&script);
        self.script = outer;
    }

    fn note_assignments(&mut self, root: Node) {
        let assigns = |node: Node| {
            matches!(
                node.kind(),
                "variable_assignment" | "for_statement" | "declaration_command"
            )
        };
        for node in root.subtree() {
            if node.kind() == "variable_name" && node.parent().is_some_and(assigns) {
                self.assigned.insert(self.text(node));
            }
        }
    }

    /// One error can swallow the lines around it, so each of those gets a reading of its own.
    fn account_for_errors(&mut self, script: &Parsed) {
        if script.outline.gaps.is_empty() {
            return;
        }
        let is_broken = |number| script.outline.gaps.iter().any(|it| it.contains(&number));
        for (number, line) in (1..).zip(script.text.lines()) {
            if is_broken(number) {
                self.out.move_to(number);
                self.broken_line(line);
            }
        }
    }
}
