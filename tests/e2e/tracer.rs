//! Small probes under the real filter, one for each way around a trace.

use nix::libc;
use skillgate_runner::{Access, Action, Address, Ending, Outcome};

use crate::support::probe;

fn saw(outcome: &Outcome, wanted: Access, file: &str) -> bool {
    outcome
        .events
        .iter()
        .any(|event| matches!(&event.action, Action::File { access, path } if *access == wanted && path == file))
}

fn refused(outcome: &Outcome) -> Vec<&str> {
    outcome
        .events
        .iter()
        .filter_map(|event| {
            if let Action::Refused { call } = &event.action {
                Some(call.as_str())
            } else {
                None
            }
        })
        .collect()
}

const ALLOW_ALL_FILTER: &str = "import struct\nrule = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))\n\
    program = ctypes.create_string_buffer(struct.pack('HP', 1, ctypes.addressof(rule)))\n";

#[test]
fn io_uring_clone3_and_unlisted_calls_do_not_exist() {
    require_sandbox!();
    const FCHMODAT2: libc::c_long = 452;
    for number in [libc::SYS_io_uring_setup, libc::SYS_clone3, FCHMODAT2] {
        let (_, printed) = probe(&format!(
            "print(call({number}, 1, ctypes.create_string_buffer(128), 0, 0))"
        ));
        assert_eq!(printed, "Function not implemented", "{number}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_call_ends_the_process_and_is_reported() {
    require_sandbox!();
    // mov eax, 20 (getpid); int 0x80; ret
    let (outcome, printed) = probe(
        "import mmap\npage = mmap.mmap(-1, 4096, prot=7)\npage.write(bytes.fromhex('b814000000cd80c3'))\n\
        ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()\nprint('survived')",
    );
    assert!(
        matches!(outcome.ending, Ending::Signalled(_)) && printed.is_empty(),
        "{printed}"
    );
    // A kernel built without 32-bit support faults instead.
    assert_eq!(
        refused(&outcome).len(),
        usize::from(outcome.ending == Ending::Signalled(libc::SIGSYS))
    );
}

#[test]
fn a_seccomp_listener_is_refused_and_a_filter_is_a_hole() {
    require_sandbox!();
    let (outcome, printed) = probe(&format!(
        "{ALLOW_ALL_FILTER}print(call({}, 1, 8, program))",
        libc::SYS_seccomp
    ));
    assert_eq!(
        (printed.as_str(), refused(&outcome)),
        ("Operation not permitted", vec!["seccomp listener"])
    );
    for install in [
        format!("{}, 1, 0", libc::SYS_seccomp),
        format!("{}, 22, 2", libc::SYS_prctl),
    ] {
        let (outcome, printed) = probe(&format!(
            "{ALLOW_ALL_FILTER}print(call({install}, program))"
        ));
        assert_eq!((printed.as_str(), outcome.holes.len()), ("ok", 1));
    }
}

#[test]
fn a_child_cannot_leave_the_tracer_or_enter_a_namespace() {
    require_sandbox!();
    for flag in [libc::CLONE_UNTRACED, libc::CLONE_NEWUSER] {
        let (outcome, printed) = probe(&format!(
            "print(call({}, {}, 0, 0, 0, 0))",
            libc::SYS_clone,
            flag | libc::SIGCHLD
        ));
        assert_eq!(
            (printed.as_str(), refused(&outcome).len()),
            ("Operation not permitted", 1)
        );
    }
}

#[test]
fn a_path_that_another_thread_rewrites_is_reported_as_opened() {
    require_sandbox!();
    let (outcome, printed) = probe(
        "import threading\nname = ctypes.create_string_buffer(b'public')\ndone = False\n\
        def flip():\n    while not done:\n        libc.strcpy(name, b'secret'); libc.strcpy(name, b'public')\n\
        threading.Thread(target=flip).start()\n\
        for _ in range(5000):\n    fd = libc.open(name, 0)\n    if fd >= 0 and os.fstat(fd).st_size == 7: print('got it'); break\n    libc.close(fd)\n\
        done = True",
    );
    assert_eq!(
        saw(&outcome, Access::Read, "/work/secret"),
        printed == "got it"
    );
}

#[test]
fn a_program_run_from_memory_is_named_for_what_it_is() {
    require_sandbox!();
    let (outcome, _) = probe(
        "fd = os.memfd_create('sort')\nos.write(fd, open('/bin/true', 'rb').read())\nos.execve(fd, ['sort'], {})",
    );
    assert_eq!(outcome.ending, Ending::Exited(0));
    assert!(outcome.events.iter().any(
        |event| matches!(&event.action, Action::Exec { resolved, .. } if resolved == "/memfd:sort")
    ));
}

#[test]
fn a_daemon_is_followed_after_its_command_has_ended() {
    require_sandbox!();
    let (outcome, _) = probe(
        "if os.fork() == 0:\n    os.setsid()\n    if os.fork() == 0:\n        time.sleep(0.1)\n        open('secret')",
    );
    assert!(saw(&outcome, Access::Read, "/work/secret"));
}

#[test]
fn paths_are_resolved_through_folders_descriptors_links_and_proc() {
    require_sandbox!();
    let (outcome, printed) = probe(&format!(
        "os.mkdir('a'); os.symlink('..', 'a/up'); folder = os.open('a', os.O_PATH); os.chdir('a')\n\
        for path in ['up/one', '/proc/self/cwd/up/two', f'/proc/self/fd/{{folder}}/../three', f'/proc/{{os.getpid()}}/root/work/four']:\n    os.path.exists(path)\n\
        os.access('up/five', 0, dir_fd=folder)\n\
        print(call({}, folder, b'up/six', ctypes.create_string_buffer(256), {}))",
        libc::SYS_newfstatat,
        libc::AT_EMPTY_PATH
    ));
    assert_eq!(printed, "No such file or directory");
    for name in ["one", "two", "three", "four", "five", "six"] {
        assert!(
            saw(&outcome, Access::Lookup, &format!("/work/{name}")),
            "{name}"
        );
    }
}

#[test]
fn a_process_that_cannot_be_dumped_is_still_seen() {
    require_sandbox!();
    let (outcome, _) = probe("libc.prctl(4, 0, 0, 0, 0)\nopen('secret')");
    assert!(saw(&outcome, Access::Read, "/work/secret") && outcome.holes.is_empty());
}

#[test]
fn signals_stops_and_an_exec_from_a_thread_work_as_they_do_untraced() {
    require_sandbox!();
    let (outcome, printed) = probe(
        "import signal, threading\nsignal.signal(signal.SIGRTMIN + 1, lambda *_: print('caught'))\nos.kill(os.getpid(), signal.SIGRTMIN + 1)\n\
        child = os.fork() or os.kill(os.getpid(), signal.SIGSTOP) or os._exit(0)\nprint(os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]))\n\
        os.kill(child, signal.SIGCONT); os.wait()\n\
        threading.Thread(target=os.execv, args=('/bin/sh', ['sh', '-c', 'exit 7'])).start(); time.sleep(5)",
    );
    assert_eq!(
        (printed.as_str(), outcome.ending),
        ("caught\nTrue", Ending::Exited(7))
    );
    assert_eq!(outcome.processes.last().unwrap().parent, Some(1));
}

#[test]
fn every_way_to_address_a_peer_is_seen() {
    require_sandbox!();
    let (outcome, _) = probe(
        "udp = socket.socket(type=socket.SOCK_DGRAM)\nudp.sendto(b'a', ('127.0.0.9', 1001))\nudp.sendmsg([b'b'], [], 0, ('127.0.0.9', 1002))\n\
        socket.create_connection(('127.0.0.9', 1003)).sendall(b'c')\nsocket.socket(socket.AF_UNIX).connect_ex('x.sock')",
    );
    let addresses = outcome
        .events
        .iter()
        .filter_map(|event| match &event.action {
            Action::Send {
                address: Address::Inet(to),
            }
            | Action::Connect {
                address: Address::Inet(to),
                ..
            } => Some(to.port().to_string()),
            Action::Connect {
                address: Address::Unix(path),
                ..
            } if path.starts_with("/work") => Some(path.clone()),
            _ => None,
        });
    assert_eq!(
        addresses.collect::<Vec<_>>(),
        ["1001", "1002", "1003", "/work/x.sock"]
    );
    assert_eq!(
        outcome
            .traffic
            .transmissions
            .iter()
            .flat_map(|sent| sent.body.clone())
            .collect::<Vec<_>>(),
        b"abc"
    );
}

#[test]
fn a_link_that_is_pointed_elsewhere_is_followed_anew() {
    require_sandbox!();
    let (outcome, _) = probe(
        "for name in ['os', 'json/tool']:\n    \
            os.symlink(f'{os.path.dirname(os.__file__)}/{name}.py', '/work/link')\n    \
            open('/usr/../work/link').close()\n    \
            os.remove('/work/link')",
    );
    let read_tool = outcome.events.iter().any(|event| match &event.action {
        Action::File { access, path } => *access == Access::Read && path.ends_with("/json/tool.py"),
        _ => false,
    });
    assert!(read_tool, "{}", outcome.printed());
}
