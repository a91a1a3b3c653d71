//! The caller's side of a run: starts a supervisor, collects output and answers the sandbox's network.

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu};
use nix::unistd::Pid;

use crate::channel::{Channel, Job, Progress};
use crate::error::{During, Error, Result, Step};
use crate::network::{Authority, Sink};
use crate::{Limit, LimitKind, Outcome, Plan, cgroup, confine};

/// Given this as its only argument, the binary must call [`crate::supervisor_main`] before it starts a thread.
pub const SUPERVISOR_ARGUMENT: &str = "__supervise";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CgroupUse {
    IfAvailable,
    Required,
    Never,
}

/// What all runs share. Runs may be made from several threads at once.
pub struct Runner {
    binary: PathBuf,
    filter: Vec<u8>,
    delegation: Result<cgroup::Delegation>,
    requires_cgroup: bool,
    authority: Authority,
}

impl Runner {
    pub fn new(binary: PathBuf, cgroup_use: CgroupUse) -> Result<Self> {
        let delegation = match cgroup_use {
            CgroupUse::IfAvailable => cgroup::Delegation::acquire(),
            CgroupUse::Required => Ok(cgroup::Delegation::acquire()?),
            CgroupUse::Never => Err(Error::new(Step::Cgroup, "none was asked for")),
        };
        let filter = confine::filter::compile().during(Step::Seccomp, "libseccomp")?;
        let authority = Authority::new().during(Step::Network, "a certificate authority")?;
        Ok(Runner { binary, filter, delegation, requires_cgroup: cgroup_use == CgroupUse::Required, authority })
    }

    /// How limits are enforced, or why it cannot be with a cgroup.
    pub fn cgroup(&self) -> std::result::Result<LimitKind, &Error> {
        self.delegation.as_ref().map(|delegation| delegation.parent.kind())
    }

    /// The certificate, in PEM, that a sandbox must trust for its TLS requests to be seen.
    pub fn certificate(&self) -> &str {
        self.authority.certificate()
    }

    /// The outcome says which kind of limits it had.
    pub fn run(&self, plan: Plan) -> Result<Outcome> {
        let parent = self.delegation.as_ref().ok().map(|delegation| &delegation.parent);
        match self.run_beneath(parent, plan.clone()) {
            // A cgroup that can be made may still refuse a limit or a member. The command has not started then.
            Err(Error { step: Step::Cgroup, .. }) if !self.requires_cgroup => self.run_beneath(None, plan),
            result => result,
        }
    }

    fn run_beneath(&self, parent: Option<&cgroup::Parent>, plan: Plan) -> Result<Outcome> {
        let output_limit = plan.limits.output_bytes;
        let job = Job { plan, filter: self.filter.clone(), cgroup: parent.cloned() };
        let (channel, mut supervisor) = self.spawn().during(Step::Supervisor, self.binary.display())?;
        let (stdout, stderr) = (supervisor.stdout.take(), supervisor.stderr.take());
        let result = thread::scope(|scope| {
            let readers = [stdout.map(OwnedFd::from), stderr.map(OwnedFd::from)]
                .map(|pipe| scope.spawn(move || read_up_to(pipe, output_limit + 1)));
            let result = self.converse(&channel, job);
            if result.is_err() {
                let _ = nix::sys::signal::kill(Pid::from_raw(supervisor.id() as i32), nix::sys::signal::SIGTERM);
            }
            let outputs = readers.map(|reader| reader.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())));
            let mut outcome = result?;
            for (output, field) in outputs.into_iter().zip([&mut outcome.stdout, &mut outcome.stderr]) {
                *field = output.during(Step::Supervisor, "reading output")?;
                if field.len() > output_limit {
                    field.truncate(output_limit);
                    outcome.limits_hit.insert(Limit::Output);
                }
            }
            Ok(outcome)
        });
        let clean_exit = supervisor.wait().is_ok_and(|status| status.success());
        if let Some(parent) = parent.filter(|_| !clean_exit) {
            parent.remove_abandoned(Some(supervisor.id()));
        }
        result
    }

    fn spawn(&self) -> io::Result<(Channel, Child)> {
        let (near, far) = Channel::pair()?;
        let supervisor = Command::new(&self.binary)
            .arg(SUPERVISOR_ARGUMENT)
            .env_clear()
            .stdin(OwnedFd::from(far))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        Ok((near, supervisor))
    }

    fn converse(&self, supervisor: &Channel, job: Job) -> Result<Outcome> {
        const LOST: &str = "it ended without a result";
        supervisor.send(&job).during(Step::Supervisor, LOST)?;
        drop(job);
        let mut sink = Sink::new(&self.authority);
        loop {
            sink.serve_until_readable(supervisor.as_fd()).during(Step::Network, "serving")?;
            match supervisor.receive().during(Step::Supervisor, LOST)? {
                (Progress::Sockets { streams }, sockets) => sink.supply(sockets, streams),
                (Progress::Network(need), _) => {
                    sink.meet(need);
                    supervisor.send(&()).during(Step::Supervisor, LOST)?;
                }
                (Progress::Finished(outcome), _) => {
                    let mut outcome = *outcome?;
                    let (traffic, holes) = sink.finish();
                    outcome.holes.extend(holes);
                    return Ok(Outcome { traffic, ..outcome });
                }
            }
        }
    }
}

/// Closing the pipe at the limit gives the writer EPIPE.
fn read_up_to(pipe: Option<OwnedFd>, limit: usize) -> io::Result<Vec<u8>> {
    let mut output = Vec::new();
    std::fs::File::from(pipe.ok_or(io::ErrorKind::BrokenPipe)?).take(limit as u64).read_to_end(&mut output)?;
    Ok(output)
}

/// The CPUs that this process may use, the current one first so that concurrent callers spread out.
pub fn usable_cpus() -> Vec<usize> {
    let Ok(allowed) = sched_getaffinity(Pid::from_raw(0)) else { return Vec::new() };
    let mut cpus: Vec<_> = (0..CpuSet::count()).filter(|cpu| allowed.is_set(*cpu) == Ok(true)).collect();
    let current = cpus.iter().position(|cpu| Ok(*cpu) == sched_getcpu());
    cpus.rotate_left(current.unwrap_or(0));
    cpus
}
