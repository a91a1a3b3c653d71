//! The re-executed, single-threaded process that builds one sandbox, traces it from outside and cleans up.

use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitCode;

use nix::sched::{CloneFlags, CpuSet, sched_setaffinity};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{Gid, Pid, Uid, fchown, getegid, geteuid, setgroups, setsid};

use super::command::Handles;
use super::init;
use crate::channel::{Channel, Job, Progress};
use crate::error::{During, Error, Result, Step};
use crate::{Isolation, LimitKind, Outcome, cgroup, confine, snapshot, sys, trace};

/// Mapped to real root, the sandbox would read root's files, ignore RLIMIT_NPROC and write to /proc/sys.
const NOBODY: u32 = 65534;

/// Serves the one job that arrives on stdin, which is a socket to the controller.
pub fn main() -> ExitCode {
    let Ok(controller) = io::stdin().as_fd().try_clone_to_owned().map(Channel::from) else {
        return ExitCode::FAILURE;
    };
    let outcome = supervise(&controller).map(Box::new);
    if controller.send(&Progress::Finished(outcome)).is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn supervise(controller: &Channel) -> Result<Outcome> {
    outlive_the_controller().during(Step::Supervisor, "signals")?;
    let (job, stdin) = controller
        .receive::<Job>()
        .during(Step::Supervisor, "reading the plan")?;
    if let Some(cpu) = job.plan.cpu {
        let mut only = CpuSet::new();
        // Staying on one CPU only saves time, so a refusal is no error.
        let _ = only
            .set(cpu)
            .and_then(|()| sched_setaffinity(Pid::from_raw(0), &only));
    }
    let isolation = Isolation {
        landlock_abi: confine::landlock_abi()?,
        seccomp: true,
        limits: job
            .cgroup
            .as_ref()
            .map_or(LimitKind::Rlimit, cgroup::Parent::kind),
    };
    let group = job
        .cgroup
        .as_ref()
        .map(|parent| cgroup::Group::create(parent, &job.plan.limits))
        .transpose()?;
    let entrances = group
        .as_ref()
        .map_or(Ok(Vec::new()), cgroup::Group::entrances)?;
    let (sandbox, init) = Sandbox::start(
        &job,
        Handles {
            cgroup_entrances: entrances,
            stdin: stdin.into_iter().next(),
        },
    )?;
    let [root, scratch] = await_set_up(&init, controller)?;

    let mut outcome = trace::run(sandbox.init, root, scratch.as_fd(), &job, controller)?;
    // Every copy of the far end is closed by now, so this returns at once.
    if let Ok((Err(failure), _)) = init.receive::<Result<()>>() {
        return Err(failure);
    }
    std::mem::forget(sandbox);
    outcome
        .limits_hit
        .extend(group.iter().flat_map(cgroup::Group::limits_hit));
    let snapshot = snapshot::take(
        scratch.as_fd(),
        &job.plan,
        usize::from(job.shares_first_area),
    );
    trace::add_unseen_reads(&mut outcome, snapshot.read);
    outcome.holes.extend(snapshot.holes);
    Ok(Outcome {
        changes: snapshot.changes,
        isolation,
        ..outcome
    })
}

/// The controller's death, however it comes, arrives here as SIGTERM, so that the cgroup can still be removed.
fn outlive_the_controller() -> nix::Result<()> {
    setsid()?;
    SigSet::empty().thread_set_mask()?;
    sys::restore_default_signals();
    sys::catch_termination()?;
    let mut broken_pipe = SigSet::empty();
    broken_pipe.add(Signal::SIGPIPE);
    broken_pipe.thread_block()?;
    nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)
}

/// A sandbox whose init has not been reaped. Dropping it ends everything inside.
struct Sandbox {
    init: Pid,
}

impl Sandbox {
    fn start(job: &Job, handles: Handles) -> Result<(Self, Channel)> {
        let [uid_map, gid_map] = id_maps(job, &handles)?;
        let (near, far) = Channel::pair().during(Step::Supervisor, "a socket pair")?;
        let namespaces = CloneFlags::CLONE_NEWUSER
            | CloneFlags::CLONE_NEWNS
            | CloneFlags::CLONE_NEWPID
            | CloneFlags::CLONE_NEWNET
            | CloneFlags::CLONE_NEWIPC
            | CloneFlags::CLONE_NEWUTS;
        let mut near = Some(near);
        let init = sys::fork_into(namespaces, || {
            // With this end closed, init notices if the supervisor dies before it is attached.
            near = None;
            init::main(job, &far, &handles)
        });
        let sandbox = Sandbox {
            init: init.during(Step::Namespaces, "clone")?,
        };
        let near =
            near.ok_or_else(|| Error::new(Step::Supervisor, "the socket to init is gone"))?;
        for (file, text) in [
            ("setgroups", "deny".into()),
            ("uid_map", uid_map),
            ("gid_map", gid_map),
        ] {
            fs::write(format!("/proc/{}/{file}", sandbox.init), text)
                .during(Step::UserMap, file)?;
        }
        sys::seize(sandbox.init, trace::OPTIONS).during(Step::Tracer, "ptrace")?;
        near.send(&()).during(Step::Supervisor, "starting init")?;
        Ok((sandbox, near))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = kill(self.init, Signal::SIGKILL);
        while sys::wait_any() != Err(nix::errno::Errno::ECHILD) {}
    }
}

fn id_maps(job: &Job, handles: &Handles) -> Result<[String; 2]> {
    let mut outside = [geteuid().as_raw(), getegid().as_raw()];
    if job.plan.live.is_some() {
        return Ok(outside.map(|id| format!("{id} {id} 1")));
    }
    if geteuid().is_root() && can_become_nobody() {
        outside = [NOBODY; 2];
        setgroups(&[]).during(Step::UserMap, "clearing supplementary groups")?;
        // Opening /dev/stdout opens the pipe anew, which only its owner may do.
        let (stdout, stderr) = (io::stdout(), io::stderr());
        for pipe in [stdout.as_fd(), stderr.as_fd()]
            .into_iter()
            .chain(handles.stdin.as_ref().map(AsFd::as_fd))
        {
            fchown(
                pipe,
                Some(Uid::from_raw(NOBODY)),
                Some(Gid::from_raw(NOBODY)),
            )
            .during(Step::UserMap, "stdio")?;
        }
    }
    // The inside uid is 0: with any other, an unprivileged tracer cannot read /proc/PID/fd of every tracee.
    Ok(outside.map(|id| format!("0 {id} 1")))
}

/// False for the root of a user namespace with a single id, who is an ordinary user of the host.
fn can_become_nobody() -> bool {
    let map = fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
    !matches!(map.split_whitespace().collect::<Vec<_>>()[..], ["0", outside, "1"] if outside != "0")
}

/// Returns the sandbox's root and scratch folders, and hands the second and the spare sockets to the controller.
fn await_set_up(init: &Channel, controller: &Channel) -> Result<[OwnedFd; 2]> {
    let (ready, mut descriptors) = init
        .receive::<Result<()>>()
        .during(Step::Supervisor, "waiting for init")?;
    ready?;
    controller
        .send_with(&Progress::Ready, descriptors.get(1..).unwrap_or_default())
        .during(Step::Supervisor, "passing sockets")?;
    descriptors.truncate(2);
    descriptors
        .try_into()
        .map_err(|_| Error::new(Step::Supervisor, "init passed no folders"))
}
