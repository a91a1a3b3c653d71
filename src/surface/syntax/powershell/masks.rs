//! Hides from the grammar what it reads differently from PowerShell.
//!
//! The grammar gets a copy of the source in which a few bytes are replaced. Its tree then fits the source itself,
//! from which all text is taken.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::surface::syntax::tree::{Node, children};

/// Each pattern's group is overwritten with the text beside it.
const MASKS: [(&str, &str); 7] = [
    (r"(\t)", " "),
    // A backtick does not keep a comment open.
    (r"(`)#>", "_"),
    // `#Requires` counts on any line, so all of them are read from comments.
    (r"(?i)#(r)equires", "_"),
    // Options of native programs, such as `--`, `--name="a b"` and `-Dlog.level`.
    (r" (--)\s", "__"),
    (r" (-)-?[A-Za-z][\w-]*[=.]", "_"),
    (r" (-)-[\w-]+:", "_"),
    // A member of what may be null.
    (r"[)\]}](\?\.)\w", "._"),
];

/// PowerShell takes typographic quotes and dashes for plain ones.
pub fn with_plain_punctuation(source: &str) -> String {
    let plain = |letter| match letter {
        '“' | '”' | '„' => '"',
        '‘' | '’' | '‚' | '‛' => '\'',
        '–' | '—' | '―' => '-',
        '\r' => '\n',
        '\u{B}' | '\u{C}' | '\u{A0}' | '\u{2000}'..='\u{200A}' | '\u{3000}' => ' ',
        other => other,
    };
    source.chars().map(plain).collect()
}

pub fn mask(source: &str) -> Vec<u8> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let compile = |(pattern, _)| Regex::new(pattern).expect("the masks are valid");
        MASKS.into_iter().map(compile).collect()
    });
    let mut masked = source.as_bytes().to_vec();
    for (pattern, (_, cover)) in PATTERNS.iter().zip(MASKS) {
        let found = pattern.captures_iter(&masked);
        let spots: Vec<_> = found.filter_map(|it| Some(it.get(1)?.range())).collect();
        for spot in spots {
            masked.splice(spot, cover.bytes());
        }
    }
    masked
}

/// Masks what only a first tree shows. Returns whether there was any.
pub fn mask_more(root: Node, masked: &mut [u8]) -> bool {
    let (mut pending, mut is_changed) = (vec![root], false);
    while let Some(node) = pending.pop() {
        for child in node.named_children() {
            if child.kind() == "comment" && node.kind().ends_with("string_literal") {
                is_changed |= mask_false_comment(child, masked);
            } else {
                pending.push(child);
            }
        }
        if matches!(
            node.kind(),
            "statement_list" | "hash_literal_body" | "hash_entry" | "ERROR"
        ) {
            is_changed |= attach_clauses(node, masked);
        }
        if node.is_error() {
            is_changed |= end_statement(node, masked);
        }
    }
    is_changed
}

/// A `#` starts no comment in a string.
fn mask_false_comment(comment: Node, masked: &mut [u8]) -> bool {
    let mut is_changed = false;
    for byte in masked[comment.byte_range()]
        .iter_mut()
        .filter(|byte| **byte == b'#')
    {
        (*byte, is_changed) = (b'%', true);
    }
    is_changed
}

/// Where `if … { }` gives a value, the grammar takes an `else` on the next line for a command. So that word is moved up.
fn attach_clauses(statements: Node, masked: &mut [u8]) -> bool {
    static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\s*(else|elseif|catch|finally)[\s({\[]").expect("the pattern is valid")
    });
    let mut is_changed = false;
    for pair in children(statements).windows(2) {
        let (end, next) = (pair[0].end_byte(), pair[1].start_byte());
        let found = CLAUSE.captures(&masked[next..]);
        let Some(word) = found.and_then(|it| Some(it.get(1)?.range())) else {
            continue;
        };
        let between = end..next + word.start;
        let remarks = String::from_utf8_lossy(&masked[between.clone()]).to_lowercase();
        if masked[..end].ends_with(b"}") && remarks.contains('\n') && !remarks.contains("#_equires")
        {
            // A comment that moved would no longer fit the source.
            for byte in masked[between].iter_mut().filter(|byte| **byte != b'\n') {
                *byte = b' ';
            }
            masked[end..next + word.end].rotate_right(word.len());
            is_changed = true;
        }
    }
    is_changed
}

/// The grammar wants a `;` after `param(…)`, and between the clauses of a `switch` on one line.
fn end_statement(error: Node, masked: &mut [u8]) -> bool {
    let mut is_changed = false;
    for part in children(error) {
        let needs_end = match part.kind() {
            "param_block" => true,
            "statement_block" => error
                .parent()
                .is_some_and(|it| it.kind() == "switch_clause"),
            _ => false,
        };
        if needs_end && masked.get(part.end_byte()) == Some(&b' ') {
            masked[part.end_byte()] = b';';
            is_changed = true;
        }
    }
    is_changed
}
