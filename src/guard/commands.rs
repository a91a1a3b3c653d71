//! What the guard knows about single command lines and their words.

use crate::model::{listed, place};
use crate::surface::call::Command;

const MAX_ALTERNATIVES: usize = 64;
/// Git's verbs that can put other content into the working tree.
const REWRITING_VERBS: &str =
    "pull merge rebase cherry-pick revert am apply checkout-index read-tree bisect";

/// Git's verb and the words after it. For another program, nothing.
pub fn git_verb(command: &Command) -> (&str, &[String]) {
    let mut rest = if command.program() == "git" {
        &command.words[1..]
    } else {
        &[]
    };
    while let Some((word, after)) = rest.split_first() {
        if !word.starts_with('-') {
            return (word, after);
        }
        rest = after
            .get(usize::from(listed("-C -c --git-dir --work-tree", word))..)
            .unwrap_or_default();
    }
    ("", rest)
}

/// The values of any of `options`, given as `--name value` or `--name=value`.
pub fn values<'a>(command: &'a Command, options: &'a str) -> impl Iterator<Item = &'a str> {
    command
        .words
        .iter()
        .enumerate()
        .filter_map(move |(at, word)| match word.split_once('=') {
            Some((name, value)) => listed(options, name).then_some(value),
            None => command
                .words
                .get(at + 1)
                .filter(|_| listed(options, word))
                .map(String::as_str),
        })
}

/// The paths, as typed, beneath which a command may replace files without naming them. `/` is its whole checkout.
pub fn rewritten(command: &Command) -> Vec<&str> {
    let (verb, rest) = git_verb(command);
    let operands: Vec<_> = rest
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let has = |flags| rest.iter().any(|word| listed(flags, word));
    let rewrites = match verb {
        "checkout" if has("--") => {
            return rest
                .iter()
                .skip_while(|word| *word != "--")
                .skip(1)
                .map(String::as_str)
                .collect();
        }
        "restore" if only_unstages(command) => false,
        "restore" => return operands,
        // A new branch that starts here changes no file.
        "checkout" | "switch" => !(has("-b -B -c -C") && operands.len() == 1),
        "reset" => has("--hard --merge --keep"),
        "stash" => !operands
            .first()
            .is_some_and(|action| listed("list show drop clear", action)),
        "submodule" => operands.first().is_some_and(|action| *action != "status"),
        "" => {
            command.program() == "patch"
                || command.program() == "gh" && command.operands().contains(&"checkout")
        }
        _ => listed(REWRITING_VERBS, verb),
    };
    if rewrites { vec!["/"] } else { Vec::new() }
}

pub fn only_unstages(command: &Command) -> bool {
    git_verb(command).0 == "restore"
        && command.has('S', "--staged")
        && !command.has('W', "--worktree")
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
