//! Process 1 of the sandbox: builds the file system and the network, starts the command, and reaps.

use nix::errno::Errno;
use nix::sched::CloneFlags;
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Gid, Uid, sethostname, setresgid, setresuid};

use super::command::{self, Handles};
use crate::channel::{Channel, Job};
use crate::error::{During, Result, Step};
use crate::{Error, mounts, network, sys};

pub fn main(job: &Job, supervisor: &Channel, handles: &Handles) -> i32 {
    match run(job, supervisor, handles) {
        Ok(()) => 0,
        failure => {
            let _ = supervisor.send(&failure);
            1
        }
    }
}

fn run(job: &Job, supervisor: &Channel, handles: &Handles) -> Result<()> {
    // Process 1 gets from its namespace only the signals that it handles, so it handles none.
    sys::restore_default_signals();
    SigSet::empty()
        .thread_set_mask()
        .during(Step::Privileges, "the signal mask")?;
    supervisor
        .receive::<()>()
        .during(Step::Supervisor, "waiting for the user map")?;
    let layout = mounts::Layout::prepare(&job.plan)?;
    let is_review = job.plan.live.is_none();
    if is_review {
        let (uid, gid) = (Uid::from_raw(0), Gid::from_raw(0));
        setresgid(gid, gid, gid)
            .and_then(|()| setresuid(uid, uid, uid))
            .during(Step::UserMap, "changing user")?;
    }
    let callers_mask = umask(Mode::from_bits_truncate(0o022));
    let mut descriptors = Vec::from(layout.enter()?);
    if is_review {
        sethostname("workstation").during(Step::Network, "the host name")?;
    } else {
        umask(callers_mask);
    }
    descriptors.extend(network::prepare_namespace().during(Step::Network, "loopback")?);
    supervisor
        .send_with(&Ok::<(), Error>(()), &descriptors)
        .during(Step::Supervisor, "reporting")?;
    drop(descriptors);

    vary_process_ids();
    let start = || {
        let _ = supervisor.send(&command::start(job, handles));
        command::NOT_STARTED
    };
    sys::fork_into(CloneFlags::empty(), start).during(Step::Namespaces, "fork")?;
    // Staying until no child is left keeps daemons alive, and so under the tracer.
    while sys::wait_any() != Err(Errno::ECHILD) {}
    Ok(())
}

/// Ids that are long and differ between runs can be told from real changes in names and output. Kernels without
/// this setting start at 2.
fn vary_process_ids() {
    let jitter = std::time::UNIX_EPOCH
        .elapsed()
        .map_or(0, |time| time.subsec_micros() % 10_000);
    let _ = std::fs::write(
        "/proc/sys/kernel/ns_last_pid",
        (10_000 + jitter).to_string(),
    );
}
