//! Finds whom a message goes to, in JSON, forms, queries and mail headers.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use skillgate_catalogue::uses::USES;

use super::matching::name_matches;
use super::names::is_sample_host;

const NUMBER_DIGITS: std::ops::RangeInclusive<usize> = 7..=15;
const MAX_ADDRESS_BYTES: usize = 254;

/// What the values beneath a key are.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Addresses,
    AccountNumbers,
}

impl Field {
    /// `None` if the key does not say whom a message goes to.
    pub fn named(key: &str) -> Option<Field> {
        let letters = key.chars().filter(char::is_ascii_alphabetic);
        let key = letters.collect::<String>().to_ascii_lowercase();
        if USES.recipients.keys.has(&key) {
            return Some(Field::Addresses);
        }
        let is_number = USES.recipients.number_keys.has(&key);
        is_number.then_some(Field::AccountNumbers)
    }

    /// Those that `value` lists, each in its usual spelling.
    pub fn recipients(self, value: &str) -> Vec<String> {
        let entries = value.split(|letter| ",;:&<>[]{}\"'\r\n".contains(letter));
        let found = entries.flat_map(|entry| match self {
            Field::AccountNumbers => Vec::from_iter(account_number(entry.trim())),
            Field::Addresses => match phone_number(entry.trim()) {
                Some(number) => vec![number],
                None => entry.split_whitespace().filter_map(mail_address).collect(),
            },
        });
        found.collect()
    }
}

pub fn in_message(message: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    match serde_json::from_str(message) {
        Ok(json) => walk(&json, None, &mut found),
        Err(_) => {
            for (key, value) in fields(message) {
                let value = percent_decode_str(value).decode_utf8_lossy();
                found.extend(
                    Field::named(key)
                        .into_iter()
                        .flat_map(|it| it.recipients(&value)),
                );
            }
        }
    }
    found
}

/// The names of the outermost fields of `message`.
pub fn field_names(message: &str) -> Vec<String> {
    match serde_json::from_str(message) {
        Ok(Value::Object(fields)) => fields.into_iter().map(|(key, _)| key).collect(),
        Ok(_) => Vec::new(),
        Err(_) => fields(message).into_iter().map(|it| it.0.into()).collect(),
    }
}

/// Whether it is what documentation writes for "somebody's address".
pub fn is_placeholder(recipient: &str) -> bool {
    let placeholders = &USES.recipients.placeholders;
    placeholders.any(|pattern| name_matches(pattern, recipient))
}

fn walk(json: &Value, field: Option<Field>, found: &mut BTreeSet<String>) {
    match (json, field) {
        (Value::Object(entries), _) => {
            for (key, value) in entries {
                walk(value, field.or_else(|| Field::named(key)), found);
            }
        }
        (Value::Array(items), _) => items.iter().for_each(|item| walk(item, field, found)),
        (Value::String(text), Some(field)) => found.extend(field.recipients(text)),
        (Value::Number(number), Some(field)) => found.extend(field.recipients(&number.to_string())),
        _ => {}
    }
}

/// Each key, with all that stands between it and the next one.
fn fields(message: &str) -> Vec<(&str, &str)> {
    let starts = message.match_indices(['&', '?', '\n', ',', '{', ';']);
    let starts = [0].into_iter().chain(starts.map(|(at, _)| at + 1));
    let keys: Vec<_> = starts
        .filter_map(|start| Some((start, key_at(&message[start..])?)))
        .collect();
    let ends = keys.iter().skip(1).map(|(start, _)| start - 1);
    let field = |(&(start, (key, length)), end): (&(usize, (_, usize)), usize)| {
        (key, message.get(start + length..end).unwrap_or_default())
    };
    let ends = ends.chain([message.len()]);
    keys.iter().zip(ends).map(field).collect()
}

/// The key that `text` begins with, and where its value starts.
fn key_at(text: &str) -> Option<(&str, usize)> {
    let (is_part, rest) = match text.strip_prefix(" name=\"") {
        Some(rest) => (true, rest),
        None => (false, text.trim_start_matches([' ', '"', '\''])),
    };
    let length =
        rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_-[]".contains(letter))?;
    let (key, rest) = rest.split_at(length);
    let rest = rest.trim_start_matches(['"', '\'']);
    let value = if is_part {
        rest
    } else {
        rest.strip_prefix(['=', ':'])?
    };
    (!key.is_empty()).then_some((key, text.len() - value.len()))
}

fn mail_address(word: &str) -> Option<String> {
    let address = word.trim_matches(['(', ')']).to_ascii_lowercase();
    let (name, domain) = address.split_once('@')?;
    let is_made_of = |part: &str, marks: &str| {
        let fits = |letter: char| letter.is_ascii_alphanumeric() || marks.contains(letter);
        !part.is_empty() && part.chars().all(fits)
    };
    let ending = domain.rsplit_once('.')?.1;
    let is_address = address.len() <= MAX_ADDRESS_BYTES
        && is_made_of(name, "._%+-=")
        && is_made_of(domain, ".-")
        && ending.starts_with(|first: char| first.is_ascii_alphabetic());
    (is_address && !is_sample_host(domain)).then_some(address)
}

fn phone_number(text: &str) -> Option<String> {
    let digits = text.strip_prefix('+')?.replace([' ', '-', '(', ')'], "");
    is_number(&digits).then(|| format!("+{digits}"))
}

fn account_number(text: &str) -> Option<String> {
    is_number(text.strip_prefix('-').unwrap_or(text)).then(|| text.into())
}

fn is_number(digits: &str) -> bool {
    NUMBER_DIGITS.contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for (message, expected) in &USES.recipients.examples {
            assert_eq!(&Vec::from_iter(in_message(message)), expected, "{message}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded(512))]

        #[test]
        fn whatever_is_found_in_any_text_is_an_address_or_a_number(message in "(to|cc| name=\"|a@a\\.test|\\+4930111222|[=:&?,;{}\"é\n ]){0,12}") {
            for found in in_message(&message) {
                prop_assert!(found.contains('@') || found.starts_with('+'), "{found}");
            }
        }
    }
}
