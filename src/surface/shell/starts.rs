//! Notes how each command of an agent's call is started.

use std::rc::Rc;

use skillgate_catalogue::programs::{CommandLine, Role, Trait};

use super::state::Shell;
use super::stream::Stream;
use crate::surface::holes::starred;
use crate::surface::syntax::{Node, children};
use crate::surface::typed::{Loaded, Slot, Start};

impl Shell<'_, '_> {
    /// Returns the start that was current, for the caller to restore.
    pub(super) fn note_start(&mut self, command: Node, input: Option<&Stream>) -> Option<usize> {
        let slot = match Rc::ptr_eq(self.out.typed.as_ref()?, &self.script) {
            true => self.slot_of(command),
            false => self.current_slot(),
        };
        // A search path is mostly in the environment already, and needs no `export`.
        let is_passed = |name: &String| self.out.exported.contains(name) || name.ends_with("PATH");
        let passed = self.variables.iter().filter(|(name, _)| is_passed(name));
        let start = Start {
            slot,
            environment: passed
                .flat_map(|(_, values)| values)
                .map(|it| starred(it))
                .collect(),
            input: input.map(|it| starred(&it.text)).unwrap_or_default(),
        };
        let transcript = &mut self.out.transcript;
        transcript.starts.push(start);
        transcript.starting.replace(transcript.starts.len() - 1)
    }

    pub(super) fn note_loaded(&mut self, file: Option<&str>) {
        if self.out.typed.is_some() {
            let loaded = Loaded {
                path: file.map(|file| starred(&self.out.absolute(file))),
                slot: self.current_slot(),
                folder: starred(&self.out.absolute(".")),
            };
            self.out.transcript.loaded.push(loaded);
        }
    }

    fn current_slot(&self) -> Option<Slot> {
        let transcript = &self.out.transcript;
        transcript.starts[transcript.starting?].slot.clone()
    }

    fn slot_of(&self, command: Node) -> Option<Slot> {
        let (assignments, mut nodes): (Vec<_>, Vec<_>) = children(command)
            .into_iter()
            .partition(|it| it.kind() == "variable_assignment");
        nodes.retain(|it| !it.kind().ends_with("_redirect"));
        // It names a descriptor of the shell's, which a program in between does not hand on.
        if nodes
            .iter()
            .any(|it| matches!(it.kind(), "process_substitution" | "subshell"))
        {
            return None;
        }
        let words: Vec<_> = nodes.iter().map(|it| self.text(*it)).collect();
        let first = self.first_program(&words)?;
        let program = nodes[first].start_byte();
        let mut slot = Slot {
            at: assignments.first().map_or(program, Node::start_byte),
            words: self.script.text.get(program..command.end_byte())?.into(),
            assigns: !assignments.is_empty(),
            quotes: Vec::new(),
        };
        // Assignments around `time` or `exec` would end up on the wrong side of the prefix.
        if first > 0 && (slot.assigns || words[first].contains('=')) {
            return None;
        }
        for assignment in assignments {
            self.quote_value(assignment, &mut slot)?;
        }
        Some(slot)
    }

    /// The place of the first word that is not the shell's own, as `time` and `exec` are.
    fn first_program(&self, words: &[String]) -> Option<usize> {
        let mut at = 0;
        loop {
            if self.functions.contains_key(words.get(at)?) {
                return None;
            }
            let line = CommandLine::parse(&words[at..]);
            if line.name != words[at] || !line.has(Trait::NoProcess) && line.builtin().is_none() {
                return Some(at);
            }
            let inner = line.first(Role::Command)?.rest.len() + 1;
            at = words.len().checked_sub(inner).filter(|next| *next > at)?;
        }
    }

    /// `None` for an assignment that `env` cannot make.
    fn quote_value(&self, assignment: Node, slot: &mut Slot) -> Option<()> {
        let name = assignment.child_by_field_name("name")?;
        (name.kind() == "variable_name" && name.next_sibling()?.kind() == "=").then_some(())?;
        let parts = match assignment.child_by_field_name("value") {
            Some(value) if value.kind() == "concatenation" => children(value),
            value => Vec::from_iter(value),
        };
        for part in parts {
            let text = self.text(part);
            match part.kind() {
                "string" | "raw_string" | "ansi_c_string" | "number" => {}
                "word" if !text.contains(['*', '?', '[', '{']) => {}
                "word" if !text.contains(['\\', '~']) => slot.quote(part.byte_range()),
                "simple_expansion" | "arithmetic_expansion" => slot.quote(part.byte_range()),
                "command_substitution" if text.starts_with('$') => slot.quote(part.byte_range()),
                // These mean something else between double quotes.
                "expansion" | "command_substitution" if !text.contains(['\'', '\\', '~']) => {
                    slot.quote(part.byte_range())
                }
                _ => return None,
            }
        }
        Some(())
    }
}
