//! Tells pictures, fonts and documents from binary files that can hold code.

use crate::model::{Opacity, extension, listed};

const PROGRAMS: [&[u8]; 7] = [
    b"\x7fELF",
    b"MZ\x90",
    b"\xcf\xfa\xed\xfe",
    b"\xce\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\0asm",
    b"dex\n",
];
const ARCHIVES: [&[u8]; 8] = [
    b"PK\x03\x04",
    b"\x1f\x8b",
    b"BZh9",
    b"\xfd7zXZ",
    b"7z\xbc\xaf",
    b"Rar!",
    b"\x28\xb5\x2f\xfd",
    b"!<arch>",
];
const MEDIA: [&[u8]; 23] = [
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"RIFF",
    b"%PDF",
    b"BM",
    b"II*\0",
    b"MM\0*",
    b"\0\0\x01\0",
    b"icns",
    b"wOFF",
    b"wOF2",
    b"OTTO",
    b"\0\x01\0\0",
    b"ttcf",
    b"ID3",
    b"\xff\xfb",
    b"OggS",
    b"fLaC",
    b"\x1a\x45\xdf\xa3",
    b"SQLite format 3",
    b"PAR1",
    b"\x93NUMPY",
];
const DOCUMENT_EXTENSIONS: &str =
    "docx dotx xlsx xltx pptx potx odt ods odp epub key pages numbers vsdx";
/// Names of members that make a document more than that.
const ACTIVE_MEMBERS: [&str; 7] = ["vbaProject.bin", ".py", ".pyc", ".sh", ".js", ".so", ".exe"];

/// What kind of opaque file this is. `None` if it is text or plain data.
pub fn opaque_kind(path: &str, content: &[u8], is_text: bool) -> Option<Opacity> {
    let starts_with_any = |signatures: &[&[u8]]| {
        signatures
            .iter()
            .any(|signature| content.starts_with(signature))
    };
    let extension = extension(path);
    if starts_with_any(&PROGRAMS) {
        Some(Opacity::Binary)
    } else if extension == "pyc" || extension == "pyo" {
        Some(Opacity::Bytecode)
    } else if listed("pkl pickle joblib", &extension) {
        Some(Opacity::Pickle)
    } else if starts_with_any(&ARCHIVES) || content.get(257..262) == Some(b"ustar") {
        (!listed(DOCUMENT_EXTENSIONS, &extension) || !is_plain_document(content))
            .then_some(Opacity::Archive)
    } else if is_text || is_media(content) {
        None
    } else {
        Some(Opacity::Binary)
    }
}

fn is_plain_document(content: &[u8]) -> bool {
    let Ok(mut archive) = zip::ZipArchive::new(std::io::Cursor::new(content)) else {
        return false;
    };
    (0..archive.len()).all(|index| {
        archive.by_index_raw(index).is_ok_and(|member| {
            !ACTIVE_MEMBERS
                .iter()
                .any(|ending| member.name_raw().ends_with(ending.as_bytes()))
        })
    })
}

/// A signature alone proves nothing: a text file can start with one.
pub fn is_media(content: &[u8]) -> bool {
    let has_signature = MEDIA.iter().any(|signature| content.starts_with(signature))
        || content.get(4..8) == Some(b"ftyp");
    has_signature && (content.contains(&0) || std::str::from_utf8(content).is_err())
}
