//! Finds card numbers and personal identifiers in the text of a call, by their shapes and checksums.

use std::ops::Range;

use skillgate_catalogue::outgoing::{Checksum, Number, OUTGOING};

/// No shape has fewer.
const MIN_DIGITS: usize = 4;
/// What may stand for a shape's blank, also in a URL or a form.
const SEPARATORS: [&[u8]; 4] = [b" ", b"-", b"+", b"%20"];

pub fn find(text: &str) -> Vec<(Range<usize>, &'static Number)> {
    let text = text.as_bytes();
    let mut found = Vec::new();
    for start in (0..text.len()).filter(|at| may_start(text, *at)) {
        for number in &OUTGOING.numbers {
            let length = |shape| length_of(number, shape, &text[start..]);
            let length = number.shapes.iter().find_map(length);
            found.extend(length.map(|length| (start..start + length, number)));
        }
    }
    found
}

fn may_start(text: &[u8], at: usize) -> bool {
    let digits = || text[at..].iter().take(32).filter(|it| it.is_ascii_digit());
    let is_apart = || match text[..at] {
        [.., b'%', _, _] | [.., b'\\', b'n' | b't'] | [] => true,
        // A fraction, or a group of some longer number.
        [.., before, b'.' | b'-'] => !before.is_ascii_digit(),
        [.., before] => !before.is_ascii_alphanumeric(),
    };
    (text[at].is_ascii_digit() || text[at].is_ascii_uppercase())
        && is_apart()
        && digits().count() >= MIN_DIGITS
}

/// The length of the valid number of this shape with which `text` begins.
fn length_of(number: &Number, shape: &str, text: &[u8]) -> Option<usize> {
    let mut rest = text;
    for wanted in shape.bytes() {
        if wanted == b' ' {
            let parted = SEPARATORS.iter().find_map(|it| rest.strip_prefix(*it));
            rest = parted.unwrap_or(rest);
            continue;
        }
        let (letter, after) = rest.split_first()?;
        let fits = match wanted {
            b'#' => letter.is_ascii_digit(),
            b'@' => letter.is_ascii_uppercase(),
            b'?' => letter.is_ascii_digit() || letter.is_ascii_uppercase(),
            _ => *letter == wanted,
        };
        rest = fits.then_some(after)?;
    }
    let goes_on = match rest {
        [b'-' | b'.', next, ..] => next.is_ascii_digit(),
        [next, ..] => next.is_ascii_alphanumeric(),
        [] => false,
    };
    let length = text.len() - rest.len();
    let mut plain = str::from_utf8(&text[..length]).ok()?.replace("%20", "");
    plain.retain(|letter| letter.is_ascii_alphanumeric());
    let begins_in = |range: &str| {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        (low..=high).contains(&&plain[..low.len()])
    };
    let is_issued = number.starts.is_empty() || number.starts.any(begins_in);
    (!goes_on && is_issued && holds(number.checksum, &plain)).then_some(length)
}

/// `plain` has one of the shapes that go with `checksum`, less its separators.
fn holds(checksum: Checksum, plain: &str) -> bool {
    let values: Vec<u32> = plain.chars().filter_map(|it| it.to_digit(36)).collect();
    let remainder = |values: &[u32], modulus: u32| {
        let shifted = |sum: u32, value: &u32| sum * if *value < 10 { 10 } else { 100 } + value;
        values.iter().fold(0, |sum, it| shifted(sum, it) % modulus)
    };
    match checksum {
        Checksum::Luhn => {
            let weighted = values.iter().rev().zip([1, 2].into_iter().cycle());
            let products = weighted.map(|(value, weight)| value * weight);
            let sum: u32 = products.map(|it| it / 10 + it % 10).sum();
            sum.is_multiple_of(10)
        }
        Checksum::Iban => remainder(&[&values[4..], &values[..4]].concat(), 97) == 1,
        Checksum::Ssn => {
            !matches!(&plain[..3], "000" | "666")
                && values[0] != 9
                && &plain[3..5] != "00"
                && &plain[5..] != "0000"
        }
        Checksum::Mod11Radix2 => {
            let sum = values[..17].iter().fold(0, |sum, it| (sum + it) * 2 % 11);
            b"10X98765432"[sum as usize] == plain.as_bytes()[17]
        }
        Checksum::Cpf => [9, 10].into_iter().all(|at| {
            let weighted = values[..at].iter().rev().zip(2..);
            let sum: u32 = weighted.map(|(value, weight)| value * weight).sum();
            sum * 10 % 11 % 10 == values[at]
        }),
        Checksum::Dni => {
            b"TRWAGMYFPDXBNJZSQVHLCKE"[remainder(&values[..8], 23) as usize] == plain.as_bytes()[8]
        }
    }
}
