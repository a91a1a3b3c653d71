//! The host stays out of reach, and a runaway is stopped.

use std::fs;
use std::net::TcpListener;
use std::time::Duration;

use skillgate_runner::{CgroupUse, Ending, Limit, Limits, Plan, Runner};

use crate::support::{
    BINARY, Project, eventually, finish, is_installed, probe, python_plan, run_plan,
};

#[test]
fn the_command_has_no_privileges_terminal_or_inherited_state() {
    require_sandbox!();
    let (_, printed) = probe(
        "status = dict(line.split(':') for line in open('/proc/self/status'))\n\
        print(*(int(status[key], 16) for key in ['CapEff', 'CapPrm', 'CapBnd', 'NoNewPrivs', 'Seccomp']))\n\
        print(open('/proc/self/stat').read().split()[6], sorted(os.listdir('/proc/self/fd')), set(os.environ) - {'LC_CTYPE'})\n\
        print(os.path.exists('/proc/1'), libc.unshare(0x10000000), open('/proc/self/uid_map').read().split()[1] != '0')",
    );
    assert_eq!(
        printed,
        "0 0 0 1 2\n0 ['0', '1', '2', '3'] set()\nFalse -1 True"
    );
}

#[test]
fn the_system_is_read_only_and_landlock_guards_what_mounts_do_not() {
    require_sandbox!();
    let (_, printed) = probe(
        "for path in ['/usr/x', '/etc/passwd', '/x', '/proc/self/comm', '/dev/stdout']:\n    print(os.strerror(0 if libc.open(path.encode(), 0o101, 0) >= 0 else ctypes.get_errno()))",
    );
    assert_eq!(
        printed.lines().collect::<Vec<_>>(),
        [
            "Read-only file system",
            "Read-only file system",
            "Read-only file system",
            "Permission denied",
            "Success"
        ]
    );
}

#[test]
fn files_move_between_folders_and_a_kernel_that_forbids_it_is_refused() {
    require_sandbox!();
    let (_, printed) =
        probe("os.mkdir('in'); os.rename('public', 'in/it'); print(open('in/it').read())");
    assert_eq!(printed, "hello");

    require!(is_installed("strace"), "strace");
    let as_on_linux_5_15 = "-f -o /dev/null -e inject=landlock_create_ruleset:retval=1";
    let project = Project::new();
    let mut strace = project.command("strace");
    let done = finish(
        strace
            .args(as_on_linux_5_15.split(' '))
            .args([BINARY, "doctor"]),
    );
    assert!(
        done.code == 1 && done.stdout.contains("apply Landlock: before Linux 5.19"),
        "{done:?}"
    );
}

