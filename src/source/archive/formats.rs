//! Goes through the members of a zip or a tar archive, in one form for both.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};

use crate::skill::limits::MAX_FILES;

/// What a tar archive may spend on headers, long names and padding.
const TAR_OVERHEAD_BYTES: u64 = (MAX_FILES as u64 + 2) * 2048;

pub struct Member {
    pub raw_name: Vec<u8>,
    pub kind: Kind,
    /// As the archive states it.
    pub size: u64,
}

pub enum Kind {
    File {
        executable: bool,
    },
    /// Absent if the target is the content, as in a zip.
    Link(Option<String>),
    Folder,
}

/// It is given each member with its content, which it need not read.
type Visitor<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

pub fn each_member(mut file: &File, visit: Visitor) -> Result<()> {
    let mut start = Vec::new();
    file.rewind()?;
    file.take(262).read_to_end(&mut start)?;
    file.rewind()?;
    match start[..] {
        [b'P', b'K', ..] => zip(file, visit),
        [0x1f, 0x8b, ..] => tar(
            flate2::read::MultiGzDecoder::new(BufReader::new(file)),
            visit,
        ),
        _ if start.ends_with(b"ustar") => tar(BufReader::new(file), visit),
        _ => bail!("it is no .zip, .tar.gz or .skill archive; name one, or the skill's folder"),
    }
}

pub fn ensure_few(members: usize) -> Result<()> {
    ensure!(
        members <= MAX_FILES,
        "too_many_entries: it has more than {MAX_FILES}"
    );
    Ok(())
}

fn zip(file: &File, visit: Visitor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).context("inflate_error: it is a damaged zip")?;
    let listed = count_listed(file, archive.central_directory_start())?;
    ensure_few(listed)?;
    ensure!(
        listed == archive.len(),
        "duplicate_entry: it holds a name twice"
    );
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).context("inflate_error")?;
        let kind = match entry.unix_mode().unwrap_or(0) {
            _ if entry.is_dir() => Kind::Folder,
            _ if entry.is_symlink() => Kind::Link(None),
            mode => Kind::File {
                executable: mode & 0o111 != 0,
            },
        };
        let member = Member {
            raw_name: entry.name_raw().to_vec(),
            kind,
            size: entry.size(),
        };
        visit(member, &mut entry)?;
    }
    Ok(())
}

/// The zip crate keeps one entry of each name, so a second is found only by counting those of the central directory.
fn count_listed(file: &File, start: u64) -> Result<usize> {
    /// Where a header has the lengths of the name, the extra field and the comment that follow it.
    const LENGTHS_AT: [usize; 3] = [28, 30, 32];
    let mut directory = BufReader::new(file);
    directory.seek(SeekFrom::Start(start))?;
    let (mut header, mut listed) = ([0; 46], 0);
    while directory.read_exact(&mut header).is_ok() && header.starts_with(b"PK\x01\x02") {
        let length = |at: usize| i64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        directory.seek_relative(LENGTHS_AT.map(length).iter().sum())?;
        listed += 1;
    }
    Ok(listed)
}

fn tar(stream: impl Read, visit: Visitor) -> Result<()> {
    let left = Cell::new(TAR_OVERHEAD_BYTES);
    let left = &left;
    for entry in tar::Archive::new(Metered { stream, left }).entries()? {
        let mut entry = entry.context("inflate_error")?;
        let kind = match entry.header().entry_type() {
            kind if kind.is_pax_global_extensions() => continue,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => {
                let target = entry.link_name_bytes();
                Kind::Link(target.map(|it| String::from_utf8_lossy(&it).into()))
            }
            kind if kind.is_file() => Kind::File {
                executable: entry.header().mode()? & 0o111 != 0,
            },
            _ => bail!(
                "unsupported_entry: {:?} is a hard link, a sparse file, a pipe or a device",
                String::from_utf8_lossy(&entry.path_bytes())
            ),
        };
        let member = Member {
            raw_name: entry.path_bytes().into(),
            kind,
            size: entry.size(),
        };
        left.set(left.get().saturating_add(member.size));
        visit(member, &mut entry)?;
    }
    Ok(())
}

/// The tar crate reads long names into memory itself, so it gets only so much beyond the members' content. To end the
/// stream there would pass for the end of the archive.
struct Metered<'a, R> {
    stream: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left.get() == 0 {
            return Err(io::Error::other("its headers are too large"));
        }
        let read = self.stream.by_ref().take(self.left.get()).read(buffer)?;
        self.left.set(self.left.get() - read as u64);
        Ok(read)
    }
}
