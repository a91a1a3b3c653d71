//! Compiles the call tables into a seccomp filter, once for all runs.

use std::error::Error;
use std::fs::File;
use std::io::{Read, Seek};

use libseccomp::{ScmpAction, ScmpArgCompare, ScmpCompareOp, ScmpFilterContext};
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::calls::{self, Call};
use crate::arch;

const TRACE: ScmpAction = ScmpAction::Trace(0);
const ALLOW: ScmpAction = ScmpAction::Allow;

pub fn compile() -> Result<Vec<u8>, Box<dyn Error>> {
    let mut filter = ScmpFilterContext::new(ScmpAction::Errno(libc::ENOSYS))?;
    // 32-bit calls have other numbers, so they would slip past the tables.
    filter.set_act_badarch(ScmpAction::KillProcess)?;
    // A tree in place of a list: the kernel walks the filter for every call number when it is loaded.
    filter.set_ctl_optimize(2)?;
    for number in calls::ALLOWED.split_whitespace().filter_map(calls::number) {
        filter.add_rule(ALLOW, number)?;
    }
    for (number, _, call) in calls::stopping() {
        let mut rule = |action, argument: usize, operator, value| {
            filter
                .add_rule_conditional(
                    action,
                    number,
                    &[ScmpArgCompare::new(argument as u32, operator, value)],
                )
                .map(drop)
        };
        match call {
            Call::SendTo => {
                rule(ALLOW, 4, ScmpCompareOp::Equal, 0)?;
                rule(TRACE, 4, ScmpCompareOp::NotEqual, 0)?;
            }
            Call::Map => {
                rule(ALLOW, 1, ScmpCompareOp::Less, calls::LARGE_MAPPING)?;
                rule(TRACE, 1, ScmpCompareOp::GreaterEqual, calls::LARGE_MAPPING)?;
            }
            Call::Clone => {
                let flags = arch::CLONE_FLAGS_ARGUMENT;
                rule(
                    ALLOW,
                    flags,
                    ScmpCompareOp::MaskedEqual(calls::REFUSED_CLONE_FLAGS),
                    0,
                )?;
                for flag in (0..64)
                    .map(|bit| 1 << bit)
                    .filter(|flag| calls::REFUSED_CLONE_FLAGS & flag != 0)
                {
                    rule(TRACE, flags, ScmpCompareOp::MaskedEqual(flag), flag)?;
                }
            }
            _ => drop(filter.add_rule(TRACE, number)?),
        }
    }
    let mut file = File::from(memfd_create(c"filter", MFdFlags::MFD_CLOEXEC)?);
    filter.export_bpf(&file)?;
    file.rewind()?;
    let mut program = Vec::new();
    file.read_to_end(&mut program)?;
    Ok(program)
}
