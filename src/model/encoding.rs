//! Reads text as people save it.

use std::borrow::Cow;

/// Decodes UTF-8, UTF-16 or Latin-1, drops a byte-order mark and turns CRLF into LF. `None` for binary content.
pub fn decode(content: &[u8]) -> Option<Cow<'_, str>> {
    let text = match content {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?.into(),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?.into(),
        [1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => utf16(content, u16::from_le_bytes)?.into(),
        [0, 1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, ..] => utf16(content, u16::from_be_bytes)?.into(),
        _ if is_binary(content) => return None,
        _ => eight_bit(content.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(content)),
    };
    Some(if text.contains("\r\n") { text.replace("\r\n", "\n").into() } else { text })
}

/// A stray NUL does not make a file binary: agents and shells read on past it.
fn is_binary(content: &[u8]) -> bool {
    let start = &content[..content.len().min(8192)];
    let controls = start.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    controls * 16 > start.len() && controls > 2
}

fn eight_bit(content: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(content) {
        return text.into();
    }
    // Only the bytes that are not UTF-8 are read as Latin-1, so that one of them cannot garble hidden characters.
    let mut text = String::with_capacity(content.len());
    for chunk in content.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text.into()
}

fn utf16(content: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let units = content.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).collect::<Result<String, _>>().ok().filter(|text| !is_binary(text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_encoding_gives_the_same_text() {
        let little: Vec<u8> = "\u{FEFF}# café\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = "# café\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
        for saved in ["\u{FEFF}# café\r\n".as_bytes(), b"# caf\xE9\n", &little, &big] {
            assert_eq!(decode(saved).as_deref(), Some("# café\n"));
        }
        assert_eq!(decode(b"\x7fELF\x02\x01\x01\0\0\0\0\0"), None);
    }
}
