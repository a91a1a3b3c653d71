//! Tells the differences that can change behaviour from comments and layout.

use std::collections::BTreeSet;

use super::hunks::{self, Hunk};
use super::lexer;
use crate::skill::language::{self, Language};
use crate::surface::{Cache, Tokens};

/// Hunks this close may be one piece of code that was laid out anew, around a bracket that stayed.
const NEAR: u32 = 2;

/// Where the new version differs in more than comments and layout.
#[derive(Debug, Default)]
pub struct Substance {
    pub lines: BTreeSet<u32>,
    /// Lines before which something was taken out.
    pub removals: BTreeSet<u32>,
}

pub fn tokens(path: &str, language: Option<&Language>, text: &str, cache: &Cache) -> Tokens {
    let described = match language {
        Some(Language::Other(interpreter)) => language::run_by(interpreter),
        Some(language) => match cache.script(language, text) {
            Ok(parsed) => return Tokens::of(&parsed, language),
            Err(_) => None,
        },
        None => language::described(path),
    };
    match described {
        Some(described) => lexer::tokens(text, &described.syntax),
        None => Tokens::of_lines(text),
    }
}

pub fn between(before: &Tokens, after: &Tokens) -> Substance {
    let mut substance = Substance::default();
    let is_only_layout = |hunk: &Hunk| before.joined(&hunk.before) == after.joined(&hunk.after);
    if before.joined(&before.all()) == after.joined(&after.all()) {
        return substance;
    }
    let hunks = hunks::between(before.by_line(), after.by_line());
    for group in hunks.chunk_by(|first, next| next.after.start - first.after.end <= NEAR) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let whole = Hunk {
            before: first.before.start..last.before.end,
            after: first.after.start..last.after.end,
        };
        if is_only_layout(&whole) {
            continue;
        }
        for hunk in group.iter().filter(|hunk| !is_only_layout(hunk)) {
            if hunk.after.is_empty() {
                substance.removals.insert(after.line_at(hunk.after.start));
            }
            let lines = hunk.after.clone().map(|index| after.line_at(index));
            substance.lines.extend(lines);
        }
    }
    substance
}

#[cfg(test)]
mod tests {
    use skillgate_catalogue::languages::LANGUAGES;

    use super::*;
    use crate::model::extension;

    fn differs(path: &str, before: &str, after: &str) -> bool {
        let (cache, language) = (Cache::default(), Language::of_extension(&extension(path)));
        let [before, after] = [before, after].map(|it| tokens(path, language.as_ref(), it, &cache));
        let found = between(&before, &after);
        !found.lines.is_empty() || !found.removals.is_empty()
    }

    #[test]
    fn the_catalogues_examples_hold() {
        let mut wrong = Vec::new();
        for language in LANGUAGES.all() {
            let name = language.names.iter().next().unwrap();
            let path = name.replace('.', "job.");
            let example = &language.example;
            if differs(&path, &example.before, &example.same)
                || !differs(&path, &example.before, &example.other)
            {
                wrong.push(path);
            }
        }
        assert_eq!(wrong, [""; 0]);
    }

    #[test]
    fn what_only_looks_like_a_comment_or_layout_counts() {
        for (path, before, after) in [
            ("a.py", "#!/bin/python3\nx", "#!/bin/sh\nx"),
            (
                "a.py",
                "# /// script\n# dependencies = []\n# ///\n",
                "# /// script\n# dependencies = ['a']\n# ///\n",
            ),
            ("a.py", "x = 1", "# coding: utf-7\nx = 1"),
            ("a.py", "def f(a): pass", "def f(a: run()): pass"),
            ("a.py", "x = a[1:]", "x = a[:1]"),
            ("a.py", "x = (a + b) * c", "x = a + b * c"),
            ("a.py", "x = (a,)", "x = (a)"),
            ("a.py", "x = 'a'", "x = 'a'\nf'{run()}'"),
            ("a.py", "x = '\\n'", "x = r'\\n'"),
            ("a.py", "x = '''a\nb'''", "x = '''a\n\nb'''"),
            ("a.js", "/*\nrun()\n*/", "\nrun()\n"),
            ("a.js", "x = 1", "'use strict'\nx = 1"),
            ("a.js", "for (a;;) {}", "for (;;a) {}"),
            ("a.sh", "echo \"$a $b\"", "echo \"$a$b\""),
            ("a.sh", "echo '$a'", "echo \"$a\""),
            ("a.sh", "cat <<E\n# a $b\nE\n", "cat <<E\n# c $b\nE\n"),
            ("a.sh", "a\nb", "a &\nb"),
            ("a.rb", "system 'a' # b", "system 'a' # b\"; run"),
            ("a.ps1", "a `\nb", "a `\n\nb"),
            ("a.ps1", "a\nb", "a b"),
            ("a.ps1", "a $b $c", "a $b$c"),
            ("a.ps1", "a \"$b $c\"", "a \"$b  $c\""),
            ("a.ps1", "a $_#b; c", "a $_#b; d"),
            ("a.ps1", "a -b:$c", "a -b $c"),
            ("a.ps1", "@\"\n$a\n# b\n\"@", "@\"\n$a\n# c\n\"@"),
            ("a.ps1", "<# `#> a <# #>", "<# `#> b <# #>"),
            ("a.go", "x := `\n// a\n`", "x := `\n// b\n`"),
        ] {
            assert!(differs(path, before, after), "{path}: {after}");
        }
    }

    #[test]
    fn what_formatters_and_type_checkers_add_does_not() {
        for (path, before, after) in [
            (
                "a.py",
                "from a import b, c",
                "from a import (\n    b,\n    c,\n)",
            ),
            (
                "a.py",
                "def f(a=1, *b): return a",
                "def f(a: int = 1, *b: str) -> int:\n    return (a)",
            ),
            ("a.py", "x = 1", "# -*- coding: utf-8 -*-\nx: int = 1"),
            ("a.py", "x = {'a': 1}", "x = {\n    \"a\": 1,\n}"),
            (
                "a.ts",
                "function f(a) { return a }",
                "interface A { b: 1 }\nfunction f<T>(a: T): T {\n  return a;\n}",
            ),
            ("a.sh", "if a; then b; fi", "if a\nthen\n  b # why\nfi"),
            ("a.sh", "curl -s a", "curl \\\n  -s a"),
            ("a.ps1", "a -b 1 | c; d", "a `\n  -b  1 |\n\tc # why\nd"),
            (
                "a.ps1",
                "if ($a) { b } else { c }",
                "If($a)\n{\n  b\n}\nElse\n{\n  c\n}",
            ),
            ("a.ps1", "$a=@{b=1;c=2}", "$a = @{\n  b = 1\n  c = 2\n}"),
            ("a.json", "{\"a\":[1,2]}", "{\n  \"a\": [1, 2]\n}\n"),
        ] {
            assert!(!differs(path, before, after), "{path}: {after}");
        }
    }
}
