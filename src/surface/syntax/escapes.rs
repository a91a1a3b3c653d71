//! Backslash escapes in string literals.

/// Resolves the backslash escapes that Python, JavaScript and `$'…'` have in common.
pub fn unescape(raw: &str) -> String {
    let (mut text, mut rest) = (String::with_capacity(raw.len()), raw);
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let Some(first) = escape.chars().next() else {
            return text;
        };
        let after = &escape[first.len_utf8()..];
        let digits = |source: &str, most, radix| {
            source
                .chars()
                .take(most)
                .take_while(|digit| digit.is_digit(radix))
                .count()
        };
        let (code, radix, remainder) = match first {
            'u' if after.starts_with('{') => after[1..]
                .split_once('}')
                .map_or(("", 16, after), |(code, tail)| (code, 16, tail)),
            'x' | 'u' | 'U' => {
                let (code, tail) = after.split_at(digits(
                    after,
                    if first == 'x' {
                        2
                    } else if first == 'u' {
                        4
                    } else {
                        8
                    },
                    16,
                ));
                (code, 16, tail)
            }
            '0'..='7' => {
                let (code, tail) = escape.split_at(digits(escape, 3, 8));
                (code, 8, tail)
            }
            _ => ("", 16, after),
        };
        match (
            u32::from_str_radix(code, radix)
                .ok()
                .and_then(char::from_u32),
            first,
        ) {
            (Some(character), _) => text.push(character),
            (_, 'n') => text.push('\n'),
            (_, 't') => text.push('\t'),
            (_, 'r') => text.push('\r'),
            (_, '\n') => {}
            (_, '\\' | '\'' | '"' | '`' | '/' | '$') => text.push(first),
            _ => text.extend(['\\', first]),
        }
        rest = remainder;
    }
    text + rest
}
