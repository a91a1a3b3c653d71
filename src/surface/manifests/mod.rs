//! Files that declare packages or the commands of a package manager.

mod evidence;
mod indexes;
mod locked;
mod make;
mod node;
mod python;
mod requirements;

use skillgate_catalogue::manifests::{File, MANIFESTS, Reader};

pub use self::python::inline_metadata;
use super::collector::Collector;
use crate::model::account::{Cause, LineKind};
use crate::model::matching::name_matches;
use crate::model::{Ecosystem, file_name, folder_of};

/// Reads the current file, whose text is `text`, if it is a manifest.
pub fn read(out: &mut Collector, text: &str) {
    let path = out.site.file.clone();
    let Some(file) = described(&path) else { return };
    if file.reader != Reader::Settings {
        out.claim_file(LineKind::Read);
    }
    let mut outcome = Ok(());
    match file.reader {
        Reader::PackageJson => outcome = node::read(out, text),
        Reader::PythonProject => outcome = python::read_project(out, text),
        Reader::Conda => outcome = python::read_conda(out, text),
        Reader::Requirements => requirements::read(out, text),
        Reader::Makefile => make::read(out, text),
        Reader::Lockfile | Reader::Settings => indexes::read(out, Ecosystem(&file.ecosystem), text),
    }
    if let Some(format) = file.format {
        locked::read(out, format, text);
    }
    if let Err(complaint) = outcome {
        out.unreadable(&path, Cause::Invalid(complaint));
    }
}

fn described(path: &str) -> Option<&'static File> {
    let name = file_name(path);
    let with_folder = format!("{}/{name}", file_name(folder_of(path)));
    let fits = |pattern: &str| {
        name_matches(
            pattern,
            if pattern.contains('/') {
                &with_folder
            } else {
                name
            },
        )
    };
    MANIFESTS.files.iter().find(|file| file.paths.any(fits))
}
