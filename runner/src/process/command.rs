//! The process that confines itself and then becomes the command.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::unistd::{chdir, dup2_stdin, setsid};

use crate::channel::Job;
use crate::error::{During, Error, Result, Step};
use crate::{confine, sys};

/// What a shell exits with when it cannot find a command.
pub const NOT_STARTED: i32 = 127;

/// The open files that the command starts with.
pub struct Handles {
    pub cgroup_entrances: Vec<File>,
    pub stdin: Option<OwnedFd>,
}

/// Returns an error if the sandbox could not be set up, and `Ok` if it was but the program could not be started.
pub fn start(job: &Job, handles: &Handles) -> Result<()> {
    let plan = &job.plan;
    let (program, arguments) = plan
        .command
        .split_first()
        .ok_or_else(|| Error::new(Step::Supervisor, "no command"))?;
    confine::join_cgroup(&handles.cgroup_entrances)?;
    setsid().during(Step::Privileges, "setsid")?;
    handles
        .stdin
        .as_ref()
        .map_or_else(
            || replace_stdin(&plan.stdin),
            |stdin| Ok(dup2_stdin(stdin)?),
        )
        .during(Step::Privileges, "stdin")?;
    sys::close_all_but_stdio_on_exec().during(Step::Privileges, "close_range")?;
    chdir(plan.working_folder.as_str()).during(Step::Mounts, &plan.working_folder)?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&plan.environment);
    confine::drop_capabilities()?;
    confine::apply_landlock(plan)?;
    confine::set_rlimits(plan, job.cgroup.is_some())?;
    // The filter comes last, so that the trace holds nothing of ours but the exec.
    sys::load_filter(&job.filter).during(Step::Seccomp, "seccomp")?;
    let _ = writeln!(io::stderr(), "{program}: {}", command.exec());
    Ok(())
}

fn replace_stdin(text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(dup2_stdin(File::open("/dev/null")?)?);
    }
    let mut file = File::from(memfd_create(c"stdin", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(dup2_stdin(file)?)
}
