//! Safe wrappers for the system calls that no crate of ours exposes safely. All `unsafe` is here.

use std::io::{self, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::sched::CloneFlags;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
use nix::unistd::Pid;
use nix::{NixPath, Result};

/// Forks into new namespaces. The child runs `child` and exits with its result. The caller must have one thread.
pub fn fork_into(namespaces: CloneFlags, child: impl FnOnce() -> i32) -> Result<Pid> {
    let flags = libc::c_long::from(namespaces.bits() | libc::SIGCHLD);
    // SAFETY: without a stack or CLONE_VM this is fork(2). Only the supervisor and init call it, and neither ever
    // starts a thread, so the child inherits no held lock.
    match Errno::result(unsafe { libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0) })? {
        0 => {
            // A panic must not unwind into the frames, and so the clean-up, that belong to the parent.
            let code = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).unwrap_or(101);
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(code) }
        }
        pid => Ok(Pid::from_raw(pid as i32)),
    }
}

/// Waits for any child or tracee. The raw status survives real-time signals, which nix's decoding does not.
pub fn wait_any() -> Result<(Pid, i32)> {
    let mut status = 0;
    // SAFETY: `status` is valid for the write.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &mut status, libc::__WALL) })?;
    Ok((Pid::from_raw(pid), status))
}

/// # Safety
/// `address` and `data` must be what `request` expects; a pointer must be valid for what the kernel does with it.
unsafe fn ptrace(request: libc::c_long, task: Pid, address: usize, data: usize) -> Result<()> {
    // SAFETY: the caller vouches for the arguments.
    Errno::result(unsafe { libc::syscall(libc::SYS_ptrace, request, task.as_raw(), address, data) })
        .map(drop)
}

pub fn seize(task: Pid, options: i32) -> Result<()> {
    // SAFETY: PTRACE_SEIZE takes no pointer.
    unsafe { ptrace(libc::PTRACE_SEIZE as _, task, 0, options as usize) }
}

#[derive(Clone, Copy)]
pub enum Resume {
    Run { signal: i32 },
    UntilCallReturns,
    StayStopped,
}

pub fn resume(task: Pid, how: Resume) -> Result<()> {
    let (request, signal) = match how {
        Resume::Run { signal } => (libc::PTRACE_CONT, signal),
        Resume::UntilCallReturns => (libc::PTRACE_SYSCALL, 0),
        Resume::StayStopped => (libc::PTRACE_LISTEN, 0),
    };
    // SAFETY: none of these requests takes a pointer.
    unsafe { ptrace(request as _, task, 0, signal as usize) }
}

/// The task that a fork, clone or exec event is about.
pub fn event_task(task: Pid) -> Result<Pid> {
    let mut message: libc::c_ulong = 0;
    // SAFETY: the kernel writes one unsigned long.
    unsafe {
        ptrace(
            libc::PTRACE_GETEVENTMSG as _,
            task,
            0,
            &raw mut message as usize,
        )?
    };
    Ok(Pid::from_raw(message as i32))
}

/// `struct ptrace_syscall_info`. At an exit stop, `number` holds the return value.
#[repr(C)]
#[derive(Default)]
pub struct CallInfo {
    header: [u64; 3],
    pub number: i64,
    pub arguments: [u64; 6],
    filter_data: u64,
}

pub fn call_info(task: Pid) -> Result<CallInfo> {
    const PTRACE_GET_SYSCALL_INFO: libc::c_long = 0x420e;
    let mut info = CallInfo::default();
    // SAFETY: the kernel writes at most the given size, and every bit pattern is a valid `CallInfo`.
    unsafe {
        ptrace(
            PTRACE_GET_SYSCALL_INFO,
            task,
            size_of::<CallInfo>(),
            &raw mut info as usize,
        )?
    };
    Ok(info)
}

pub fn get_registers(task: Pid, set: usize, registers: &mut [i64]) -> Result<()> {
    transfer_registers(libc::PTRACE_GETREGSET as _, task, set, registers)
}

pub fn set_registers(task: Pid, set: usize, registers: &mut [i64]) -> Result<()> {
    transfer_registers(libc::PTRACE_SETREGSET as _, task, set, registers)
}

fn transfer_registers(
    request: libc::c_long,
    task: Pid,
    set: usize,
    registers: &mut [i64],
) -> Result<()> {
    let mut buffer = libc::iovec {
        iov_base: registers.as_mut_ptr().cast(),
        iov_len: size_of_val(registers),
    };
    // SAFETY: both register-set requests take an iovec, and this one describes exactly `registers`.
    unsafe { ptrace(request, task, set, &raw mut buffer as usize) }
}

/// Loads a filter in the form that libseccomp exports.
pub fn load_filter(program: &[u8]) -> Result<()> {
    let len =
        u16::try_from(program.len() / size_of::<libc::sock_filter>()).map_err(|_| Errno::E2BIG)?;
    let program = libc::sock_fprog {
        len,
        filter: program.as_ptr().cast_mut().cast(),
    };
    // SAFETY: the kernel copies `len` instructions, which lie within the slice, and writes nothing.
    Errno::result(unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            0,
            &program,
        )
    })
    .map(drop)
}

