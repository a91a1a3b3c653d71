//! Runs plans in a guest that the user provides, over ssh. All that comes back from it is untrusted.

mod connection;
pub mod wire;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use skillgate_runner::{Outcome, Partner, Plan};

pub use self::connection::Address;
use self::connection::Connection;
use self::wire::{Request, Response};
use super::system::{Programs, System};

const PREPARATION_TIME: Duration = Duration::from_secs(120);
/// What a run may take beyond its own limit, to be sent, set up and sent back.
const ALLOWANCE: Duration = Duration::from_secs(60);
const MAX_INVENTORY_BYTES: u64 = 16 << 20;
/// Events, processes, traffic and output, each at its bound.
const MAX_TRACE_BYTES: u64 = 96 << 20;
const MAX_CPUS: usize = 8;

pub struct Guest {
    pub address: Address,
    require_cgroup: bool,
    mounts: Vec<PathBuf>,
    programs: Programs,
    /// A connection serves one run at a time.
    idle: Mutex<Vec<Connection>>,
}

impl Guest {
    /// Also returns the guest's system and its CPUs. `mounts` are paths of the guest.
    pub fn connect(
        address: Address,
        require_cgroup: bool,
        mounts: &[PathBuf],
        programs: &Programs,
    ) -> Result<(Self, System, Vec<usize>)> {
        let guest = Guest {
            address,
            require_cgroup,
            mounts: mounts.into(),
            programs: programs.clone(),
            idle: Mutex::default(),
        };
        let (connection, system, mut cpus) =
            guest.prepare(true).with_context(|| guest.failure())?;
        guest.put_back(connection);
        // sshd refuses connections once ten are being set up at a time.
        cpus.truncate(MAX_CPUS);
        Ok((guest, system, cpus))
    }

    fn failure(&self) -> String {
        format!(
            "cannot use the guest {} (check --vm-host, --vm-cli, its host key and your key)",
            self.address.host
        )
    }

    fn prepare(&self, runs_doctor: bool) -> Result<(Connection, System, Vec<usize>)> {
        let mut connection = Connection::open(&self.address)?;
        let request = Request::Prepare {
            require_cgroup: self.require_cgroup,
            mounts: self.mounts.clone(),
            programs: self.programs.clone(),
            runs_doctor,
        };
        match connection.ask(
            &request,
            MAX_INVENTORY_BYTES,
            Instant::now() + PREPARATION_TIME,
        )? {
            Response::Ready { system, cpus } if system.is_inventory() => {
                Ok((connection, system, cpus))
            }
            _ => bail!("it answered out of turn"),
        }
    }

    fn put_back(&self, connection: Connection) {
        self.idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(connection);
    }

    pub fn run(&self, plan: Plan, partner: Option<Partner>) -> Result<Outcome> {
        let idle = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let mut connection = idle
            .map_or_else(|| Ok(self.prepare(false)?.0), anyhow::Ok)
            .with_context(|| self.failure())?;
        let outcome = run_over(&mut connection, plan, partner)
            .with_context(|| format!("the run in the guest {} failed", self.address.host))?;
        self.put_back(connection);
        Ok(outcome)
    }
}

fn run_over(
    connection: &mut Connection,
    plan: Plan,
    mut partner: Option<Partner>,
) -> Result<Outcome> {
    let limits = plan.limits;
    let (max_bytes, deadline) = (
        MAX_TRACE_BYTES + limits.written_bytes + plan.seeded_bytes(),
        Instant::now() + limits.time + ALLOWANCE,
    );
    let mut request = Request::Run {
        plan: Box::new(plan),
        converses: partner.is_some(),
    };
    loop {
        request = match (connection.ask(&request, max_bytes, deadline)?, &mut partner) {
            (Response::Heard(line), Some(partner)) => Request::Reply(partner(&line)),
            (Response::Finished(outcome), _) => {
                ensure!(
                    outcome.is_plausible(&limits),
                    "what it sent is no outcome of a confined run"
                );
                return Ok(*outcome);
            }
            _ => bail!("it answered out of turn"),
        };
    }
}
