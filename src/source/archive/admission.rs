//! Decides by their names and stated sizes whether an archive's members may be read.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::formats::{Kind, Member, ensure_few};
use crate::skill::limits::{Budget, MAX_FILE_BYTES, MAX_TOTAL_BYTES, ensure_shallow};

const MAX_ARCHIVE_BYTES: u64 = 128 << 20;
const MAX_RATIO: u64 = 100;
/// Less than this may be compressed at any ratio.
const HARMLESS_BYTES: u64 = 1_000_000;

pub struct Admission {
    raw_names: BTreeSet<Vec<u8>>,
    budget: Budget,
    /// The most that an archive of this size plausibly unpacks to.
    plausible_bytes: u64,
}

impl Admission {
    pub fn new(archive_bytes: u64) -> Result<Self> {
        ensure!(
            archive_bytes <= MAX_ARCHIVE_BYTES,
            "archive_too_large: it is over {} MiB",
            MAX_ARCHIVE_BYTES >> 20
        );
        Ok(Admission {
            raw_names: BTreeSet::new(),
            budget: Budget::default(),
            plausible_bytes: (archive_bytes * MAX_RATIO).max(HARMLESS_BYTES),
        })
    }

    /// Returns the member's path.
    pub fn admit(&mut self, member: &Member) -> Result<String> {
        let name = safe_name(
            &String::from_utf8_lossy(&member.raw_name),
            matches!(member.kind, Kind::Folder),
        )?;
        ensure!(
            self.raw_names.insert(member.raw_name.clone()),
            "duplicate_entry: it holds {name:?} twice"
        );
        ensure_few(self.raw_names.len())?;
        ensure_shallow(&name)?;
        // Of the ratio and the limits on a skill, the one that is reached first is named.
        let room = self.plausible_bytes - self.budget.bytes_spent();
        ensure!(
            member.size <= room
                || room >= MAX_FILE_BYTES
                || self.plausible_bytes >= MAX_TOTAL_BYTES,
            "suspicious_compression_ratio: it unpacks to over {MAX_RATIO} times its size; if you trust it, unpack it \
            and name the folder"
        );
        let spent = self.budget.spend(&name, member.size);
        spent.context("uncompressed_size_exceeded")?;
        Ok(name)
    }
}

fn safe_name(raw: &str, is_folder: bool) -> Result<String> {
    let whole: String = raw
        .nfc()
        .map(|character| if character == '\\' { '/' } else { character })
        .collect();
    let name = whole.strip_prefix("./").unwrap_or(&whole);
    let name = if is_folder {
        name.strip_suffix('/').unwrap_or(name)
    } else {
        name
    };
    let code = match name.as_bytes() {
        _ if name.contains('\0') => "null_byte",
        [] | b"." if is_folder => return Ok(String::new()),
        [] => "empty_path",
        [drive, b':', ..] if drive.is_ascii_alphabetic() => "windows_absolute_path",
        [b'/', ..] => "absolute_path",
        _ if name.split('/').any(|part| part == "..") => "path_traversal",
        _ if name.split('/').any(|part| matches!(part, "" | ".")) => "invalid_segment",
        _ => return Ok(name.into()),
    };
    bail!("{code}: it holds the name {raw:?}")
}
