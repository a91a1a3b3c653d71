//! `--runner vm`, against a real sshd on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Stdio};

use skillgate::observe::System;
use skillgate::observe::guest::wire::{self, BANNER, Response};
use skillgate_runner::Outcome;

use crate::support::{BINARY, Project, eventually, finish};

const SSHD: &str = "/usr/sbin/sshd";
const EXAMPLE: &str = "compare --old examples/v1 --new examples/v2";

struct Guest {
    project: Project,
    sshd: Child,
}

impl Guest {
    fn start() -> Self {
        let project = Project::with_examples();
        for key in ["host", "user"] {
            assert_eq!(
                finish(
                    project
                        .command("ssh-keygen")
                        .args(["-q", "-t", "ed25519", "-N", "", "-f", key])
                )
                .code,
                0
            );
        }
        let (root, port) = (
            project.path("").display().to_string(),
            TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap()
                .port(),
        );
        project.write(
            "known_hosts",
            format!("[127.0.0.1]:{port} {}", project.read("host.pub")),
        );
        // The careless settings are there to be overridden.
        let client = format!(
            "Host guest\nHostName 127.0.0.1\nPort {port}\nIdentityFile {root}user\nIdentitiesOnly yes\nUserKnownHostsFile {root}known_hosts\n\
            StrictHostKeyChecking no\nRequestTTY force\n"
        );
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}host\nAuthorizedKeysFile {root}user.pub\nStrictModes no\nPidFile none\n\
            PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\nSetEnv HOME={root}home\n"
        );
        project
            .write("ssh_config", client)
            .write("sshd_config", server);
        let sshd = project
            .command(SSHD)
            .args(["-D", "-f"])
            .arg(project.path("sshd_config"))
            .stderr(Stdio::inherit())
            .spawn()
            .unwrap();
        let guest = Guest { project, sshd };
        assert!(
            eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok()),
            "sshd did not start"
        );
        guest
    }

    fn flags(&self, binary: &str) -> String {
        format!("--runner vm --vm-host guest --vm-ssh-config ssh_config --vm-cli {binary}")
    }

    /// The error when this shell script stands in the worker's place.
    fn error_with(&self, script: &str) -> String {
        self.project.write(
            "worker",
            format!(
                "#!/bin/sh\ncd {}\n{script}\n",
                self.project.path("").display()
            ),
        );
        finish(self.project.command("chmod").args(["+x", "worker"]));
        let flags = self.flags(self.project.path("worker").to_str().unwrap());
        let done = self.project.gate(
            &format!("{EXAMPLE} --scenario examples/task/scenario.json {flags}"),
            1,
        );
        assert!(
            done.stderr.contains("guest") && done.stdout.is_empty(),
            "{done:?}"
        );
        done.stderr
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        let _ = self.sshd.kill().and_then(|()| self.sshd.wait());
    }
}

#[test]
fn the_examples_get_the_same_findings_locally_and_over_ssh() {
    require_sandbox!();
    require!(Path::new(SSHD).exists(), "OpenSSH's server");
    let guest = Guest::start();
    let agent = "compare --old examples/agent/v1 --new examples/agent/v2 --scenario examples/agent/scenario.json";
    for command in [
        EXAMPLE,
        &format!("{EXAMPLE} --scenario examples/task/scenario.json"),
        agent,
    ] {
        let (here, there) = (
            guest.project.report(command),
            guest
                .project
                .report(&format!("{command} {}", guest.flags(BINARY))),
        );
        let facts = |report: &crate::support::Report| {
            report
                .findings()
                .iter()
                .map(|finding| ["id", "blocking", "observed"].map(|key| finding[key].clone()))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            (facts(&here), here.status(), &there.0["isolation"]["guest"]),
            (facts(&there), "HOLD", &"guest".into())
        );
    }
    guest.project.write("known_hosts", "");
    assert!(
        guest
            .project
            .gate(&format!("{EXAMPLE} {}", guest.flags(BINARY)), 1)
            .stderr
            .contains("Host key verification failed")
    );
    guest.project.gate(
        &format!("{EXAMPLE} --runner vm --vm-host=-oProxyCommand=true"),
        1,
    );
}

#[test]
fn a_guest_that_is_lost_old_or_lying_is_an_error() {
    require_sandbox!();
    require!(Path::new(SSHD).exists(), "OpenSSH's server");
    let guest = Guest::start();
    let canned = |last: Response| {
        let system = System::discover(&[], &[]).unwrap().with_inventory(&[]);
        let mut bytes = format!("{BANNER}\n").into_bytes();
        [
            Response::Ready {
                system,
                cpus: vec![0],
            },
            last,
        ]
        .iter()
        .for_each(|response| wire::send(&mut bytes, response).unwrap());
        guest.project.write("canned", bytes);
        guest.error_with("cat canned; cat >/dev/null")
    };
    assert!(
        canned(Response::Finished(Box::<Outcome>::default()))
            .contains("no outcome of a confined run")
    );
    assert!(canned(Response::Heard(Vec::new())).contains("out of turn"));
    assert!(!canned(Response::Failed("\x1b[2J".repeat(9999))).contains('\x1b'));
    let cases = [
        ("exec /missing/skillgate".into(), "not found"),
        ("echo skillgate-worker 0.0.1 protocol 1".into(), "0.0.1"),
        ("yes | head -c 100000".into(), "not skillgate"),
        (
            format!("echo {BANNER}; printf '\\377\\377\\377\\377\\377\\0\\0\\0'; cat >/dev/null"),
            "at most",
        ),
        (
            format!("dd bs=1 count=2000 2>/dev/null | {BINARY} \"$@\""),
            "lost",
        ),
    ];
    for (script, reason) in cases {
        let error = guest.error_with(&script);
        assert!(error.contains(reason), "{script}: {error}");
    }
}
