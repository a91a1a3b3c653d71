//! Picks out the commands of a fence from its prompts, output and prose.

use skillgate_catalogue::markdown::MARKDOWN;

use crate::skill::language;
use crate::surface::collector::Collector;
use crate::surface::shell;

/// Lines with their continuations, each with the number of lines before it.
pub fn logical_lines(text: &str) -> Vec<(u32, String)> {
    let mut lines: Vec<(u32, String)> = Vec::new();
    for (offset, line) in (0..).zip(text.lines()) {
        match lines
            .last_mut()
            .filter(|(_, earlier)| earlier.ends_with('\\'))
        {
            Some((_, earlier)) => earlier.extend(["\n", line.trim_end()]),
            None => lines.push((offset, line.trim_end().into())),
        }
    }
    lines
}

/// Rebuilds `text` from the lines that `keep` returns, each on its own line number.
fn rewrite(text: &str, keep: impl Fn(&str) -> Option<&str>) -> String {
    let blank = |line: &str| "\n".repeat(line.matches('\n').count());
    logical_lines(text)
        .iter()
        .map(|(_, line)| keep(line).map_or_else(|| blank(line), str::to_owned) + "\n")
        .collect()
}

/// Where some lines have a prompt, the others are output.
pub fn without_prompts(text: &str) -> String {
    let has_prompts = text.lines().any(|line| line.trim_start().starts_with("$ "));
    rewrite(text, |line| {
        let starts_known = || {
            line.split_whitespace()
                .next()
                .is_some_and(shell::is_known_program)
        };
        line.trim_start()
            .strip_prefix("$ ")
            .or((!has_prompts || starts_known()).then_some(line))
    })
}

/// The same for prompts such as `PS C:\>`.
pub fn without_powershell_prompts(text: &str) -> String {
    fn command(line: &str) -> Option<&str> {
        let (prompt, command) = line.trim_start().split_once("> ")?;
        (prompt == "PS" || prompt.starts_with("PS ") || prompt == ">").then_some(command)
    }
    match text.lines().any(|line| command(line).is_some()) {
        true => rewrite(text, command),
        false => without_prompts(text),
    }
}

/// Where nothing says that text is shell, only lines that start a well-known program or a script of the skill are.
pub fn only_commands(out: &Collector, text: &str) -> String {
    rewrite(text, |line| {
        let mut words = line
            .split_whitespace()
            .skip_while(|word| word.contains('=') && !word.starts_with('-'));
        let (first, second) = (words.next()?.trim_matches(['"', '\'']), words.next());
        let is_own = first.contains('/')
            && out
                .own_file(first)
                .is_some_and(|file| language::of(out.skill, &file).is_some());
        let is_sentence =
            MARKDOWN.commands.also_words.has(first) && !line.contains(['-', '/', '.', '=', '$']);
        let has_arguments = second.is_some_and(|second| {
            !second.starts_with(['=', ':', '(', '+', '>', '→', '—']) && second != "-"
        });
        (has_arguments && (is_own || shell::is_known_program(first) && !is_sentence))
            .then_some(line)
    })
}
