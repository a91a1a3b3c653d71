//! Commands that an agent sees in the raw text, though Markdown does not mark them as code.

use std::borrow::Cow;

use crate::model::listed;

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
    let is_outside_code = |start: &usize| line[..*start].matches('`').count().is_multiple_of(2);
    let start = ["curl ", "wget "]
        .iter()
        .filter_map(|program| line.find(program))
        .filter(is_outside_code)
        .min()?;
    let belongs = |word: &&str| {
        word.starts_with(['-', '|', '@'])
            || word.contains('/')
            || listed("sh bash zsh sudo python3 GET POST PUT", word)
    };
    let rest = line[start + 5..]
        .split_whitespace()
        .map(|word| word.trim_end_matches(['.', ',']))
        .take_while(belongs);
    let command = std::iter::once(&line[start..start + 4])
        .chain(rest)
        .collect::<Vec<_>>()
        .join(" ");
    command.contains("://").then_some((&line[..start], command))
}
