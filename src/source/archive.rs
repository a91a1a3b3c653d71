//! Reads zip and tar archives into memory, refusing unsafe ones as they stream. Nothing is written anywhere.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use skillgate_runner::{Node, Tree};
use unicode_normalization::UnicodeNormalization;

use super::paths::below;
use crate::model::file_name;
use crate::skill::folder::{Budget, MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES};
use crate::skill::link_escapes;

const MAX_ARCHIVE_BYTES: u64 = 128 << 20;
const MAX_RATIO: u64 = 100;
/// Less than this may be compressed at any ratio.
const HARMLESS_BYTES: u64 = 1_000_000;

struct Unpacker {
    files: Tree,
    raw_names: BTreeSet<Vec<u8>>,
    archive_bytes: u64,
    inflated_bytes: u64,
}

enum Member {
    File {
        executable: bool,
    },
    /// Absent if the target is the content, as in a zip.
    Link(Option<String>),
    Folder,
}

pub fn read(path: &Path) -> Result<Tree> {
    ensure!(path.is_file(), "it is no file or folder");
    unpack(File::open(path)?)
}

pub fn unpack(mut file: File) -> Result<Tree> {
    let archive_bytes = file.metadata()?.len();
    ensure!(
        archive_bytes <= MAX_ARCHIVE_BYTES,
        "archive_too_large: it is over {} MiB",
        MAX_ARCHIVE_BYTES >> 20
    );
    let mut start = Vec::new();
    (&mut file).take(262).read_to_end(&mut start)?;
    file.rewind()?;
    let mut unpacker = Unpacker {
        files: Tree::new(),
        raw_names: BTreeSet::new(),
        archive_bytes,
        inflated_bytes: 0,
    };
    match start[..] {
        [b'P', b'K', ..] => unpacker.zip(file)?,
        [0x1f, 0x8b, ..] => {
            unpacker.tar(flate2::read::MultiGzDecoder::new(BufReader::new(file)))?
        }
        _ if start.ends_with(b"ustar") => unpacker.tar(BufReader::new(file))?,
        _ => bail!("it is no .zip, .tar.gz or .skill archive; name one, or the skill's folder"),
    }
    let is_under_file = |name: &&String| {
        name.match_indices('/')
            .any(|(end, _)| unpacker.files.contains_key(&name[..end]))
    };
    match unpacker.files.keys().find(is_under_file) {
        Some(name) => bail!("duplicate_path: {name:?} lies beneath a file or a link"),
        None => Ok(unpacker.files),
    }
}

impl Unpacker {
    fn zip(&mut self, file: File) -> Result<()> {
        let mut directory = BufReader::new(file.try_clone()?);
        let mut archive =
            zip::ZipArchive::new(file).context("inflate_error: it is a damaged zip")?;
        // The zip crate keeps one entry of each name, so a second is found only by counting.
        directory.seek(SeekFrom::Start(archive.central_directory_start()))?;
        let (mut header, mut listed) = ([0; 46], 0);
        while directory.read_exact(&mut header).is_ok() && header.starts_with(b"PK\x01\x02") {
            directory.seek_relative(
                [28, 30, 32]
                    .map(|at| i64::from(u16::from_le_bytes([header[at], header[at + 1]])))
                    .iter()
                    .sum(),
            )?;
            listed += 1;
        }
        ensure!(
            listed <= MAX_FILES,
            "too_many_entries: it has more than {MAX_FILES}"
        );
        ensure!(
            listed == archive.len(),
            "duplicate_entry: it holds a name twice"
        );
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).context("inflate_error")?;
            let member = match entry.unix_mode().unwrap_or(0) {
                _ if entry.is_dir() => Member::Folder,
                _ if entry.is_symlink() => Member::Link(None),
                mode => Member::File {
                    executable: mode & 0o111 != 0,
                },
            };
            self.add(entry.name_raw().to_vec(), member, &mut entry)?;
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> Result<()> {
        // The tar crate reads long names and skips padding itself, so the stream as a whole is bounded too.
        let bound = self.allowance() + (MAX_FILES as u64 + 2) * 2048;
        for entry in tar::Archive::new(stream.take(bound)).entries()? {
            let mut entry = entry.context("inflate_error")?;
            let member = match entry.header().entry_type() {
                kind if kind.is_pax_global_extensions() => continue,
                kind if kind.is_dir() => Member::Folder,
                kind if kind.is_symlink() => Member::Link(
                    entry
                        .link_name_bytes()
                        .map(|target| String::from_utf8_lossy(&target).into()),
                ),
                kind if kind.is_file() => Member::File {
                    executable: entry.header().mode()? & 0o111 != 0,
                },
                _ => bail!(
                    "unsupported_entry: {:?} is a hard link, a pipe or a device",
                    String::from_utf8_lossy(&entry.path_bytes())
                ),
            };
            self.add(entry.path_bytes().into(), member, &mut entry)?;
        }
        Ok(())
    }

