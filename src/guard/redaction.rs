//! Removes from what is logged the secrets that are known by their look, and those known by where they stand.

use std::collections::BTreeSet;
use std::ops::Range;

use skillgate_catalogue::outgoing::OUTGOING;
use skillgate_catalogue::redaction::REDACTION;

use super::numbers;
use super::secrets::{self, is_token_character, words};
use crate::model::text::snake_case;
use crate::model::{file_name, names};

pub const MARK: &str = "[redacted]";
/// A shorter value is too likely to be an ordinary word elsewhere.
const MIN_REPEATED_LENGTH: usize = 6;
const MAX_REPEATED: usize = 64;

/// Redacts what is said about a call, where its secrets can turn up without the words that marked them.
pub struct Redactor<'a> {
    call: &'a str,
    hidden: Vec<Range<usize>>,
}

impl<'a> Redactor<'a> {
    pub fn new(call: &'a str) -> Self {
        Redactor {
            call,
            hidden: hidden(call),
        }
    }

    /// The call itself, redacted.
    pub fn call(&self) -> String {
        without(self.call, self.hidden.clone())
    }

    pub fn redact(&self, text: &str) -> String {
        let values = self.hidden.iter().map(|at| &self.call[at.clone()]);
        let repeated = values
            .filter(|value| value.len() >= MIN_REPEATED_LENGTH)
            .take(MAX_REPEATED)
            .flat_map(|value| text.match_indices(value))
            .map(|(at, value)| at..at + value.len());
        without(text, hidden(text).into_iter().chain(repeated).collect())
    }
}

pub fn redact(text: &str) -> String {
    without(text, hidden(text))
}

fn without(text: &str, mut hidden: Vec<Range<usize>>) -> String {
    hidden.sort_by_key(|range| range.start);
    let (mut shown, mut position) = (String::new(), 0);
    for range in hidden.into_iter().filter(|range| !range.is_empty()) {
        if range.start >= position {
            shown += &text[position..range.start];
            shown += MARK;
        }
        position = position.max(range.end);
    }
    shown + &text[position..]
}

fn hidden(text: &str) -> Vec<Range<usize>> {
    let known = secrets::find(text).into_iter().map(|secret| secret.at);
    // The log keeps far less than this, and the searches below take time by the square.
    let head = &text[..text.floor_char_boundary(8 << 10)];
    let keyed = words(head, is_token_character)
        .into_iter()
        .filter_map(|key| value_of(head, key));
    let in_addresses = head
        .match_indices("://")
        .flat_map(|(at, _)| in_address(head, at + 3));
    known
        .chain(keyed)
        .chain(in_addresses)
        .chain(numbers::find(head).into_iter().map(|(at, _)| at))
        .chain(key_like(head))
        .chain(in_commands(head))
        .chain(Some(head.len()..text.len()))
        .collect()
}

/// Strings that look random, but for those in the path of an address or a file, which name documents and builds.
pub fn key_like(text: &str) -> Vec<Range<usize>> {
    /// How far before a value the word that names it is looked for.
    const REACH: usize = 48;
    /// No key is shorter, and most calls need not load the catalogue's page.
    const MIN_LENGTH: usize = 16;
    let is_named = |at: &Range<usize>| {
        let start = text.floor_char_boundary(at.start.saturating_sub(REACH));
        let near = &text[start..at.end];
        let keys = words(near, is_token_character).into_iter();
        let mut values = keys.filter_map(|key| value_of(near, key));
        values.any(|value| value.contains(&(at.start - start)))
    };
    let is_key = |at: &Range<usize>| {
        let (word, keys) = (&text[at.clone()], &OUTGOING.keys);
        let has = |class: fn(&u8) -> bool| word.as_bytes().iter().any(class);
        let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        let stands_alone =
            word.len() >= keys.shortest && is_mixed && !text[..at.start].ends_with('/');
        (keys.shortest_named..=keys.longest).contains(&word.len())
            && has(u8::is_ascii_digit)
            && looks_random(word)
            && (stands_alone || is_named(at))
    };
    let mut found = words(text, |letter| letter != '.' && is_token_character(letter));
    found.retain(|at| at.len() >= MIN_LENGTH && is_key(at));
    found
}

