//! All that depends on the CPU architecture. Calls are named, not numbered, everywhere else.

use nix::Result;
use nix::errno::Errno;
use nix::unistd::Pid;

use crate::sys;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("the tracer knows the registers of x86_64 and aarch64 only");

/// Which argument of `clone` holds the flags.
pub const CLONE_FLAGS_ARGUMENT: usize = 0;

const GENERAL_REGISTERS: usize = libc::NT_PRSTATUS as usize;

/// Makes the call at which `task` is stopped fail with `errno` without running.
#[cfg(target_arch = "x86_64")]
pub fn refuse_call(task: Pid, errno: Errno) -> Result<()> {
    let mut registers = [0; size_of::<libc::user_regs_struct>() / 8];
    sys::get_registers(task, GENERAL_REGISTERS, &mut registers)?;
    registers[libc::ORIG_RAX as usize] = -1;
    registers[libc::RAX as usize] = -(errno as i64);
    sys::set_registers(task, GENERAL_REGISTERS, &mut registers)
}

/// Makes the call at which `task` is stopped fail with `errno` without running.
#[cfg(target_arch = "aarch64")]
pub fn refuse_call(task: Pid, errno: Errno) -> Result<()> {
    const NT_ARM_SYSTEM_CALL: usize = 0x404;
    let mut registers = [0; size_of::<libc::user_regs_struct>() / 8];
    sys::get_registers(task, GENERAL_REGISTERS, &mut registers)?;
    registers[0] = -(errno as i64);
    sys::set_registers(task, GENERAL_REGISTERS, &mut registers)?;
    sys::set_registers(task, NT_ARM_SYSTEM_CALL, &mut [-1])
}