    fn allowance(&self) -> u64 {
        (self.archive_bytes * MAX_RATIO).clamp(HARMLESS_BYTES, MAX_TOTAL_BYTES)
    }

    fn add(&mut self, raw_name: Vec<u8>, member: Member, stream: &mut dyn Read) -> Result<()> {
        let name = safe_name(
            &String::from_utf8_lossy(&raw_name),
            matches!(member, Member::Folder),
        )?;
        ensure!(
            self.raw_names.insert(raw_name),
            "duplicate_entry: it holds {name:?} twice"
        );
        ensure!(
            self.raw_names.len() <= MAX_FILES,
            "too_many_entries: it has more than {MAX_FILES}"
        );
        let (mut content, room) = (
            Vec::new(),
            (self.allowance() - self.inflated_bytes).min(MAX_FILE_BYTES),
        );
        stream
            .take(room + 1)
            .read_to_end(&mut content)
            .with_context(|| format!("inflate_error: {name:?}"))?;
        if content.len() as u64 > room {
            ensure!(
                room < MAX_FILE_BYTES && self.allowance() < MAX_TOTAL_BYTES,
                "uncompressed_size_exceeded: it unpacks to more than a skill may hold"
            );
            bail!(
                "suspicious_compression_ratio: it unpacks to over {MAX_RATIO} times its size; if you trust it, unpack \
                it and name the folder"
            );
        }
        self.inflated_bytes += content.len() as u64;
        Budget::default().spend(&name, 0)?;
        let is_finder_data = name.starts_with("__MACOSX/")
            || file_name(&name).starts_with("._") && content.starts_with(b"\0\x05\x16\x07");
        let node = match member {
            _ if is_finder_data => return Ok(()),
            Member::Folder => return Ok(()),
            Member::Link(target) => Node::Link {
                target: target.unwrap_or_else(|| String::from_utf8_lossy(&content).into()),
            },
            Member::File { executable } => Node::File {
                content: content.into(),
                executable,
            },
        };
        ensure!(
            self.files.insert(name.clone(), node).is_none(),
            "duplicate_path: two names both mean {name:?}"
        );
        Ok(())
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

pub fn refuse_escaping_links(files: &Tree) -> Result<()> {
    match files
        .iter()
        .find(|(name, node)| matches!(node, Node::Link { .. }) && link_escapes(files, name))
    {
        Some((name, _)) => {
            bail!("path_traversal: the link {name:?} leads out of the archive (escaping_link)")
        }
        None => Ok(()),
    }
}

/// The name and the content of the one folder that holds everything, if there is one.
pub fn unwrap(files: &Tree) -> Option<(String, Tree)> {
    let content = || files.iter().filter(|(name, _)| *name != ".DS_Store");
    let (wrapper, _) = content()
        .next()?
        .0
        .split_once('/')
        .filter(|(wrapper, _)| !wrapper.starts_with('.'))?;
    let inner =
        content().map(|(name, node)| Some((below(name, wrapper)?.to_owned(), node.clone())));
    Some((wrapper.into(), inner.collect::<Option<_>>()?))
}
