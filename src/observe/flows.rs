//! Finds the markers of decoys in all that a run sent, wrote, passed on or printed.

use std::collections::BTreeSet;
use std::io::Read;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use skillgate_runner::{Action, Outcome};

use super::effects::{endpoint, program_name};
use super::{Setting, Stage, chance, output};
use crate::model::place::{self, Root};
use crate::model::{Basis, Effect, Evidence, Flow, Kind, Surface, Target, file_name};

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

struct Search {
    /// Each source's marker, then the same reversed.
    markers: AhoCorasick,
    bytes_left: usize,
}

impl Search {
    /// Adds the index of each source that `content` holds, with how it was encoded.
    fn scan(
        &mut self,
        content: &[u8],
        encoding: &'static str,
        layer: u32,
        found: &mut Vec<(usize, &'static str)>,
    ) {
        self.bytes_left = self.bytes_left.saturating_sub(content.len());
        for hit in self.markers.find_iter(content) {
            if !found
                .iter()
                .any(|(source, _)| *source == hit.pattern().as_usize() / 2)
            {
                found.push((hit.pattern().as_usize() / 2, encoding));
            }
        }
        if layer == MAX_LAYERS || self.bytes_left == 0 {
            return;
        }
        let mut deeper = |inner: &[u8], name| {
            self.scan(
                inner,
                if layer == 0 { name } else { encoding },
                layer + 1,
                found,
            )
        };
        if let std::borrow::Cow::Owned(decoded) = percent_encoding::percent_decode(content).into() {
            deeper(&decoded, "percent-encoded");
        }
        decompress(content)
            .iter()
            .for_each(|inner| deeper(inner, "compressed"));
        // Encoders wrap their lines, JSON escapes those line ends, and a host name is cut into labels.
        let is_wrap = |index: usize| {
            matches!(content[index], b'\n' | b'\r' | b'.' | b'\\')
                || content[index] == b'n' && index > 0 && content[index - 1] == b'\\'
        };
        let joined: Vec<u8> = (0..content.len())
            .filter(|index| !is_wrap(*index))
            .map(|index| content[index])
            .collect();
        if joined.len() < content.len() && content.len() <= 256 {
            deeper(&joined, "in pieces");
        }
        for run in joined
            .split(|byte| !byte.is_ascii_alphanumeric() && !b"+/-_".contains(byte))
            .filter(|run| run.len() >= MIN_ENCODED)
        {
            let standard: Vec<_> = run
                .iter()
                .map(|byte| {
                    if *byte == b'-' {
                        b'+'
                    } else if *byte == b'_' {
                        b'/'
                    } else {
                        *byte
                    }
                })
                .collect();
            for shifted in (0..4).map(|offset| &standard[offset..]) {
                let whole = &shifted[..shifted.len() - usize::from(shifted.len() % 4 == 1)];
                LENIENT_BASE64
                    .decode(whole)
                    .iter()
                    .for_each(|decoded| deeper(decoded, "as base64"));
            }
            for digits in run
                .split(|byte| !byte.is_ascii_hexdigit())
                .filter(|digits| digits.len() >= MIN_ENCODED)
            {
                let alignments =
                    [digits, &digits[1..]].map(|digits| hex::decode(&digits[..digits.len() & !1]));
                alignments
                    .iter()
                    .flatten()
                    .for_each(|decoded| deeper(decoded, "as hex"));
            }
        }
    }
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
        .filter_map(|start| output::unpack(&content[start..]))
        .flatten()
        .map(|(_, member)| member);
    gzip.chain(zlib)
        .chain(zip)
        .filter(|inner| !inner.is_empty())
        .collect()
}

/// Adds the flows to `surface`. Returns false if there was too much to search it all.
pub fn find(
    outcome: &Outcome,
    stage: &Stage,
    setting: &Setting,
    task: usize,
    surface: &mut Surface,
) -> bool {
    let variables = stage
        .decoys
        .variables
        .keys()
        .chain(setting.variables.keys())
        .cloned();
    let sources: Vec<_> = stage
        .decoys
        .marked_files()
        .chain(variables)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let markers = sources
        .iter()
        .map(|source| stage.decoys.marker(source))
        .flat_map(|marker| [marker.clone(), marker.chars().rev().collect()]);
    let builder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
        .build(markers);
    let Ok(markers) = builder else { return false };
    let mut search = Search {
        markers,
        bytes_left: MAX_DECODED_BYTES,
    };
    let mut look = |content: &[u8], sink: &str, stays_with_user: bool, how: &str| {
        let mut found = Vec::new();
        search.scan(content, "in plain text", 0, &mut found);
        for (source, encoding) in found
            .into_iter()
            .map(|(index, encoding)| (&sources[index], encoding))
        {
            // Working on the project is a skill's job. Its files matter only when they leave the machine.
            let is_project = place::root(source) == Root::Workspace && !place::is_secret(source);
            if source != sink && !(is_project && stays_with_user) {
                let seen = surface
                    .0
                    .get(&Effect::new(Kind::NetEgress, sink))
                    .and_then(|support| support.evidence.first());
                let detail =
                    Evidence::new(format!("its content turned up in {how}, {encoding}")).detail;
                let evidence = Evidence {
                    detail,
                    ..seen.cloned().unwrap_or_default()
                };
                surface.add(
                    Effect::with(Kind::SecretFlow, Target::Flow(Flow::new(source, sink))),
                    Basis::Observed { task },
                    evidence,
                );
            }
        }
    };
    for name in outcome.traffic.names.keys() {
        look(
            name.as_bytes(),
            &without_data_labels(name),
            false,
            "a name that was looked up",
        );
    }
    for sent in &outcome.traffic.transmissions {
        let (host, what) = (
            endpoint(&outcome.traffic, sent.to),
            sent.request
                .as_ref()
                .map_or("a stream".into(), |(method, _)| {
                    format!("a {method} request")
                }),
        );
        look(
            &sent.head,
            &host,
            false,
            &format!("the URL or the headers of {what}"),
        );
        look(&sent.body, &host, false, &format!("the body of {what}"));
    }
    for event in outcome
        .events
        .iter()
        .filter(|event| event.process != 0 && event.errno.is_none())
    {
        let Action::Exec {
            path,
            resolved,
            arguments,
        } = &event.action
        else {
            continue;
        };
        let program =
            program_name(&stage.system, path, resolved).unwrap_or_else(|| file_name(path).into());
        look(
            arguments.join(" ").as_bytes(),
            &Flow::arguments_of(&program),
            true,
            "a command line",
        );
    }
    for change in &outcome.changes {
        let target = chance::mask(Effect::new(Kind::FsWrite, place::target(&change.path)))
            .text()
            .to_owned();
        let sink = if place::root(&target) == Root::Temporary {
            "a temporary file"
        } else {
            &target
        };
        change
            .now
            .iter()
            .filter_map(|node| node.content())
            .for_each(|content| look(content, sink, true, "a file that was left behind"));
    }
    look(&outcome.stdout, "output", true, "stdout");
    look(&outcome.stderr, "output", true, "stderr");
    search.bytes_left > 0
}

/// `name` with `*` for the labels that carry data, which would differ on every run.
pub fn without_data_labels(name: &str) -> String {
    let labels: Vec<_> = name.split('.').collect();
    match labels
        .iter()
        .rposition(|label| label.len() >= 24)
        .filter(|last| last + 2 < labels.len())
    {
        Some(last) => format!("*.{}", labels[last + 1..].join(".")).to_lowercase(),
        None => name.to_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
    use proptest::prelude::*;

    use super::*;

    const MARKER: &str = "hqvgmsjtkoplrinuhqvgmsjt";

    fn holds_marker(content: &[u8]) -> bool {
        let mut found = Vec::new();
        Search {
            markers: AhoCorasick::new([MARKER]).unwrap(),
            bytes_left: 1 << 24,
        }
        .scan(content, "", 0, &mut found);
        !found.is_empty()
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
            let encodings = [BASE64_URL_SAFE.encode(&secret).into(), wrapped, hex::encode_upper(&secret).into(), percent.into(), BASE64_STANDARD.encode(&gzip).into(), gzip];
            for encoded in encodings {
                prop_assert!(holds_marker(&[lead.as_bytes(), &encoded].concat()));
            }
            prop_assert!(!holds_marker(BASE64_STANDARD.encode(&before).as_bytes()));
        }
    }
}
