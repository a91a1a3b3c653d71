//! The grammars of tree-sitter, with the names that they give to nodes and fields.

use std::sync::LazyLock;

use crate::skill::language::Language;

pub struct Grammar {
    pub rules: tree_sitter::Language,
    kinds: Vec<String>,
    fields: Vec<String>,
}

impl Grammar {
    pub fn of(language: &Language) -> Option<&'static Grammar> {
        macro_rules! loaded {
            ($rules:path) => {{
                static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar::new($rules.into()));
                Some(&*GRAMMAR)
            }};
        }
        match language {
            Language::Python => loaded!(tree_sitter_python::LANGUAGE),
            Language::Shell => loaded!(tree_sitter_bash::LANGUAGE),
            Language::JavaScript => loaded!(tree_sitter_javascript::LANGUAGE),
            Language::TypeScript => loaded!(tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
            Language::Components => loaded!(tree_sitter_typescript::LANGUAGE_TSX),
            Language::PowerShell => loaded!(tree_sitter_pwsh::LANGUAGE),
            Language::Other(_) => None,
        }
    }

    fn new(rules: tree_sitter::Language) -> Self {
        let owned = |name: Option<&str>| name.unwrap_or_default().to_owned();
        let kinds = (0..rules.node_kind_count() as u16).map(|id| rules.node_kind_for_id(id));
        let fields = (0..=rules.field_count() as u16).map(|id| rules.field_name_for_id(id));
        Grammar {
            kinds: kinds.map(owned).collect(),
            fields: fields.map(owned).collect(),
            rules,
        }
    }

    /// A syntax error has a number beyond the grammar's own.
    pub fn kind(&self, id: u16) -> &str {
        self.kinds.get(usize::from(id)).map_or("ERROR", |name| name)
    }

    /// Empty for 0, which is no field.
    pub fn field(&self, id: u16) -> &str {
        self.fields.get(usize::from(id)).map_or("", |name| name)
    }
}