pub fn landlock_abi() -> Result<u32> {
    const QUERY_VERSION: u32 = 1;
    // SAFETY: this query takes a null pointer and a size of zero.
    let abi = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ptr::null::<u8>(),
            0,
            QUERY_VERSION,
        )
    };
    Errno::result(abi).map(|abi| abi as u32)
}

/// Makes a mount read-only, with those beneath it if `recursive`. Unlike a remount it keeps locked flags.
pub fn make_read_only(path: &Path, recursive: bool, is_device: bool) -> Result<()> {
    let attr_set = libc::MOUNT_ATTR_RDONLY
        | libc::MOUNT_ATTR_NOSUID
        | if is_device { 0 } else { libc::MOUNT_ATTR_NODEV };
    let change = libc::mount_attr {
        attr_set,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let flags = if recursive { libc::AT_RECURSIVE } else { 0 };
    let result = path.with_nix_path(|path| {
        // SAFETY: the path is terminated, and the size is that of `change`.
        unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                libc::AT_FDCWD,
                path.as_ptr(),
                flags,
                &change,
                size_of_val(&change),
            )
        }
    })?;
    Errno::result(result).map(drop)
}

pub fn close_all_but_stdio_on_exec() -> Result<()> {
    // SAFETY: this sets a flag and closes nothing, so no owned descriptor is invalidated.
    Errno::result(unsafe {
        libc::syscall(
            libc::SYS_close_range,
            3,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        )
    })
    .map(drop)
}

/// Whether the socket behind a `/proc/PID/fd/N` link is a UDP socket.
pub fn is_udp_socket(link: &str) -> bool {
    let mut name = [0u8; 32];
    let length = link.with_nix_path(|link| {
        // SAFETY: both strings are terminated, and the kernel writes at most `name.len()` bytes.
        unsafe {
            libc::getxattr(
                link.as_ptr(),
                c"system.sockprotoname".as_ptr(),
                name.as_mut_ptr().cast(),
                name.len(),
            )
        }
    });
    length.is_ok_and(|length| length > 0) && name.starts_with(b"UDP")
}

pub fn receive_descriptors(
    socket: BorrowedFd,
    buffer: &mut [IoSliceMut],
) -> io::Result<(usize, Vec<OwnedFd>)> {
    let mut space = nix::cmsg_space!([RawFd; 253]);
    loop {
        let message = match recvmsg::<()>(
            socket.as_raw_fd(),
            buffer,
            Some(&mut space),
            MsgFlags::MSG_CMSG_CLOEXEC,
        ) {
            Err(Errno::EINTR) => continue,
            other => other?,
        };
        let mut descriptors = Vec::new();
        for control in message.cmsgs()? {
            if let ControlMessageOwned::ScmRights(raw) = control {
                // SAFETY: the kernel has just installed these descriptors, and nothing else knows of them.
                descriptors.extend(
                    raw.into_iter()
                        .map(|raw| unsafe { OwnedFd::from_raw_fd(raw) }),
                );
            }
        }
        return Ok((message.bytes, descriptors));
    }
}

static TICKED: AtomicBool = AtomicBool::new(false);
static TERMINATED: AtomicBool = AtomicBool::new(false);

extern "C" fn remember_signal(signal: i32) {
    if signal == libc::SIGALRM {
        &TICKED
    } else {
        &TERMINATED
    }
    .store(true, Ordering::Relaxed);
}

fn interrupt_on(signal: Signal) -> Result<()> {
    let action = SigAction::new(
        SigHandler::Handler(remember_signal),
        SaFlags::empty(),
        SigSet::empty(),
    );
    // SAFETY: the handler only stores to an atomic.
    unsafe { sigaction(signal, &action) }.map(drop)
}

/// Makes SIGTERM set [`terminated`] rather than end the process.
pub fn catch_termination() -> Result<()> {
    interrupt_on(Signal::SIGTERM)
}

pub fn terminated() -> bool {
    TERMINATED.load(Ordering::Relaxed)
}

/// Interrupts blocking calls once every `period`, which must be under a second; zero stops it.
pub fn tick_every(period: Duration) -> Result<()> {
    interrupt_on(Signal::SIGALRM)?;
    let period = libc::timeval {
        tv_sec: 0,
        tv_usec: period.subsec_micros().into(),
    };
    let timer = libc::itimerval {
        it_interval: period,
        it_value: period,
    };
    // SAFETY: `timer` is valid for the read, and the old value may be null.
    Errno::result(unsafe {
        libc::syscall(
            libc::SYS_setitimer,
            libc::ITIMER_REAL,
            &timer,
            ptr::null::<u8>(),
        )
    })
    .map(drop)
}

pub fn take_tick() -> bool {
    TICKED.swap(false, Ordering::Relaxed)
}

/// Undoes what a process inherits: handlers, and signals that the caller ignored.
pub fn restore_default_signals() {
    for signal in Signal::iterator() {
        // SAFETY: the default action runs no code of ours. It fails, harmlessly, for SIGKILL and SIGSTOP.
        let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) };
    }
}

/// Has the program that `command` starts terminated once the thread that starts it is gone, however that comes.
pub fn end_with_caller(command: &mut std::process::Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?)) };
}
