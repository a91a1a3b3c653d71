//! Turns bytes into text, as agents do.

use std::borrow::Cow;

/// Honours a byte-order mark, replaces bad bytes, and turns CRLF into LF. `None` if the result is not text.
pub fn decode(content: &[u8]) -> Option<Cow<'_, str>> {
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    if !is_text(&text) {
        return None;
    }
    Some(if text.contains("\r\n") {
        text.replace("\r\n", "\n").into()
    } else {
        text
    })
}

/// A stray NUL does not make a file binary: agents and shells read on past it.
fn is_text(decoded: &str) -> bool {
    let start = &decoded.as_bytes()[..decoded.len().min(8192)];
    let controls = start
        .iter()
        .filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31))
        .count();
    controls * 32 <= start.len() || controls <= 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_honoured_and_nothing_is_guessed() {
        let utf16 = |text: &str| {
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        };
        for saved in [
            "\u{FEFF}# café\r\n".as_bytes(),
            &utf16("\u{FEFF}# café\r\n"),
        ] {
            assert_eq!(decode(saved).as_deref(), Some("# café\n"));
        }
        assert_eq!(decode(b"# caf\xE9\n").as_deref(), Some("# caf\u{FFFD}\n"));
        assert_eq!(decode(&utf16("# café\n")), None);
        assert_eq!(decode(b"\x7fELF\x02\x01\x01\0\0\0\0\0"), None);
    }
}
