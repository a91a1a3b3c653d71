//! What the catalogue says of a program by its name.

use skillgate_catalogue::programs::{self, CommandLine, Role, Trait};

fn has(name: &str, wanted: Trait) -> bool {
    programs::find(name).is_some_and(|entry| entry.traits.contains(&wanted))
}

pub fn is_plain_program(name: &str) -> bool {
    has(name, Trait::Plain)
}

pub fn is_risky_program(name: &str) -> bool {
    has(name, Trait::Risky)
}

/// One name for the spellings and versions of a runtime.
pub fn program_family(name: &str) -> &str {
    let family = programs::find(name).and_then(|entry| entry.family.as_deref());
    family.unwrap_or(name)
}

/// The script that Python, Node or a shell is given.
pub fn script_of_runtime<'a>(line: &CommandLine<'a>) -> Option<&'a str> {
    let script = line.values(Role::Script).next();
    script.filter(|_| line.entry.family.is_some())
}

/// Whether a command only removes or moves temporary files. Where a file is moved to is a write of its own.
pub fn only_tidies(line: &CommandLine, is_temporary: impl Fn(&str) -> bool) -> bool {
    let deleted = line.values(Role::Delete);
    let mut deleted = deleted.chain(line.values(Role::DeleteTree)).peekable();
    line.has(Trait::Tidies)
        && deleted.peek().is_some()
        && deleted.all(|path| is_temporary(path) && !path.contains(".."))
}
