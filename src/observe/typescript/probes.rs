//! Puts a call before each statement that reports its line. Every line stays where it is.

use std::collections::HashSet;

use oxc_allocator::{Allocator, Vec as List};
use oxc_ast::ast::Statement;
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_span::{GetSpan, SourceType};

/// At one offset, a statement ends before the next starts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    CloseBlock,
    OpenBlock,
    Probe,
}

#[derive(Default)]
struct Finder {
    marks: Vec<(u32, Mark)>,
    /// Where the statements start that stand in a list. Any other is the whole body of a branch or a loop.
    listed: HashSet<u32>,
}

impl<'a> Visit<'a> for Finder {
    fn visit_statements(&mut self, statements: &List<'a, Statement<'a>>) {
        let starts = statements.iter().map(|statement| statement.span().start);
        self.listed.extend(starts);
        walk::walk_statements(self, statements);
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        let span = statement.span();
        if !matches!(statement, Statement::BlockStatement(_)) {
            self.marks.push((span.start, Mark::Probe));
            if !self.listed.contains(&span.start) {
                self.marks.push((span.start, Mark::OpenBlock));
                self.marks.push((span.end, Mark::CloseBlock));
            }
        }
        // Nothing may come between a label and its loop.
        let mut inner = statement;
        while let Statement::LabeledStatement(labelled) = inner {
            inner = &labelled.body;
        }
        walk::walk_statement(self, inner);
    }
}

/// `None` if `source` does not parse.
pub fn insert(path: &str, source: &str, kind: SourceType) -> Option<String> {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, source, kind).parse();
    if parsed.panicked {
        return None;
    }
    let mut finder = Finder::default();
    finder.visit_program(&parsed.program);
    finder.marks.sort();

    let file = serde_json::Value::from(path);
    let (mut probed, mut copied, mut line) = (String::new(), 0, 1);
    for (offset, mark) in finder.marks {
        let piece = source.get(copied..offset as usize)?;
        line += piece.matches('\n').count();
        copied = offset as usize;
        probed += piece;
        match mark {
            Mark::CloseBlock => probed.push('}'),
            Mark::OpenBlock => probed.push('{'),
            Mark::Probe => probed += &format!("globalThis.__ran?.({file},{line});"),
        }
    }
    Some(probed + &source[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_body_becomes_a_block_and_a_label_keeps_its_loop() {
        let source = "if (a) b()\nelse if (c) { d() }\nouter: for (;;)\n  continue outer";
        let probed = insert("a.ts", source, SourceType::ts()).unwrap();
        assert_eq!(
            probed.replace("globalThis.__ran?.(\"a.ts\",", "@("),
            "@(1);if (a) {@(1);b()}\nelse {@(2);if (c) { @(2);d() }}\n\
             @(3);outer: for (;;)\n  {@(4);continue outer}"
        );
    }
}
