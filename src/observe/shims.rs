//! Finds the interpreter behind a version manager's shim, which picks one by the home folder. A run has none.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use skillgate_catalogue::machine::MACHINE;

use crate::host::{self, is_program};
use crate::input;

pub fn behind_shim(shim: &Path) -> Option<PathBuf> {
    let interpreter = MACHINE
        .interpreters
        .iter()
        .find(|known| shim.ends_with(&known.name) && !known.asking.is_empty())?;
    let mut start = [0; 2];
    File::open(shim).ok()?.read_exact(&mut start).ok()?;
    if &start != b"#!" && !shim.parent()?.ends_with("shims") {
        return None;
    }
    // pyenv's shim takes longer to answer than a whole comparison, so its choice is read where that is plain.
    let root = shim.ancestors().nth(2)?;
    let version = env::var("PYENV_VERSION")
        .or_else(|_| input::read_text(&root.join("version")))
        .unwrap_or_default();
    let chosen = root
        .join("versions")
        .join(version.trim())
        .join("bin")
        .join(&interpreter.name);
    if is_program(&chosen) {
        return Some(chosen);
    }
    let answer = host::command(shim)
        .args(interpreter.asking.iter())
        .current_dir("/")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    Some(PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim()))
        .filter(|path| is_program(path))
}