/// Random text moves between capitals, small letters and digits far more often than a name made of words does.
fn looks_random(word: &str) -> bool {
    let class = |letter: u8| (letter.is_ascii_digit(), letter.is_ascii_uppercase());
    let is_change = |pair: &&[u8]| {
        let begins_word = pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        pair.iter().all(u8::is_ascii_alphanumeric)
            && class(pair[0]) != class(pair[1])
            && !begins_word
    };
    word.as_bytes().windows(2).filter(is_change).count() * 10 >= word.len() * 3
}

/// `clientSecret`, `--api-key` and `db.password` alike, as a variable would be named.
fn as_variable(key: &str) -> String {
    snake_case(
        key.rsplit('.')
            .next()
            .unwrap_or(key)
            .trim_start_matches(['-', '_']),
    )
}

/// The value that follows the word at `at`, if that word says that it is a secret.
fn value_of(text: &str, at: Range<usize>) -> Option<Range<usize>> {
    let (key, before, after) = (&text[at.clone()], &text[..at.start], &text[at.end..]);
    let name = as_variable(key);
    let is_header = REDACTION.headers.any(|ending| name.ends_with(ending));
    let is_scheme = REDACTION.schemes.has(key);
    let is_key = names::is_credential_variable(&name)
        || REDACTION.keys.has(&name)
        || name.ends_with("_pwd")
        || key == "Pwd";
    if !(is_key || is_header || is_scheme)
        || name.ends_with("_stdin")
        || before.ends_with('/') && !after.starts_with('=')
    {
        return None;
    }
    let assigned = after
        .trim_start_matches(['\\', '"', '\'', ']'])
        .trim_start_matches(' ')
        .strip_prefix(['=', ':']);
    let value = assigned
        .or(after.strip_prefix(' '))?
        .trim_start_matches(' ');
    let is_set = || {
        before
            .rsplit([';', '&', '|', '\n'])
            .next()
            .is_some_and(|command| command.contains(" set "))
    };
    let follows = key.starts_with('-')
        || is_scheme
        || key == "token"
        || value.starts_with(['"', '\''])
        || is_set();
    if assigned.is_none() && (!follows || value.starts_with('-')) {
        return None;
    }
    let quote = ["\\\"", "\"", "'"]
        .into_iter()
        .find(|quote| value.starts_with(quote));
    let value = &value[quote.map_or(0, str::len)..];
    let length = match quote {
        Some(quote) => value
            .match_indices(quote)
            .map(|(at, _)| at)
            .find(|at| !value[..*at].ends_with('\\')),
        None if is_header && after.starts_with(':') => value.find(['"', '\'', '\n', '`']),
        None => value.find(|letter: char| letter.is_whitespace() || "\"'`&;|".contains(letter)),
    };
    let start = text.len() - value.len();
    Some(start..start + length.unwrap_or(value.len()))
}

/// The login in the address whose host part begins at `start`, and a path that is itself the key.
fn in_address(text: &str, start: usize) -> Vec<Range<usize>> {
    let address = text[start..]
        .split(|letter: char| letter.is_whitespace() || "\"'`".contains(letter))
        .next()
        .unwrap_or_default();
    let authority = address.split('/').next().unwrap_or_default();
    // A password can hold a slash.
    let is_cut = authority
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_err() && !port.ends_with(']'));
    let login_end = authority
        .rfind('@')
        .or(address.rfind('@').filter(|_| is_cut));
    let login = login_end
        .filter(|end| &address[..*end] != "git")
        .map(|end| address[..end].find(':').map_or(0, |colon| colon + 1)..end);
    let marker = address
        .find("hooks.")
        .filter(|at| *at < authority.len())
        .or(address.find("webhook"));
    let webhook = marker.and_then(|at| Some(at + address[at..].find('/')? + 1..address.len()));
    let bot = address.find("/bot").and_then(|at| {
        let part = address[at + 1..].split('/').next()?;
        Some(at + part.find(':')? + 2..at + 1 + part.len())
    });
    [login, webhook, bot]
        .into_iter()
        .flatten()
        .map(|at| start + at.start..start + at.end)
        .collect()
}

