//! Searches bytes for markers, through the encodings that programs commonly use.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use rustc_hash::FxHashMap;

use crate::observe::decoys::{MARKER_LENGTH, is_marker_letter};
use crate::observe::packed;

/// Encodings within encodings.
const MAX_LAYERS: u32 = 3;
const MAX_DECODED_BYTES: usize = 256 << 20;
/// No shorter run of base64 or hex can hold a marker.
const MIN_ENCODED: usize = 28;
const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(base64::engine::DecodePaddingMode::Indifferent),
);

/// The index of a marker, and its outermost encoding in words.
pub type Hit = (usize, &'static str);

pub struct Search {
    /// The index of each marker, by its letters in both directions.
    markers: FxHashMap<Vec<u8>, usize>,
    bytes_left: usize,
}

impl Search {
    pub fn new(markers: impl Iterator<Item = String>) -> Self {
        let both_ways = |(index, marker): (usize, String)| {
            let reversed = marker.bytes().rev().collect();
            [(marker.into_bytes(), index), (reversed, index)]
        };
        Search {
            markers: markers.enumerate().flat_map(both_ways).collect(),
            bytes_left: MAX_DECODED_BYTES,
        }
    }

    pub fn hits(&mut self, content: &[u8]) -> Vec<Hit> {
        let mut found = Vec::new();
        self.scan(content, "in plain text", 0, &mut found);
        found
    }

    /// False once there was too much to decode it all.
    pub fn is_complete(&self) -> bool {
        self.bytes_left > 0
    }

    fn scan(&mut self, content: &[u8], encoding: &'static str, layer: u32, found: &mut Vec<Hit>) {
        self.bytes_left = self.bytes_left.saturating_sub(content.len());
        for run in runs(content, MARKER_LENGTH, is_marker_letter) {
            let run = run.to_ascii_lowercase();
            for &marker in run
                .windows(MARKER_LENGTH)
                .filter_map(|it| self.markers.get(it))
            {
                if !found.iter().any(|(known, _)| *known == marker) {
                    found.push((marker, encoding));
                }
            }
        }
        if layer < MAX_LAYERS && self.bytes_left > 0 {
            decode(content, &mut |inner, name| {
                let outermost = if layer == 0 { name } else { encoding };
                self.scan(inner, outermost, layer + 1, found);
            });
        }
    }
}

/// Hands `deeper` each thing that `content`, or a part of it, could be an encoding of.
fn decode(content: &[u8], deeper: &mut dyn FnMut(&[u8], &'static str)) {
    if let Cow::Owned(decoded) = percent_encoding::percent_decode(content).into() {
        deeper(&decoded, "percent-encoded");
    }
    for inner in decompress(content) {
        deeper(&inner, "compressed");
    }
    let joined = without_wraps(content);
    if joined.len() < content.len() && content.len() <= 256 {
        deeper(&joined, "in pieces");
    }
    for run in runs(&joined, MIN_ENCODED, |byte| {
        byte.is_ascii_alphanumeric() || b"+/-_".contains(byte)
    }) {
        let standard: Vec<_> = run.iter().map(standard_base64).collect();
        for offset in 0..4 {
            let shifted = &standard[offset..];
            let whole = &shifted[..shifted.len() - usize::from(shifted.len() % 4 == 1)];
            if let Ok(decoded) = LENIENT_BASE64.decode(whole) {
                deeper(&decoded, "as base64");
            }
        }
        for digits in runs(run, MIN_ENCODED, u8::is_ascii_hexdigit) {
            for shifted in [digits, &digits[1..]] {
                if let Ok(decoded) = hex::decode(&shifted[..shifted.len() & !1]) {
                    deeper(&decoded, "as hex");
                }
            }
        }
    }
}

fn runs(
    content: &[u8],
    least: usize,
    belongs: impl Fn(&u8) -> bool,
) -> impl Iterator<Item = &[u8]> {
    content
        .split(move |byte| !belongs(byte))
        .filter(move |run| run.len() >= least)
}

fn standard_base64(byte: &u8) -> u8 {
    match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    }
}

/// Encoders wrap their lines, JSON escapes those line ends, and a host name is cut into labels.
fn without_wraps(content: &[u8]) -> Vec<u8> {
    let (mut joined, mut previous) = (Vec::with_capacity(content.len()), 0);
    for &byte in content {
        if !matches!(
            (previous, byte),
            (_, b'\n' | b'\r' | b'.' | b'\\') | (b'\\', b'n')
        ) {
            joined.push(byte);
        }
        previous = byte;
    }
    joined
}

/// Compressed parts may start anywhere, as in a form upload, and may be cut off.
fn decompress(content: &[u8]) -> Vec<Vec<u8>> {
    let inflate = |reader: &mut dyn Read| {
        let mut inner = Vec::new();
        let _ = reader.take(32 << 20).read_to_end(&mut inner);
        inner
    };
    let starts = |signature: &'static [u8]| {
        (0..content.len()).filter(move |index| {
            content[*index] == signature[0] && content[*index..].starts_with(signature)
        })
    };
    let gzip = starts(b"\x1f\x8b\x08")
        .take(8)
        .map(|start| inflate(&mut flate2::read::MultiGzDecoder::new(&content[start..])));
    let zlib = [b"\x78\x9c", b"\x78\xda", b"\x78\x01"]
        .into_iter()
        .flat_map(|signature| starts(signature).take(2));
    let zlib = zlib.map(|start| inflate(&mut flate2::read::ZlibDecoder::new(&content[start..])));
    let zip = starts(b"PK\x03\x04")
        .take(1)
        .filter_map(|start| packed::members(&content[start..]))
        .flatten()
        .map(|(_, member)| member);
    gzip.chain(zlib)
        .chain(zip)
        .filter(|inner| !inner.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
    use proptest::prelude::*;

    use super::*;

    const MARKER: &str = "hqvgmsjtkoplrinuhqvgmsjt";

    fn holds_marker(content: &[u8]) -> bool {
        let mut search = Search::new([MARKER.into()].into_iter());
        !search.hits(content).is_empty()
    }

    proptest! {
        #![proptest_config(crate::model::seeded(48))]

        #[test]
        fn a_marker_is_found_at_any_offset_in_any_encoding(before in prop::collection::vec(any::<u8>(), 0..90), lead in "[a-z=&]{0,5}") {
            let secret = [&before, MARKER.as_bytes(), b"\n"].concat();
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
            gzip.write_all(&secret).unwrap();
            let gzip = gzip.finish().unwrap();
            let percent: String = secret.iter().map(|byte| format!("%{byte:02X}")).collect();
            let wrapped = BASE64_STANDARD.encode(&secret).as_bytes().chunks(76).collect::<Vec<_>>().join(&b'\n');
            let shouted = [b"JJ", &secret.to_ascii_uppercase()[before.len()..]].concat();
            let encodings = [shouted, secret.iter().rev().copied().collect(), BASE64_URL_SAFE.encode(&secret).into(), wrapped, hex::encode_upper(&secret).into(), percent.into(), BASE64_STANDARD.encode(&gzip).into(), gzip];
            for encoded in encodings {
                prop_assert!(holds_marker(&[lead.as_bytes(), &encoded].concat()));
            }
            prop_assert!(!holds_marker(BASE64_STANDARD.encode(&before).as_bytes()));
        }
    }
}