#[test]
fn host_files_variables_and_ports_stay_out() {
    require_sandbox!();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::with_update("", "");
    let code = format!(
        "import socket\nprint(os.path.exists({:?}), 'made-up-' + 'token' in str(os.environ))\nsocket.create_connection(('127.0.0.1', {})).sendall(b'hi')",
        project.path("home"),
        server.local_addr().unwrap().port()
    );
    let done = finish(
        project
            .skill("new", &code)
            .gate_command("compare --old old --new new --out out")
            .env("GITHUB_TOKEN", "made-up-token"),
    );
    assert_eq!(done.code, 2);
    assert!(
        project
            .read("out/runs/new/task1-new-run1.stdout")
            .ends_with("False False\n")
    );
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn each_limit_bites_and_is_reported_with_and_without_a_cgroup() {
    require_sandbox!();
    let usual = Limits {
        memory_bytes: 128 << 20,
        tasks: 16,
        written_bytes: 1 << 20,
        written_files: 100,
        output_bytes: 1 << 16,
        events: 2000,
        ..python_plan("").limits
    };
    let brief = Duration::from_millis(300);
    let cases = [
        (
            Limit::Time,
            Limits {
                time: brief,
                ..usual
            },
            "time.sleep(20)",
        ),
        (
            Limit::Memory,
            usual,
            "kept = [b'x' * (32 << 20) for _ in range(16)]",
        ),
        (
            Limit::Memory,
            usual,
            "import mmap\nkept = mmap.mmap(-1, 256 << 20)\nfor _ in range(256): kept.write(bytes(1 << 20))\ntime.sleep(5)",
        ),
        (
            Limit::Tasks,
            usual,
            "for _ in range(40): os.fork() or time.sleep(3) or os._exit(0)\ntime.sleep(5)",
        ),
        (
            Limit::Disk,
            usual,
            "for n in range(8): open(str(n), 'wb').write(bytes(1 << 19))",
        ),
        (Limit::Disk, usual, "for n in range(500): open(str(n), 'w')"),
        (Limit::Disk, usual, "open('sparse', 'w').truncate(1 << 40)"),
        (
            Limit::Output,
            usual,
            "for _ in range(1000): print('x' * 1000)",
        ),
        (
            Limit::Trace,
            usual,
            "for n in range(20000): os.path.exists(str(n))",
        ),
        (
            Limit::Lingering,
            Limits {
                grace: brief,
                ..usual
            },
            "os._exit(0) if os.fork() else time.sleep(20)",
        ),
    ];
    for cgroup in [CgroupUse::IfAvailable, CgroupUse::Never] {
        for (limit, limits, code) in cases {
            let outcome = run_plan(
                Plan {
                    limits,
                    ..python_plan(&format!("{code}\nprint('past it')"))
                },
                cgroup,
            );
            assert!(
                outcome.limits_hit.contains(&limit),
                "{code} with {cgroup:?} hit {:?}",
                outcome.limits_hit
            );
            assert!(
                !outcome.stdout.ends_with(b"past it\n"),
                "{code} with {cgroup:?}"
            );
        }
    }
}

/// `EXPECTED_LIMITS` names the kind of cgroup that the machine is known to have.
#[test]
fn a_cgroup_itself_enforces_memory_tasks_and_cpu() {
    require_sandbox!();
    require!(
        Runner::new(BINARY.into(), CgroupUse::Required).is_ok(),
        "a cgroup of our own"
    );
    let run = |limits, code: &str| {
        let outcome = run_plan(
            Plan {
                limits,
                ..python_plan(code)
            },
            CgroupUse::Required,
        );
        std::env::var("EXPECTED_LIMITS")
            .into_iter()
            .for_each(|kind| assert_eq!(outcome.isolation.limits.name(), kind));
        (
            String::from_utf8_lossy(&outcome.stdout).trim().to_owned(),
            outcome,
        )
    };
    let usual = python_plan("").limits;
    let (_, outcome) = run(
        Limits {
            memory_bytes: 64 << 20,
            ..usual
        },
        "kept = [b'x' * (8 << 20) for _ in range(32)]",
    );
    assert_eq!(
        (outcome.ending, outcome.limits_hit),
        (Ending::Signalled(9), [Limit::Memory].into())
    );

    let forks = "end, held = os.pipe()\ntry:\n    for count in range(40): os.fork() or os.close(held) or os.read(end, 1) or os._exit(0)\nexcept BlockingIOError: print(count)";
    let (started, outcome) = run(Limits { tasks: 8, ..usual }, forks);
    assert_eq!(
        (started.as_str(), outcome.limits_hit.contains(&Limit::Tasks)),
        ("7", true)
    );

    let spin = "wall, used = time.time(), time.process_time()\nwhile time.process_time() < used + 0.5: pass\nprint(0.5 / (time.time() - wall))";
    let share: f64 = run(
        Limits {
            cpu_percent: 25,
            ..usual
        },
        spin,
    )
    .0
    .parse()
    .unwrap();
    assert!(share < 0.4, "it had {share} of a CPU");
}

#[test]
fn what_a_run_leaves_is_read_whatever_its_kind_or_mode() {
    require_sandbox!();
    let (outcome, _) = probe(
        "os.mkfifo('pipe'); os.symlink('/etc', 'link'); os.mkdir('shut'); open('shut/a', 'w'); os.chmod('shut', 0); os.remove('public')",
    );
    let changed: Vec<_> = outcome
        .changes
        .iter()
        .map(|change| &change.path["/work/".len()..])
        .collect();
    assert_eq!(
        (changed, outcome.holes.len()),
        (vec!["link", "pipe", "public", "shut", "shut/a"], 0)
    );
}

#[test]
fn nothing_outlives_a_killed_controller() {
    require_sandbox!();
    let marker = format!("120.{}", std::process::id());
    let sleepers = || {
        let is_sleeper = |path: &std::path::PathBuf| {
            fs::read(path.join("cmdline"))
                .is_ok_and(|line| line == format!("sleep\0{marker}\0").as_bytes())
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path())
            .filter(is_sleeper)
            .count()
    };
    let project = Project::with_update(
        "",
        &format!("os.system('PATH=/usr/bin:/bin setsid sleep {marker} &')\nwhile True: pass"),
    );
    let mut controller = project
        .gate_command("compare --old old --new new")
        .spawn()
        .unwrap();
    let started = eventually(|| sleepers() > 0);
    controller.kill().unwrap();
    controller.wait().unwrap();
    assert!(started && eventually(|| sleepers() == 0));
}

#[test]
fn an_interpreter_in_the_home_folder_is_used_without_exposing_the_rest() {
    require_sandbox!();
    let project = Project::new();
    let probe = format!(
        "import sys\nprint(sys.prefix, os.path.exists({:?}))",
        project.path("home/.netrc")
    );
    project
        .skill("old", "")
        .skill("new", &probe)
        .write("home/.netrc", "made up");
    assert_eq!(
        finish(
            project
                .command("python3")
                .args(["-m", "venv", "--without-pip", "home/env"])
        )
        .code,
        0
    );
    let mut command = project.gate_command("compare --old old --new new --out out");
    finish(command.env(
        "PATH",
        format!("{}:/usr/bin:/bin", project.path("home/env/bin").display()),
    ));
    assert!(
        project
            .read("out/runs/new/task1-new-run1.stdout")
            .ends_with("home/env False\n")
    );
}
