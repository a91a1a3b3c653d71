//! The caller's side of a run.

mod dialogue;
mod session;
mod signals;

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::thread;

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu};
use nix::unistd::Pid;

pub use self::dialogue::{Partner, Reply};
pub use self::session::SUPERVISOR_ARGUMENT;
use self::session::Session;
use self::signals::Forwarder;
use crate::Gate;
use crate::channel::Job;
use crate::error::{During, Error, Result, Step};
use crate::network::{Authority, Relay, Sink};
use crate::{Limit, LimitKind, Outcome, Plan, cgroup, confine};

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
        // Each takes milliseconds, and no run can start before both are done.
        let (filter, authority) = thread::scope(|scope| {
            let signing = thread::Builder::new().spawn_scoped(scope, Authority::new);
            let filter = confine::filter::compile().during(Step::Seccomp, "libseccomp");
            let signed = signing.ok().and_then(|thread| thread.join().ok());
            (filter, signed.unwrap_or_else(Authority::new))
        });
        let filter = filter?;
        let authority = authority.during(Step::Network, "a certificate authority")?;
        Ok(Runner {
            binary,
            filter,
            delegation,
            requires_cgroup: cgroup_use == CgroupUse::Required,
            authority,
        })
    }

    /// How limits are enforced, or why it cannot be with a cgroup.
    pub fn cgroup(&self) -> std::result::Result<LimitKind, &Error> {
        self.delegation
            .as_ref()
            .map(|delegation| delegation.parent.kind())
    }

    /// The certificate, in PEM, that a sandbox must trust for its TLS requests to be seen.
    pub fn certificate(&self) -> &str {
        self.authority.certificate()
    }

    /// The outcome says which kind of limits it had.
    pub fn run(&self, plan: Plan) -> Result<Outcome> {
        self.with_best_limits(plan, |job| self.review(job, None))
    }

    /// The plan's stdin is only the opening: `partner` is given each line that the command prints, and answers it.
    pub fn converse(&self, plan: Plan, partner: Partner) -> Result<Outcome> {
        self.with_best_limits(plan, |job| {
            self.review(
                Job {
                    shares_first_area: true,
                    ..job
                },
                Some(&mut *partner),
            )
        })
    }

    /// Runs a plan that has a `live` part. The caller must have no other thread, or that could take the signals.
    pub fn run_live(&self, plan: Plan, gate: Arc<dyn Gate>) -> Result<Outcome> {
        let signals = Forwarder::new().during(Step::Supervisor, "catching signals")?;
        self.with_best_limits(plan, |job| {
            let stdin = io::stdin()
                .as_fd()
                .try_clone_to_owned()
                .during(Step::Supervisor, "stdin")?;
            let (session, _) = Session::start(&self.binary, job, Some(stdin), Stdio::inherit)?;
            session.follow(Relay::new(gate.clone()), Some(&signals))
        })
    }

    fn with_best_limits(
        &self,
        plan: Plan,
        mut attempt: impl FnMut(Job) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let job = |plan, cgroup| Job {
            plan,
            filter: self.filter.clone(),
            cgroup,
            shares_first_area: false,
        };
        let Ok(delegation) = &self.delegation else {
            return attempt(job(plan, None));
        };
        match attempt(job(plan.clone(), Some(delegation.parent.clone()))) {
            // A cgroup that can be made may still refuse a limit or a member. The command has not started then.
            Err(Error {
                step: Step::Cgroup, ..
            }) if !self.requires_cgroup => attempt(job(plan, None)),
            result => result,
        }
    }

    fn review(&self, job: Job, partner: Option<Partner>) -> Result<Outcome> {
        let (limit, opening) = (job.plan.limits.output_bytes, job.plan.stdin.clone());
        let (stdin, answers) = partner
            .as_ref()
            .map(|_| io::pipe())
            .transpose()
            .during(Step::Supervisor, "a pipe")?
            .unzip();
        let (session, pipes) =
            Session::start(&self.binary, job, stdin.map(Into::into), Stdio::piped)?;
        let [stdout, stderr] = pipes.map(|pipe| {
            Ok::<_, io::Error>(
                File::from(pipe.ok_or(io::ErrorKind::BrokenPipe)?).take(limit as u64 + 1),
            )
        });
        // Closing the pipe at the limit gives the writer EPIPE.
        let read_all = |mut pipe: io::Take<File>| {
            let mut output = Vec::new();
            pipe.read_to_end(&mut output).map(|_| output)
        };
        let sandbox = &session.sandbox;
        thread::scope(|scope| {
            let listen = move || match partner.zip(answers) {
                Some((partner, mut answers)) => {
                    let _ = answers.write_all(opening.as_bytes());
                    dialogue::hold(stdout?, answers, sandbox, partner)
                }
                None => read_all(stdout?),
            };
            let readers = [
                thread::Builder::new().spawn_scoped(scope, listen),
                thread::Builder::new().spawn_scoped(scope, move || read_all(stderr?)),
            ];
            let result = session.follow(Sink::new(&self.authority), None);
            let outputs = readers.map(|reader| {
                reader?
                    .join()
                    .unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
            });
            let mut outcome = result?;
            for (output, field) in outputs
                .into_iter()
                .zip([&mut outcome.stdout, &mut outcome.stderr])
            {
                *field = output.during(Step::Supervisor, "reading output")?;
                if field.len() > limit {
                    field.truncate(limit);
                    outcome.limits_hit.insert(Limit::Output);
                }
            }
            Ok(outcome)
        })
    }
}

/// The CPUs that this process may use, the current one first so that concurrent callers spread out.
pub fn usable_cpus() -> Vec<usize> {
    let Ok(allowed) = sched_getaffinity(Pid::from_raw(0)) else {
        return Vec::new();
    };
    let mut cpus: Vec<_> = (0..CpuSet::count())
        .filter(|cpu| allowed.is_set(*cpu) == Ok(true))
        .collect();
    let current = cpus.iter().position(|cpu| Ok(*cpu) == sched_getcpu());
    cpus.rotate_left(current.unwrap_or(0));
    cpus
}
