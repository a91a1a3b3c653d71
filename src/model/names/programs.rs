//! What the name of a program says.

use crate::model::listed;

/// Programs that reach nothing but the files that they are given, and those are effects of their own.
const PLAIN_PROGRAMS: &str = "awk base32 base64 basename bc cat cksum clear cmp column comm cp cut date df diff \
    dirname du echo egrep env expand expr false fgrep file find fmt fold gawk grep head hexdump iconv jq join less \
    locale ls mawk md5 md5sum mkdir mktemp more nice nl nproc numfmt od paste printf pwd readlink realpath rev rg sed \
    seq sha1sum sha256sum sha512sum shasum shuf sleep sort stat stdbuf strings stty tac tail tee test timeout touch \
    tput tr tree true tty uname unexpand uniq wc which xargs xxd yes [";
/// Programs that raise privileges, persist, open raw connections or hand out stored secrets.
const RISKY_PROGRAMS: &str =
    "sudo su doas pkexec crontab launchctl nc ncat netcat socat security secret-tool";

pub fn is_plain_program(name: &str) -> bool {
    listed(PLAIN_PROGRAMS, name)
}

/// Whether a command only removes or moves temporary files.
pub fn only_tidies(
    program: &str,
    arguments: &[String],
    is_temporary: impl Fn(&str) -> bool,
) -> bool {
    let mut operands: Vec<_> = arguments
        .iter()
        .filter(|word| !word.starts_with('-'))
        .collect();
    // Where a file is moved to is a write of its own.
    if program == "mv" && operands.len() == arguments.iter().filter(|word| *word != "-f").count() {
        operands.pop();
    }
    listed("rm rmdir mv", program)
        && !operands.is_empty()
        && operands
            .iter()
            .all(|path| is_temporary(path) && !path.contains(".."))
}

pub fn is_risky_program(name: &str) -> bool {
    listed(RISKY_PROGRAMS, name)
}

/// One name for the spellings and versions of a runtime.
pub fn program_family(name: &str) -> &str {
    match name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') {
        "python" | "py" => "python",
        "pip" => "pip",
        "node" | "nodejs" => "node",
        "sh" | "bash" | "dash" | "zsh" | "ksh" => "sh",
        _ => name,
    }
}
