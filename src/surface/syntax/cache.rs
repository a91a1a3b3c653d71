//! Parses source with tree-sitter, within bounds, and once for each distinct text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, Parser, Tree};

use super::ir::Expr;
use super::outline::{Outline, outline};
use super::{javascript, powershell, python};
use crate::model::account::Cause;
use crate::model::sha256;
use crate::skill::language::{self, Language};
use crate::surface::document::Document;

const MAX_SOURCE_BYTES: usize = 4 << 20;
/// A backstop for text that sends a grammar into its slow paths.
const MAX_PARSE_TIME: Duration = Duration::from_secs(10);
/// Each round of PowerShell's masks can uncover the need for more.
const MAX_REPARSES: usize = 8;

pub struct Parsed {
    pub text: String,
    pub tree: Tree,
    pub body: Body,
    pub outline: Outline,
}

pub enum Body {
    Shell(Tree),
    Code(Expr),
}

type ParseResult = Result<Rc<Parsed>, Cause>;

/// Shared by the two versions of a skill, so that an unchanged file is parsed once.
#[derive(Default)]
pub struct Cache {
    scripts: RefCell<HashMap<(Language, String), ParseResult>>,
    documents: RefCell<HashMap<String, Rc<Document>>>,
    parser: RefCell<Parser>,
}

impl Cache {
    pub fn script(&self, language: &Language, text: &str) -> ParseResult {
        let mut scripts = self.scripts.borrow_mut();
        scripts
            .entry((language.clone(), sha256(text)))
            .or_insert_with(|| self.parse(language, text).map(Rc::new))
            .clone()
    }

    pub fn document(&self, text: &str) -> Rc<Document> {
        self.documents
            .borrow_mut()
            .entry(sha256(text))
            .or_insert_with(|| Rc::new(Document::parse(text)))
            .clone()
    }

    #[cfg(test)]
    pub fn parses(&self) -> usize {
        self.scripts.borrow().len() + self.documents.borrow().len()
    }

    fn parse(&self, language: &Language, text: &str) -> Result<Parsed, Cause> {
        let grammar = match language {
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::Shell => tree_sitter_bash::LANGUAGE,
            Language::JavaScript => tree_sitter_javascript::LANGUAGE,
            Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Language::Components => tree_sitter_typescript::LANGUAGE_TSX,
            Language::PowerShell => tree_sitter_pwsh::LANGUAGE,
            Language::Other(interpreter) => {
                let known = language::run_by(interpreter).map(|it| it.title.clone());
                return Err(Cause::Language(
                    known.unwrap_or(format!("{interpreter} scripts")),
                ));
            }
        };
        if text.len() > MAX_SOURCE_BYTES {
            return Err(Cause::TooLarge(MAX_SOURCE_BYTES >> 20));
        }
        // Python and JavaScript end a line, and so a comment, at characters where the grammars do not.
        let text = match language {
            Language::Shell => text.replace('\0', ""),
            Language::PowerShell => powershell::with_plain_punctuation(text),
            _ => text.replace('\r', "\n"),
        };

        let mut parser = self.parser.borrow_mut();
        parser.reset();
        parser
            .set_language(&grammar.into())
            .map_err(|error| Cause::Invalid(error.to_string()))?;
        let started = Instant::now();
        let tree = match language {
            Language::PowerShell => powershell_tree(&mut parser, &text, started)?,
            Language::Shell => tree(&mut parser, for_shell_grammar(&text).as_bytes(), started)?,
            _ => tree(&mut parser, text.as_bytes(), started)?,
        };
        let outline = outline(&tree).ok_or(Cause::TooDeep)?;
        let body = match language {
            Language::Shell => Body::Shell(tree.clone()),
            Language::Python => Body::Code(python::lower(tree.root_node(), &text)),
            Language::PowerShell => Body::Code(powershell::lower(tree.root_node(), &text)),
            _ => Body::Code(javascript::lower(tree.root_node(), &text)),
        };
        Ok(Parsed {
            text,
            tree,
            body,
            outline,
        })
    }
}

fn tree(parser: &mut Parser, text: &[u8], started: Instant) -> Result<Tree, Cause> {
    let mut in_time = |_: &_| match started.elapsed() < MAX_PARSE_TIME {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut read = |offset, _| text.get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.ok_or(Cause::TooLong)
}

fn powershell_tree(parser: &mut Parser, text: &str, started: Instant) -> Result<Tree, Cause> {
    let mut masked = powershell::mask(text);
    for _ in 0..=MAX_REPARSES {
        let tree = tree(parser, &masked, started)?;
        if !powershell::mask_more(tree.root_node(), &mut masked) {
            return Ok(tree);
        }
    }
    Err(Cause::Syntax)
}

/// The grammar fails on `$((10#$n))` and on `a=$(b) 2>/dev/null`. What it gets instead reaches no more and no less,
/// and is as long, so that its nodes fit the real text.
fn for_shell_grammar(text: &str) -> String {
    const QUIET: &str = " 2>/dev/null";
    let mut text = text.replace("10#$", "10+$");
    for end in [")", ")\""] {
        let blanked = format!("{end}{}", " ".repeat(QUIET.len()));
        for next in [' ', '\n', ';'] {
            text = text.replace(&format!("{end}{QUIET}{next}"), &format!("{blanked}{next}"));
        }
    }
    text
}
