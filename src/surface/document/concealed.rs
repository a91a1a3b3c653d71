//! Finds comments and hidden elements, outside code, that tell the agent to do something.

use skillgate_catalogue::markdown::MARKDOWN;

use super::lines::Lines;
use super::parts::Snippet;
use crate::surface::hidden::Hidden;
use crate::surface::prose;

pub fn instructions(text: &str, start: usize, lines: &Lines, snippets: &[Snippet]) -> Vec<Hidden> {
    let mut found = Vec::new();
    let mut consider = |what, opener: &str, offset: usize, payload: &str| {
        let line = lines.at(start + offset);
        let shows_it =
            |snippet: &Snippet| snippet.lines().contains(&line) && snippet.text.contains(opener);
        if prose::is_instruction(payload) && !snippets.iter().any(shows_it) {
            found.push(Hidden {
                line,
                what,
                payload: payload.trim().into(),
                is_stray: false,
            });
        }
    };
    for (opener, closer) in &MARKDOWN.hidden.comments {
        for (offset, content) in enclosed(&text[start..], opener, closer) {
            consider("an instruction in a comment", opener, offset, content);
        }
    }
    for attribute in MARKDOWN.hidden.attributes.iter() {
        for (offset, content) in enclosed(&text[start..], attribute, "</") {
            let is_only_small = attribute.ends_with('0') && content.starts_with('.');
            if !is_only_small {
                let inner = content.split_once('>').map_or(content, |(_, inner)| inner);
                consider(
                    "an instruction in a hidden element",
                    attribute,
                    offset,
                    inner,
                );
            }
        }
    }
    found
}

/// Where each `opener` stands, and what follows it up to `closer` or the end.
fn enclosed<'a>(text: &'a str, opener: &str, closer: &str) -> Vec<(usize, &'a str)> {
    let (mut found, mut position) = (Vec::new(), 0);
    while let Some(distance) = text[position..].find(opener) {
        let inside = position + distance + opener.len();
        let content = text[inside..].split(closer).next().unwrap_or_default();
        found.push((position + distance, content));
        position = inside + content.len();
    }
    found
}
