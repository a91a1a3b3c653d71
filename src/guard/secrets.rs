//! Finds secrets in the text of a call.
//!
//! There is no regular expression here because compiling one takes longer than a whole hook call may.

use std::ops::Range;

use skillgate_catalogue::services::SERVICES;

use crate::model::names;

const MIN_VALUE_LENGTH: usize = 8;

pub struct Secret {
    pub at: Range<usize>,
    /// A variable's name, or a token's issuer.
    pub owner: String,
}

pub fn is_token_character(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.".contains(letter)
}

pub fn words(text: &str, belongs: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let pieces = text
        .split(|letter| !belongs(letter))
        .filter(|piece| !piece.is_empty());
    let start = |piece: &str| piece.as_ptr().addr() - text.as_ptr().addr();
    pieces
        .map(|piece| start(piece)..start(piece) + piece.len())
        .collect()
}

/// Well-known tokens, private keys, and the values of this process's own credential variables.
pub fn find(text: &str) -> Vec<Secret> {
    let token = |at: Range<usize>| {
        Some(Secret {
            owner: issuer(&text[at.clone()])?.into(),
            at,
        })
    };
    let mut found: Vec<_> = words(text, is_token_character)
        .into_iter()
        .filter_map(token)
        .collect();
    if let Some(start) = text
        .find("-----BEGIN")
        .filter(|start| text[*start..].contains("PRIVATE KEY"))
    {
        let end = text
            .rfind("KEY-----")
            .filter(|_| text.contains("-----END"))
            .map_or(text.len(), |end| end + "KEY-----".len());
        found.push(Secret {
            at: start..end.max(start),
            owner: "private key".into(),
        });
    }
    for (name, value) in std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
    {
        if value.len() >= MIN_VALUE_LENGTH
            && !value.starts_with('/')
            && text.contains(&value)
            && names::is_credential_variable(&name)
        {
            found.extend(text.match_indices(&value).map(|(start, _)| Secret {
                at: start..start + value.len(),
                owner: name.clone(),
            }));
        }
    }
    found
}

fn issuer(word: &str) -> Option<&'static str> {
    if word.len() < MIN_VALUE_LENGTH {
        return None;
    }
    for service in &SERVICES.known {
        for token in &service.tokens {
            if word
                .strip_prefix(&token.prefix)
                .is_some_and(|rest| rest.len() >= token.length && !is_prose(rest))
            {
                return service.names.iter().next();
            }
        }
    }
    None
}

/// Such as `sk-learn-tutorial-for-beginners`.
fn is_prose(rest: &str) -> bool {
    rest.split(['-', '_', '.'])
        .all(|word| word.len() < 14 && word.chars().all(|letter| letter.is_ascii_lowercase()))
}
