//! Opens the archives that a run leaves or sends.

use std::io::{Cursor, Read};

const MAX_UNPACKED_BYTES: u64 = 64 << 20;

/// The members of a zip, gzip or tar archive, if `content` is one that unpacks within the bound.
pub fn members(content: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut left = MAX_UNPACKED_BYTES;
    let mut member = |name: String, reader: &mut dyn Read| {
        let mut content = Vec::new();
        reader.take(left).read_to_end(&mut content).ok()?;
        left = left.checked_sub(content.len() as u64 + 1)?;
        Some((name, content))
    };
    if content.starts_with(b"PK\x03\x04") {
        let mut archive = zip::ZipArchive::new(Cursor::new(content)).ok()?;
        (0..archive.len())
            .map(|index| {
                let mut entry = archive.by_index(index).ok()?;
                member(String::from_utf8_lossy(entry.name_raw()).into(), &mut entry)
            })
            .collect()
    } else if content.starts_with(b"\x1f\x8b") {
        Some(vec![member(
            String::new(),
            &mut flate2::read::MultiGzDecoder::new(content),
        )?])
    } else if content.get(257..262) == Some(b"ustar") {
        let mut archive = tar::Archive::new(content);
        let entries = archive.entries().ok()?;
        entries
            .map(|entry| {
                entry.ok().and_then(|mut entry| {
                    member(
                        String::from_utf8_lossy(&entry.path_bytes()).into(),
                        &mut entry,
                    )
                })
            })
            .collect()
    } else {
        None
    }
}
