//! Keeps what one thread has parsed, so that each distinct text is parsed once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::ir::Expr;
use super::parsing::{Syntax, parse};
use super::prepared::{Hash, Prepared, hash};
use super::tree::Node;
use super::{javascript, powershell, python};
use crate::model::account::Cause;
use crate::skill::language::Language;
use crate::surface::document::Document;

pub struct Parsed {
    language: Language,
    syntax: Arc<Syntax>,
    code: OnceCell<Expr>,
}

type ParseResult = Result<Rc<Parsed>, Cause>;

#[derive(Default)]
pub struct Cache {
    scripts: RefCell<HashMap<(Language, Hash), ParseResult>>,
    documents: RefCell<HashMap<Hash, Arc<Document>>>,
}

impl Parsed {
    fn new(language: &Language, syntax: Arc<Syntax>) -> Rc<Self> {
        Rc::new(Parsed {
            language: language.clone(),
            syntax,
            code: OnceCell::new(),
        })
    }

    /// `None` for shell, which is read from its tree.
    pub fn code(&self) -> Option<&Expr> {
        let lower: fn(Node, &str) -> Expr = match self.language {
            Language::Shell => return None,
            Language::Python => python::lower,
            Language::PowerShell => powershell::lower,
            _ => javascript::lower,
        };
        Some(
            self.code
                .get_or_init(|| lower(self.tree.root_node(), &self.text)),
        )
    }
}

impl Deref for Parsed {
    type Target = Syntax;

    fn deref(&self) -> &Syntax {
        &self.syntax
    }
}

impl From<&Prepared> for Cache {
    fn from(prepared: &Prepared) -> Self {
        let scripts = prepared.scripts.iter().map(|(key, syntax)| {
            let parsed = syntax.clone().map(|syntax| Parsed::new(&key.0, syntax));
            (key.clone(), parsed)
        });
        Cache {
            scripts: RefCell::new(scripts.collect()),
            documents: RefCell::new(prepared.documents.clone()),
        }
    }
}

impl Cache {
    pub fn script(&self, language: &Language, text: &str) -> ParseResult {
        let mut scripts = self.scripts.borrow_mut();
        scripts
            .entry((language.clone(), hash(text)))
            .or_insert_with(|| Ok(Parsed::new(language, Arc::new(parse(language, text)?))))
            .clone()
    }

    pub fn document(&self, text: &str) -> Arc<Document> {
        self.documents
            .borrow_mut()
            .entry(hash(text))
            .or_insert_with(|| Arc::new(Document::parse(text)))
            .clone()
    }

    #[cfg(test)]
    pub fn parses(&self) -> usize {
        self.scripts.borrow().len() + self.documents.borrow().len()
    }
}