/// The shell's word that starts at `start`, to the end of its quotes.
fn whole_word(text: &str, start: usize) -> Range<usize> {
    let mut quote = None;
    let ends = |letter: char| {
        match quote {
            None if "\"'".contains(letter) => quote = Some(letter),
            Some(open) if open == letter => quote = None,
            _ => {}
        }
        quote.is_none() && (letter.is_whitespace() || ";|&`".contains(letter))
    };
    start
        ..text[start..]
            .find(ends)
            .map_or(text.len(), |length| start + length)
}

/// What only the program tells to be a secret. Quotes part words here, so that `sh -c '…'` is looked into.
fn in_commands(text: &str) -> Vec<Range<usize>> {
    let all = words(text, |letter| {
        !letter.is_whitespace() && !"\"'`;|&()".contains(letter)
    });
    let reads_secret = all
        .iter()
        .any(|at| REDACTION.reads_secret.has(&text[at.clone()]));
    let (mut found, mut options, mut position) = (Vec::new(), BTreeSet::new(), 0);
    for at in all {
        if text[position..at.start].contains([';', '|', '&', '\n']) {
            options.clear();
        }
        position = at.end;
        let word = &text[at.clone()];
        let next = text.len() - text[at.end..].trim_start_matches(' ').len();
        let value = |option: &str| match word.strip_prefix(option)? {
            "" => Some(whole_word(text, next)).filter(|_| !text[next..].starts_with('-')),
            rest if option.len() == 2 || rest.starts_with('=') => {
                Some(whole_word(text, at.start + option.len()))
            }
            _ => None,
        };
        found.extend(options.iter().copied().filter_map(value));
        let login = REDACTION.login_options.iter().find_map(value);
        found.extend(login.and_then(|login| {
            let password = text[login.clone()].trim_end_matches(['"', '\'']);
            Some(login.start + password.find(':')? + 1..login.start + password.len())
        }));
        if reads_secret && word.starts_with("<<<") {
            found.extend(value("<<<").or(Some(whole_word(text, at.start + 3))));
        } else if reads_secret && REDACTION.printers.has(word) {
            found.extend(
                text[next..]
                    .find('|')
                    .map(|length| next..next + text[next..next + length].trim_end().len()),
            );
        }
        for command in &REDACTION.commands {
            if command.words.has(file_name(word)) {
                options.extend(command.options.iter());
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn secrets_leave_the_text() {
        let of_commands = REDACTION.commands.iter().map(|command| &command.example);
        for example in REDACTION.examples.iter().chain(of_commands) {
            let shown = redact(&example.replace('§', "MadeUp"));
            assert!(!shown.contains("MadeUp"), "{shown}");
        }
        let token = format!("curl a.test/?q=ghp_{}&x=1", "A1".repeat(18));
        assert_eq!(redact(&token), "curl a.test/?q=[redacted]&x=1");
        assert_eq!(
            Redactor::new("mysql -pMadeUp/x").redact("./MadeUp/x"),
            "./[redacted]"
        );
    }

    #[test]
    fn the_rest_stays() {
        let texts = [
            "pip install sk-learn-tutorial-for-beginners; cat keys/a:1 src/auth.py:12",
            "mkdir -p a && ssh -p 22 a.test && git clone ssh://git@a.test:22/r https://a.test/@b/c",
            "git commit -m 'Fix the password check'; echo done | sort -u",
            "it sends a secret (./.env -> a.test)",
        ];
        assert_eq!(texts.map(redact), texts);
    }

    proptest! {
        #![proptest_config(crate::model::seeded(2000))]

        #[test]
        fn no_text_makes_it_fail(text in r#"(token|Cookie|mysql|login|echo|-p|-u|<<<|://|/bot|webhook|é|[ :=@/|"'\\a]){0,14}"#) {
            redact(&text);
        }
    }
}
