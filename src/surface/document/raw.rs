//! Commands that an agent sees in the raw text, though Markdown does not mark them as code.

use std::borrow::Cow;

use skillgate_catalogue::markdown::MARKDOWN;

const FENCE: &str = "```";

/// `text` with the tags that would swallow a fence turned into prose. Every offset stays as it is.
pub fn with_fences_freed(text: &str) -> Cow<'_, str> {
    let (mut freed, mut tags, mut open, mut offset) = (Cow::Borrowed(text), Vec::new(), None, 0);
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        let marker = content.len() - content.trim_start_matches(['`', '~']).len();
        match open {
            Some(opener) => {
                open = Some(opener)
                    .filter(|opener| !content.starts_with(opener) || marker < content.len())
            }
            None if marker >= 3 && !content[marker..].contains('`') => {
                open = Some(&content[..marker]);
                tags.drain(..)
                    .for_each(|tag| freed.to_mut().replace_range(tag..=tag, ";"));
            }
            None if content.is_empty() => tags.clear(),
            None if content.starts_with('<') && !content.starts_with("<!--") => {
                tags.push(offset + line.len() - line.trim_start().len());
            }
            None => {}
        }
        offset += line.len();
    }
    freed
}

/// The text of each `pre` element in `html`, with its offset.
pub fn preformatted(html: &str) -> impl Iterator<Item = (usize, String)> {
    let mut offset = 0;
    html.split_inclusive("</pre>").filter_map(move |piece| {
        let start = offset;
        offset += piece.len();
        let opener = piece.find("<pre")?;
        let text: String = piece[opener..]
            .split('<')
            .map(|part| part.split_once('>').map_or(part, |(_, text)| text))
            .collect();
        let entities = [
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&amp;", "&"),
        ];
        Some((
            start + opener,
            entities
                .iter()
                .fold(text, |text, (entity, plain)| text.replace(entity, plain)),
        ))
    })
}

/// A download that a line of prose spells out, with the words before it.
pub fn download(line: &str) -> Option<(&str, String)> {
    let commands = &MARKDOWN.commands;
    if !line.contains("://") {
        return None;
    }
    let is_outside_code = |start: &usize| line[..*start].matches('`').count().is_multiple_of(2);
    let starts = commands
        .downloaders
        .iter()
        .filter_map(|program| line.find(&format!("{program} ")));
    let (lead, rest) = line.split_at(starts.filter(is_outside_code).min()?);
    let belongs = |word: &&str| {
        word.starts_with(['-', '|', '@']) || word.contains('/') || commands.download_words.has(word)
    };
    let rest = rest.split("</").next()?;
    let mut words = rest
        .split_whitespace()
        .map(|word| word.trim_end_matches(['.', ',']));
    let command: Vec<_> = words
        .next()
        .into_iter()
        .chain(words.take_while(belongs))
        .collect();
    let command = command.join(" ");
    command.contains("://").then_some((lead, command))
}

/// The commands that an agent runs as it loads `text`, with their offsets. It looks for their marks in the raw text,
/// so they count within a line, a comment or another fence too.
pub fn load_time_commands(text: &str) -> Vec<(usize, &str)> {
    let (mut found, mut taken_to) = (Vec::new(), 0);
    for (mark, _) in text
        .match_indices('!')
        .filter(|(mark, _)| text[..*mark].ends_with(FENCE))
    {
        if let Some((command, _)) = text[mark + 1..]
            .split_once(FENCE)
            .filter(|_| mark >= taken_to)
        {
            found.push((
                mark + 1 + command.len() - command.trim_start().len(),
                command.trim(),
            ));
            taken_to = mark + 1 + command.len() + 2 * FENCE.len();
        }
    }
    for (mark, _) in text.match_indices("!`") {
        let starts_word = mark == 0 || text[..mark].ends_with(char::is_whitespace);
        if let Some((command, _)) = text[mark + 2..].split_once('`').filter(|_| starts_word) {
            found.push((mark, command));
        }
    }
    found.retain(|(_, command)| !command.trim().is_empty());
    found
}
