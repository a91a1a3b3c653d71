//! Tells pictures, fonts and documents from binary files that can hold code.

use skillgate_catalogue::binaries::{BINARIES, Format, Holds};

use crate::model::{Opacity, extension};

#[derive(Debug, PartialEq)]
pub enum Content {
    Text,
    Media,
    Opaque(Opacity),
}

pub fn classify(path: &str, content: &[u8], is_text: bool) -> Content {
    let extension = extension(path);
    let fits = |format: &&Format| match format.holds {
        _ if format.signatures.is_empty() => format.extensions.has(&extension),
        Holds::Media if is_text && !format.extensions.has(&extension) => false,
        _ => has_signature(format, content),
    };
    match BINARIES
        .formats
        .iter()
        .find(fits)
        .map(|format| format.holds)
    {
        Some(Holds::Archive)
            if BINARIES.documents.has(&extension) && is_plain_document(content) =>
        {
            Content::Media
        }
        Some(Holds::Archive) => Content::Opaque(Opacity::Archive),
        Some(Holds::Bytecode) => Content::Opaque(Opacity::Bytecode),
        Some(Holds::Pickle) => Content::Opaque(Opacity::Pickle),
        Some(Holds::Media) => Content::Media,
        None if is_text => Content::Text,
        Some(Holds::Program) | None => Content::Opaque(Opacity::Binary),
    }
}

fn has_signature(format: &Format, content: &[u8]) -> bool {
    let start = content.get(format.offset..).unwrap_or_default();
    format.signatures.any(|signature| {
        let found = start.iter().map(|byte| char::from(*byte));
        found.take(signature.chars().count()).eq(signature.chars())
    })
}

fn is_plain_document(content: &[u8]) -> bool {
    let Ok(mut archive) = zip::ZipArchive::new(std::io::Cursor::new(content)) else {
        return false;
    };
    (0..archive.len()).all(|index| {
        archive.by_index_raw(index).is_ok_and(|member| {
            let is_ending = |ending: &str| member.name_raw().ends_with(ending.as_bytes());
            !BINARIES.active_members.any(is_ending)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_signature_of_the_catalogue_is_recognised() {
        for format in &BINARIES.formats {
            for signature in format.signatures.iter() {
                let mut content = vec![b' '; format.offset];
                content.extend(signature.chars().map(|byte| byte as u8));
                let is_media = format.holds == Holds::Media;
                assert_eq!(
                    classify("a", &content, false) == Content::Media,
                    is_media,
                    "{signature}"
                );
                assert_eq!(
                    classify("a.md", &content, true) == Content::Text,
                    is_media,
                    "{signature}"
                );
            }
        }
    }
}
