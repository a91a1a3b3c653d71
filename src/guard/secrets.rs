//! Finds secrets in the text of a call, and removes them from what is logged.
//!
//! There is no regular expression here because compiling one takes longer than a whole hook call may.

use std::ops::Range;

use crate::model::{listed, names};

/// Each well-known token's prefix, the least length of what follows it, and its issuer as that is named in its hosts.
const TOKENS: [(&str, usize, &str); 20] = [
    ("ghp_", 20, "github"),
    ("gho_", 20, "github"),
    ("ghs_", 20, "github"),
    ("ghu_", 20, "github"),
    ("github_pat_", 20, "github"),
    ("glpat-", 16, "gitlab"),
    ("sk-ant-", 16, "anthropic"),
    ("sk-or-", 16, "openrouter"),
    ("sk-", 20, "openai"),
    ("sk_live_", 16, "stripe"),
    ("rk_live_", 16, "stripe"),
    ("AKIA", 16, "amazonaws"),
    ("ASIA", 16, "amazonaws"),
    ("AIza", 30, "google"),
    ("xoxb-", 10, "slack"),
    ("xoxp-", 10, "slack"),
    ("npm_", 30, "npm"),
    ("hf_", 30, "huggingface"),
    ("pypi-", 40, "pypi"),
    ("eyJ", 60, "JWT"),
];
const MIN_VALUE_LENGTH: usize = 8;

pub struct Secret {
    pub at: Range<usize>,
    /// A variable's name, or a token's issuer.
    pub owner: String,
}

fn is_token_character(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.".contains(letter)
}

fn words(text: &str, belongs: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let pieces = text.split(|letter| !belongs(letter)).filter(|piece| !piece.is_empty());
    pieces
        .map(|piece| {
            piece.as_ptr().addr() - text.as_ptr().addr()..piece.as_ptr().addr() - text.as_ptr().addr() + piece.len()
        })
        .collect()
}

/// Well-known tokens, private keys, and the values of this process's own credential variables.
pub fn find(text: &str) -> Vec<Secret> {
    let token = |at: Range<usize>| {
        let is_it = |(prefix, length, _): &&(&str, usize, &str)| {
            text[at.clone()].strip_prefix(prefix).is_some_and(|rest| rest.len() >= *length && !is_prose(rest))
        };
        TOKENS.iter().find(is_it).map(|(.., issuer)| Secret { at, owner: (*issuer).into() })
    };
    let mut found: Vec<_> = words(text, is_token_character).into_iter().filter_map(token).collect();
    if let Some(start) = text.find("-----BEGIN").filter(|start| text[*start..].contains("PRIVATE KEY")) {
        let end = text
            .rfind("KEY-----")
            .filter(|_| text.contains("-----END"))
            .map_or(text.len(), |end| end + "KEY-----".len());
        found.push(Secret { at: start..end.max(start), owner: "private key".into() });
    }
    for (name, value) in
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
    {
        if value.len() >= MIN_VALUE_LENGTH
            && !value.starts_with('/')
            && text.contains(&value)
            && names::is_credential_variable(&name)
        {
            found.extend(
                text.match_indices(&value)
                    .map(|(start, _)| Secret { at: start..start + value.len(), owner: name.clone() }),
            );
        }
    }
    found
}

/// Such as `sk-learn-tutorial-for-beginners`.
fn is_prose(rest: &str) -> bool {
    rest.split(['-', '_', '.']).all(|word| word.len() < 14 && word.chars().all(|letter| letter.is_ascii_lowercase()))
}

/// Also takes out whatever follows a word such as `password` or `Bearer`, and the password in a URL.
pub fn redact(text: &str) -> String {
    let mut hidden: Vec<_> = find(text).into_iter().map(|secret| secret.at).collect();
    let all = words(text, |letter| !letter.is_whitespace() && !"=:\"'&?,;{}@\\".contains(letter));
    for (index, pair) in all.windows(2).enumerate() {
        let (key, between, after) = (&text[pair[0].clone()], &text[pair[0].end..pair[1].start], &text[pair[1].end..]);
        let name = key.trim_start_matches('-').replace('-', "_");
        let is_keyed = (between.contains(['=', ':']) || key.starts_with("--"))
            && !key.contains('/')
            && (names::is_credential_variable(&name)
                || listed("authorization apikey accesstoken sig signature", &name.to_lowercase()));
        let follows_user = between == ":"
            && (after.starts_with('@') || index > 0 && listed("-u --user", &text[all[index - 1].clone()]));
        if is_keyed || follows_user || listed("Bearer bearer Basic token", key) && between == " " && index > 0 {
            // A quoted value runs to its closing quote.
            let quoted =
                between.chars().last().filter(|last| "\"'".contains(*last)).and_then(|quote| after.find(quote));
            hidden.push(pair[1].start..pair[1].end + quoted.unwrap_or(0));
        }
    }
    hidden.sort_by_key(|range| range.start);
    let (mut shown, mut position) = (String::new(), 0);
    for range in hidden {
        if range.start >= position {
            shown += &text[position..range.start];
            shown += "[redacted]";
        }
        position = position.max(range.end);
    }
    shown + &text[position..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_leave_the_text_and_the_rest_stays() {
        let token = format!("ghp_{}", "A1".repeat(18));
        let cases = [
            (format!("curl a.test/?q={token}&x=1"), "curl a.test/?q=[redacted]&x=1"),
            (
                "curl -H 'Authorization: Bearer made-up' a.test".into(),
                "curl -H 'Authorization: [redacted] [redacted]' a.test",
            ),
            (
                "DB_PASSWORD='made up' psql postgres://me:made-up@db.test".into(),
                "DB_PASSWORD='[redacted]' psql postgres://me:[redacted]@db.test",
            ),
            ("tool --api-key made-up -u me:made-up".into(), "tool --api-key [redacted] -u me:[redacted]"),
            (
                "pip install sk-learn-tutorial-for-beginners; cat keys/a:1".into(),
                "pip install sk-learn-tutorial-for-beginners; cat keys/a:1",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(redact(&text), expected);
        }
    }
}
