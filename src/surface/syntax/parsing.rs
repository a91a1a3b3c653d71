//! Parses source with tree-sitter, within bounds.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, Parser};

use super::grammar::Grammar;
use super::outline::Outline;
use super::pieces::{self, PIECE_BYTES};
use super::powershell;
use super::tree::Tree;
use crate::model::account::Cause;
use crate::skill::language::{self, Language};

const MAX_SOURCE_BYTES: usize = 4 << 20;
/// A backstop for text that sends a grammar into its slow paths.
const MAX_PARSE_TIME: Duration = Duration::from_secs(10);
/// Each round of PowerShell's masks can uncover the need for more.
const MAX_REPARSES: usize = 8;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::default();
}

/// The part of a parsed script that can be made on any thread.
pub struct Syntax {
    pub text: String,
    pub tree: Tree,
    pub outline: Outline,
}

pub fn parse(language: &Language, text: &str) -> Result<Syntax, Cause> {
    let Some(grammar) = Grammar::of(language) else {
        let interpreter = language.interpreter();
        let known = language::run_by(interpreter).map(|it| it.title.clone());
        return Err(Cause::Language(
            known.unwrap_or(format!("{interpreter} scripts")),
        ));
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
    let started = Instant::now();
    let in_pieces = |text: &str| {
        pieces::parse(text.as_bytes(), PIECE_BYTES, |it| {
            tree(grammar, it, started)
        })
    };
    let tree = match language {
        Language::PowerShell => powershell_tree(grammar, &text, started)?,
        Language::Shell => in_pieces(&for_shell_grammar(&text))?,
        _ => in_pieces(&text)?,
    };
    let outline = Outline::of(&tree);
    Ok(Syntax {
        text,
        tree,
        outline,
    })
}

pub(super) fn tree(
    grammar: &'static Grammar,
    text: &[u8],
    started: Instant,
) -> Result<Tree, Cause> {
    let parsed = PARSER.with_borrow_mut(|parser| {
        parser.reset();
        parser
            .set_language(&grammar.rules)
            .map_err(|error| Cause::Invalid(error.to_string()))?;
        let mut in_time = |_: &_| match started.elapsed() < MAX_PARSE_TIME {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };
        let options = ParseOptions::new().progress_callback(&mut in_time);
        let mut read = |offset, _| text.get(offset..).unwrap_or_default();
        let parsed = parser.parse_with_options(&mut read, None, Some(options));
        parsed.ok_or(Cause::TooLong)
    })?;

    Tree::copy(&parsed, grammar).ok_or(Cause::TooDeep)
}

fn powershell_tree(grammar: &'static Grammar, text: &str, started: Instant) -> Result<Tree, Cause> {
    let mut masked = powershell::mask(text);
    for _ in 0..=MAX_REPARSES {
        let tree = tree(grammar, &masked, started)?;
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
