//! The far end of `--runner vm`: runs the plans that arrive on stdin.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use skillgate_runner::{Reply, usable_cpus};

use crate::doctor::{self, Health};
use crate::observe::Local;
use crate::observe::guest::wire::{self, BANNER, Request, Response};

const MAX_REQUEST_BYTES: u64 = 4 << 30;

fn next_request() -> io::Result<Request> {
    wire::receive(io::stdin().lock(), MAX_REQUEST_BYTES)
}

fn respond(response: &Response) -> io::Result<()> {
    wire::send(io::stdout().lock(), response)
}

pub fn main() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = respond(&Response::Failed(format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn serve() -> Result<()> {
    writeln!(io::stdout(), "\n{BANNER}")?;
    let Request::Prepare {
        require_cgroup,
        mounts,
        programs,
        runs_doctor,
    } = next_request()?
    else {
        bail!("the controller did not prepare it")
    };
    let checks = if runs_doctor {
        doctor::diagnose()?.checks
    } else {
        Vec::new()
    };
    if let Some(failed) = checks
        .into_iter()
        .find(|check| check.status == Health::Failed)
    {
        bail!(
            "`skillgate doctor` there could not {}: {}. {}",
            failed.name,
            failed.detail,
            failed.fix.unwrap_or_default()
        );
    }
    let local = Local::new(require_cgroup, &mounts, &programs)?;
    respond(&Response::Ready {
        system: local.system.with_inventory(programs.named()),
        cpus: usable_cpus(),
    })?;
    while let Ok(Request::Run { plan, converses }) = next_request() {
        let mut ask_controller = |line: &[u8]| match respond(&Response::Heard(line.into()))
            .and_then(|()| next_request())
        {
            Ok(Request::Reply(reply)) => reply,
            _ => Reply::Stop,
        };
        let outcome = local.run(
            *plan,
            if converses {
                Some(&mut ask_controller)
            } else {
                None
            },
        )?;
        respond(&Response::Finished(Box::new(outcome)))?;
    }
    Ok(())
}
