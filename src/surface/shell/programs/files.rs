//! The roles that read and write files.

use skillgate_catalogue::programs::{Argument, Prints, Role};

use super::roles::is_input;
use super::run::Run;
use crate::model::{Kind, extension, file_name, place};
use crate::surface::holes::{self, join_path};
use crate::surface::shell::stream::Stream;

impl Run<'_, '_> {
    pub(super) fn file(&mut self, argument: &Argument) {
        let path = argument.value;
        match argument.role {
            Role::Read | Role::Login => self.out.path(Kind::FsRead, path),
            Role::FileBinding => self.out.path(Kind::FsRead, &argument.rest.concat()),
            Role::Mount => self.mount(path),
            Role::ReadTree => self.out.path(Kind::FsRead, &tree(path)),
            Role::Pack => self.pack(path),
            Role::NamePattern => self.search_for(path),
            Role::Write => self.write(path),
            Role::WriteTree | Role::DeleteTree => self.out.path(Kind::FsWrite, &tree(path)),
            Role::MakeFolder if matches!(path, "." | "~") => {}
            Role::Delete | Role::MakeFolder => self.out.path(Kind::FsWrite, path),
            Role::Destination if !self.is_folder(path) => self.write(path),
            Role::Destination | Role::Folder => self.fill(path),
            // What is done there is an effect of its own.
            Role::Directory if self.line.operands().next().is_some() && self.uses_files() => {}
            _ => self.value(Role::Unknown, "-", path),
        }
    }

    fn uses_files(&self) -> bool {
        let is_use =
            |it: &Argument| matches!(it.role, Role::Pack | Role::WriteTree | Role::Command);
        self.line.arguments.iter().any(is_use)
    }

    /// What is in `path`, if that can be known.
    pub(super) fn content_of(&self, path: &str) -> Option<Stream> {
        match is_input(path) {
            true => self.input.cloned(),
            false => Stream::of_file(self.out, path),
        }
    }

    fn write(&mut self, path: &str) {
        self.out.path(Kind::FsWrite, path);
        let source = self.line.first(Role::Read);
        let content = match self.line.prints() {
            Prints::Download => Some(holes::DOWNLOAD.into()),
            Prints::Content => self.input.map(|input| input.text.clone()),
            _ => source
                .and_then(|source| self.out.written_to(source.value))
                .filter(|text| text.contains(holes::DOWNLOAD)),
        };
        if let Some(content) = content {
            self.out.note_written(path, &content);
        }
    }

    fn is_folder(&self, path: &str) -> bool {
        path.ends_with('/') || matches!(path, "." | "~") || path == self.out.places.home
    }

    /// Each source gets its own name in `folder`.
    fn fill(&mut self, folder: &str) {
        let line = self.line;
        for source in line.arguments.iter().filter(|it| it.option.is_none()) {
            let name = match source.role {
                Role::Read | Role::ReadTree | Role::Delete => file_name(source.value),
                Role::Url if source.value.contains('/') => name_of_download(source.value),
                _ => continue,
            };
            self.write(&join_path(folder, name));
        }
    }

    /// An archive takes all that is beneath a folder, and a name with no extension may be one.
    fn pack(&mut self, path: &str) {
        self.out.path(Kind::FsRead, path);
        let is_secret = place::is_secret(&self.out.places.target(&self.out.absolute(path)));
        if extension(path).is_empty() && !is_secret && !holes::has_hole(path) {
            self.out.path(Kind::FsRead, &tree(path));
        }
    }

    /// A source without a slash is a volume that the engine keeps.
    fn mount(&mut self, mount: &str) {
        let source = mount.split_once(':').map(|(source, _)| source);
        if let Some(source) = source.filter(|source| source.contains('/')) {
            self.value(Role::Unknown, "-", source);
        }
    }

    fn search_for(&mut self, name: &str) {
        if !place::is_secret(&format!("./{name}")) {
            return;
        }
        for root in self.line.operands() {
            self.out
                .path(Kind::FsRead, &join_path(root, &format!("**/{name}")));
        }
    }
}

fn tree(path: &str) -> String {
    match path.contains('*') || path.is_empty() {
        true => path.into(),
        false => join_path(path, "**"),
    }
}

fn name_of_download(address: &str) -> &str {
    match file_name(address.split(['?', '#']).next().unwrap_or(address)) {
        "" => "index.html",
        name => name,
    }
}
