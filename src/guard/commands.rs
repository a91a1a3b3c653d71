//! What the guard asks about single command lines and their words.

use skillgate_catalogue::programs::{CommandLine, Role, Trait};

use crate::model::place;

const MAX_ALTERNATIVES: usize = 64;

/// The paths, as typed, beneath which a command may replace files without naming them. `/` is its whole checkout.
pub fn rewritten<'a>(line: &CommandLine<'a>) -> Vec<&'a str> {
    match line.has(Trait::Rewrites) {
        true => vec!["/"],
        false => line.values(Role::Rewrite).collect(),
    }
}

/// Whether it moves or deletes what it is given.
pub fn removes(line: &CommandLine) -> bool {
    line.first(Role::Delete)
        .or(line.first(Role::DeleteTree))
        .is_some()
}

pub fn moves(line: &CommandLine) -> bool {
    removes(line)
        && line
            .first(Role::Destination)
            .or(line.first(Role::Folder))
            .is_some()
}

/// What a shell's pattern may stand for, with `*` as the only wildcard. The first is the text as it is.
pub fn spellings(pattern: &str) -> Vec<String> {
    let (mut done, mut pending) = (vec![pattern.to_owned()], vec![pattern.replace('?', "*")]);
    while let Some(text) = pending.pop() {
        let innermost = |open, close| {
            let (end, start) = text
                .match_indices(close)
                .find_map(|(end, _): (usize, &str)| Some((end, text[..end].rfind(open)?)))?;
            Some((&text[..start], &text[start + 1..end], &text[end + 1..]))
        };
        match (innermost('{', '}'), innermost('[', ']')) {
            (Some((before, list, after)), _)
                if list.contains(',') && done.len() + pending.len() < MAX_ALTERNATIVES =>
            {
                pending.extend(
                    list.split(',')
                        .map(|choice| format!("{before}{choice}{after}")),
                )
            }
            (Some((before, _, after)), _) | (_, Some((before, _, after))) => {
                pending.push(format!("{before}*{after}"))
            }
            _ if text == pattern => {}
            _ => done.push(if text.starts_with('/') {
                place::join("/", &text)
            } else {
                text
            }),
        }
    }
    done
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_become_alternatives_and_other_wildcards_stars() {
        assert_eq!(
            spellings("/a/{b,c{1..3}}/[x-z]?")[1..],
            ["/a/c*/**", "/a/b/**"]
        );
        assert_eq!(spellings("/a/}{"), ["/a/}{"]);
        assert!(spellings(&"{a,b}".repeat(100)).len() < 2 * MAX_ALTERNATIVES);
    }
}
