//! What the sandbox does with each system call. A call that is listed nowhere fails with ENOSYS, so one that is
//! newer than these tables cannot act unseen. That covers `clone3` and io_uring, whose users fall back.

use crate::Access::{self, Attributes, Lookup, MakeFolder, Read, Remove, Write};

/// Calls that run unseen: they name no path, address or program.
pub const ALLOWED: &str = "\
    accept accept4 alarm arch_prctl brk capget capset clock_getres clock_gettime clock_nanosleep close close_range \
    copy_file_range dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd \
    eventfd2 exit exit_group fadvise64 fallocate fchdir fcntl fdatasync fgetxattr flistxattr flock fork fstat fstatfs \
    fsync ftruncate futex futex_waitv get_mempolicy get_robust_list getcpu getcwd getdents getdents64 getegid geteuid \
    getgid getgroups getitimer getpeername getpgid getpgrp getpid getppid getpriority getrandom getresgid getresuid \
    getrlimit getrusage getsid getsockname getsockopt gettid gettimeofday getuid inotify_init inotify_init1 \
    inotify_rm_watch ioctl ioprio_get kill landlock_add_rule landlock_create_ruleset landlock_restrict_self lseek \
    madvise mbind membarrier memfd_create mincore mlock mlock2 mlockall mprotect mremap msgctl msgget msgrcv msgsnd \
    msync munlock munlockall munmap nanosleep pause personality pidfd_open pidfd_send_signal pipe pipe2 pkey_alloc \
    pkey_free pkey_mprotect poll ppoll pread64 preadv preadv2 prlimit64 pselect6 pwrite64 pwritev pwritev2 read \
    readahead readv recvfrom recvmmsg recvmsg restart_syscall rseq rt_sigaction rt_sigpending rt_sigprocmask \
    rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sched_get_priority_max \
    sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval \
    sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield select semctl semget semop \
    semtimedop sendfile set_mempolicy set_robust_list set_tid_address setfsgid setfsuid setgid setgroups setitimer \
    setpgid setpriority setregid setresgid setresuid setreuid setrlimit setsid setsockopt setuid shmat shmctl shmdt \
    shmget shutdown sigaltstack signalfd signalfd4 socketpair splice sync_file_range sysinfo tee tgkill time \
    timer_create timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime \
    timerfd_settime times tkill umask uname vfork wait4 waitid write writev";

/// Calls that fail with EPERM and are reported.
const REFUSED: &str = "\
    acct add_key bpf chroot clock_adjtime clock_settime delete_module fanotify_init finit_module fsconfig fsmount \
    fsopen fspick init_module ioperm iopl kexec_file_load kexec_load keyctl modify_ldt mount mount_setattr \
    move_mount open_by_handle_at open_tree perf_event_open pidfd_getfd pivot_root process_vm_readv \
    process_vm_writev ptrace quotactl reboot request_key setdomainname sethostname setns settimeofday swapoff swapon \
    syslog umount2 unshare userfaultfd";

/// Flags of `clone` that are refused: new namespaces, and leaving the tracer.
pub const REFUSED_CLONE_FLAGS: u64 = (libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP
    | libc::CLONE_UNTRACED) as u64;

/// Mappings this large are traced, because a refusal is the only sign that the memory rlimit was reached.
pub const LARGE_MAPPING: u64 = 16 << 20;

/// Which arguments of a call name a file.
#[derive(Clone, Copy)]
pub struct PathArgument {
    pub folder: Option<usize>,
    /// Absent if `folder` is the file itself.
    pub name: Option<usize>,
    pub last_link: LastLink,
}

/// What a call does with a symbolic link at the end of the path.
#[derive(Clone, Copy)]
pub enum LastLink {
    Follow,
    Keep,
    /// It is kept if this argument has `AT_SYMLINK_NOFOLLOW`.
    ByFlag(usize),
}
use LastLink::{ByFlag, Follow, Keep};

#[derive(Clone, Copy)]
pub enum Call {
    Open {
        path: PathArgument,
        flags: usize,
    },
    /// `openat2`, whose flags are in a structure.
    OpenHow,
    File(Access, PathArgument),
    Files([(Access, PathArgument); 2]),
    Exec {
        path: PathArgument,
        arguments: usize,
    },
    Socket,
    Connect,
    Bind,
    Listen,
    SendTo,
    SendMessage,
    SendMessages,
    Clone,
    Map,
    Prctl,
    Seccomp,
    Refused,
}
use Call::{File, Files};

const fn path(name: usize, last_link: LastLink) -> PathArgument {
    PathArgument {
        folder: None,
        name: Some(name),
        last_link,
    }
}

pub const fn at(folder: usize, last_link: LastLink) -> PathArgument {
    PathArgument {
        folder: Some(folder),
        name: Some(folder + 1),
        last_link,
    }
}

const DESCRIPTOR: PathArgument = PathArgument {
    folder: Some(0),
    name: None,
    last_link: Follow,
};

/// Calls that stop at the tracer.
const TRACED: &[(&str, Call)] = &[
    (
        "open",
        Call::Open {
            path: path(0, Follow),
            flags: 1,
        },
    ),
    (
        "openat",
        Call::Open {
            path: at(0, Follow),
            flags: 2,
        },
    ),
    ("openat2", Call::OpenHow),
    ("creat", File(Write, path(0, Follow))),
    ("stat", File(Lookup, path(0, Follow))),
    ("lstat", File(Lookup, path(0, Keep))),
    ("newfstatat", File(Lookup, at(0, ByFlag(3)))),
    ("statx", File(Lookup, at(0, ByFlag(2)))),
    ("statfs", File(Lookup, path(0, Follow))),
    ("access", File(Lookup, path(0, Follow))),
    ("faccessat", File(Lookup, at(0, Follow))),
    ("faccessat2", File(Lookup, at(0, ByFlag(3)))),
    ("readlink", File(Lookup, path(0, Keep))),
    ("readlinkat", File(Lookup, at(0, Keep))),
    ("chdir", File(Lookup, path(0, Follow))),
    ("getxattr", File(Lookup, path(0, Follow))),
    ("lgetxattr", File(Lookup, path(0, Keep))),
    ("listxattr", File(Lookup, path(0, Follow))),
    ("llistxattr", File(Lookup, path(0, Keep))),
    ("inotify_add_watch", File(Lookup, path(1, Follow))),
    ("truncate", File(Write, path(0, Follow))),
    ("mknod", File(Write, path(0, Keep))),
    ("mknodat", File(Write, at(0, Keep))),
    ("symlink", File(Write, path(1, Keep))),
    ("symlinkat", File(Write, at(1, Keep))),
    ("mkdir", File(MakeFolder, path(0, Keep))),
    ("mkdirat", File(MakeFolder, at(0, Keep))),
    ("unlink", File(Remove, path(0, Keep))),
    ("unlinkat", File(Remove, at(0, Keep))),
    ("rmdir", File(Remove, path(0, Keep))),
    (
        "rename",
        Files([(Remove, path(0, Keep)), (Write, path(1, Keep))]),
    ),
    (
        "renameat",
        Files([(Remove, at(0, Keep)), (Write, at(2, Keep))]),
    ),
    (
        "renameat2",
        Files([(Remove, at(0, Keep)), (Write, at(2, Keep))]),
    ),
    // A hard link lets its source be read under another name.
    (
        "link",
        Files([(Read, path(0, Follow)), (Write, path(1, Keep))]),
    ),
    (
        "linkat",
        Files([(Read, at(0, Follow)), (Write, at(2, Keep))]),
    ),
    ("chmod", File(Attributes, path(0, Follow))),
    ("fchmod", File(Attributes, DESCRIPTOR)),
    ("fchmodat", File(Attributes, at(0, Follow))),
    ("chown", File(Attributes, path(0, Follow))),
    ("lchown", File(Attributes, path(0, Keep))),
    ("fchown", File(Attributes, DESCRIPTOR)),
    ("fchownat", File(Attributes, at(0, ByFlag(4)))),
    ("utime", File(Attributes, path(0, Follow))),
    ("utimes", File(Attributes, path(0, Follow))),
    ("futimesat", File(Attributes, at(0, Follow))),
    ("utimensat", File(Attributes, at(0, ByFlag(3)))),
    ("setxattr", File(Attributes, path(0, Follow))),
    ("lsetxattr", File(Attributes, path(0, Keep))),
    ("fsetxattr", File(Attributes, DESCRIPTOR)),
    ("removexattr", File(Attributes, path(0, Follow))),
    ("lremovexattr", File(Attributes, path(0, Keep))),
    ("fremovexattr", File(Attributes, DESCRIPTOR)),
    (
        "execve",
        Call::Exec {
            path: path(0, Follow),
            arguments: 1,
        },
    ),
    (
        "execveat",
        Call::Exec {
            path: at(0, Follow),
            arguments: 2,
        },
    ),
    ("socket", Call::Socket),
    ("connect", Call::Connect),
    ("bind", Call::Bind),
    ("listen", Call::Listen),
    ("sendto", Call::SendTo),
    ("sendmsg", Call::SendMessage),
    ("sendmmsg", Call::SendMessages),
    ("clone", Call::Clone),
    ("mmap", Call::Map),
    ("prctl", Call::Prctl),
    ("seccomp", Call::Seccomp),
];

/// Every call that stops at the tracer, with its number. Names that this architecture lacks are left out.
pub fn stopping() -> impl Iterator<Item = (i32, &'static str, Call)> {
    let refused = REFUSED.split_whitespace().map(|name| (name, Call::Refused));
    TRACED
        .iter()
        .copied()
        .chain(refused)
        .filter_map(|(name, call)| Some((number(name)?, name, call)))
}

pub fn number(name: &str) -> Option<i32> {
    libseccomp::ScmpSyscall::from_name(name)
        .ok()
        .map(i32::from)
        .filter(|number| *number >= 0)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_name_is_a_call_and_is_listed_once() {
        let traced = TRACED.iter().map(|(name, _)| *name);
        let names: Vec<_> = ALLOWED
            .split_whitespace()
            .chain(REFUSED.split_whitespace())
            .chain(traced)
            .collect();
        assert_eq!(names.len(), names.iter().collect::<BTreeSet<_>>().len());
        for name in names {
            assert!(libseccomp::ScmpSyscall::from_name(name).is_ok(), "{name}");
        }
    }
}
