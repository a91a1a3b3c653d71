//! Tries the whole sandbox, names the step that fails, and gives the narrowest fix.

use std::fs;
use std::path::Path;

use serde::Serialize;
use skillgate_catalogue::machine::{Interpreter, MACHINE};
use skillgate_runner::{Action, CgroupUse, Ending, Error, Outcome, Plan, Runner, Step};

use crate::host::{self, own_binary};
use crate::observe::System;

const STEPS: [Step; 9] = [
    Step::Namespaces,
    Step::UserMap,
    Step::Tracer,
    Step::Mounts,
    Step::Proc,
    Step::Network,
    Step::Privileges,
    Step::Landlock,
    Step::Seccomp,
];

const CONTAINER_FIX: &str = "\
    Docker's default seccomp and AppArmor profiles refuse namespaces and mounts. Start the container with\n  \
    --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined\n\
    It needs neither --privileged nor a capability.";

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// Whether skills can be run here.
    pub ok: bool,
    pub checks: Vec<Check>,
    pub runtimes: Vec<Runtime>,
}

#[derive(Debug, Serialize)]
pub struct Runtime {
    pub name: &'static str,
    pub path: Option<String>,
    /// What having it adds to a review.
    pub adds: &'static str,
}

impl Runtime {
    fn find(known: &'static Interpreter, system: &System) -> Self {
        Runtime {
            name: &known.name,
            path: system.locate(&known.name),
            adds: &known.adds,
        }
    }

    fn check(&self) -> Check {
        let (status, detail) = match &self.path {
            Some(path) => (Health::Ok, path.clone()),
            None => (
                Health::Warning,
                format!("not found; with it, {}", self.adds),
            ),
        };
        Check {
            name: format!("find {}", self.name),
            status,
            detail,
            fix: None,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Health,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Check {
    fn ok(name: &str, detail: &str) -> Self {
        Check {
            name: name.into(),
            status: Health::Ok,
            detail: detail.into(),
            fix: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Warning,
    Failed,
}

/// What decides between the fixes for one failure.
#[derive(Debug, Default)]
struct Host {
    apparmor_restricts: bool,
    in_container: bool,
    /// The setting that forbids user namespaces, with the value that allows them.
    namespaces_off: Option<&'static str>,
    ptrace_off: bool,
    binary: String,
}

impl Host {
    fn inspect() -> Self {
        let setting = |name: &str| {
            fs::read_to_string(format!("/proc/sys/{name}"))
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        let switches = [
            (
                "kernel/unprivileged_userns_clone",
                "kernel.unprivileged_userns_clone=1",
            ),
            ("user/max_user_namespaces", "user.max_user_namespaces=15000"),
        ];
        Host {
            apparmor_restricts: setting("kernel/apparmor_restrict_unprivileged_userns") == "1",
            in_container: ["/.dockerenv", "/run/.containerenv"]
                .iter()
                .any(|marker| Path::new(marker).exists()),
            namespaces_off: switches
                .into_iter()
                .find(|(name, _)| setting(name) == "0")
                .map(|(_, fix)| fix),
            ptrace_off: matches!(setting("kernel/yama/ptrace_scope").as_str(), "2" | "3"),
            binary: host::own_path(),
        }
    }

    fn fix(&self, step: Step) -> String {
        let lines: &[&str] = match (step, self.namespaces_off) {
            (Step::Landlock, _) => &[
                "The sandbox needs Linux 5.19 or later, with `landlock` in /sys/kernel/security/lsm.",
                "If it is missing there, add it to the `lsm=` boot parameter.",
                "Ubuntu 22.04 has a new enough kernel in the package linux-generic-hwe-22.04.",
            ],
            (Step::Cgroup, _) => &[
                "Run skillgate in a delegated cgroup of its own:",
                "  systemd-run --user --scope -p Delegate=yes skillgate ...",
            ],
            (Step::Namespaces, Some(setting)) => &[
                "User namespaces are switched off. Switch them on:",
                &format!("  sudo sysctl -w {setting}"),
            ],
            (Step::Tracer, _) if self.ptrace_off => &[
                "Yama forbids tracing even one's own children:",
                "  sudo sysctl -w kernel.yama.ptrace_scope=1",
            ],
            (Step::Proc, _) if self.in_container => &[
                "The container masks parts of /proc, which forbids mounting another. Start it with",
                "  --security-opt systempaths=unconfined   (Podman: --security-opt unmask=ALL)",
            ],
            _ if self.in_container && self.apparmor_restricts => &[
                CONTAINER_FIX,
                "The host must also have kernel.apparmor_restrict_unprivileged_userns=0.",
            ],
            _ if self.in_container => &[CONTAINER_FIX],
            _ if self.apparmor_restricts => &[
                "AppArmor keeps unprivileged programs from using user namespaces. Allow it for this binary alone:",
                "  skillgate doctor --apparmor-profile | sudo tee /etc/apparmor.d/skillgate",
                "  sudo apparmor_parser -r /etc/apparmor.d/skillgate",
                "The profile:",
                &apparmor_profile(&self.binary),
            ],
            _ => &[
                "The sandbox needs Linux 5.19 or later with user namespaces, seccomp and ptrace.",
                "WSL1 and gVisor lack them.",
            ],
        };
        lines.join("\n")
    }
}

pub fn apparmor_profile(binary: &str) -> String {
    let escape = |character: char| {
        ("\\\"*?[]{}^".contains(character).then_some('\\'))
            .into_iter()
            .chain([character])
    };
    let binary: String = binary.chars().flat_map(escape).collect();
    format!(
        "abi <abi/4.0>,\ninclude <tunables/global>\n\n\
        profile skillgate \"{binary}\" flags=(unconfined) {{\n  userns,\n}}\n"
    )
}

pub fn diagnose() -> anyhow::Result<Diagnosis> {
    let (host, system) = (Host::inspect(), System::discover(&[], &[])?);
    let mut checks = check_sandbox(&host, &system);
    let runtimes: Vec<_> = MACHINE
        .interpreters
        .iter()
        .map(|it| Runtime::find(it, &system))
        .collect();
    checks.extend(runtimes.iter().map(Runtime::check));
    Ok(Diagnosis {
        runtimes,
        ok: checks.iter().all(|check| check.status != Health::Failed),
        checks,
    })
}

/// Each step that worked, and then the one that failed or how resources are limited.
fn check_sandbox(host: &Host, system: &System) -> Vec<Check> {
    let runner = Runner::new(own_binary(), CgroupUse::IfAvailable);
    let (outcome, runner) = match runner.and_then(|runner| Ok((probe(&runner, system)?, runner))) {
        Ok(probed) => probed,
        Err(Error { step, cause }) => {
            // Landlock is asked for first of all, so its absence says nothing of the other steps.
            let passed = STEPS
                .iter()
                .filter(|it| **it < step && step != Step::Landlock);
            let failed = Check {
                name: step.describe().into(),
                status: Health::Failed,
                detail: cause,
                fix: Some(host.fix(step)),
            };
            return passed
                .map(|it| Check::ok(it.describe(), ""))
                .chain([failed])
                .collect();
        }
    };
    let abi = format!("ABI {}", outcome.isolation.landlock_abi);
    let passed = STEPS.map(|step| {
        Check::ok(
            step.describe(),
            if step == Step::Landlock { &abi } else { "" },
        )
    });
    let mut limits = Check::ok("limit resources", outcome.isolation.limits.name());
    if let Err(error) = runner.cgroup() {
        limits.status = Health::Warning;
        limits.detail = format!("by rlimits; no cgroup: {}", error.cause);
        limits.fix = Some(host.fix(Step::Cgroup));
    }
    passed.into_iter().chain([limits]).collect()
}

/// Runs a shell that opens a file, and expects to have seen that.
fn probe(runner: &Runner, system: &System) -> Result<Outcome, Error> {
    let shell = system.locate("sh").unwrap_or_else(|| "/bin/sh".into());
    let outcome = runner.run(Plan {
        command: vec![shell, "-c".into(), ": < /etc/hostname".into()],
        working_folder: "/".into(),
        root: system.root(runner.certificate()),
        binds: system.binds.iter().cloned().collect(),
        ..Plan::default()
    })?;
    let saw_it = outcome
        .events
        .iter()
        .any(|event| matches!(&event.action, Action::File { path, .. } if path == "/etc/hostname"));
    if saw_it && outcome.ending == Ending::Exited(0) {
        return Ok(outcome);
    }
    let cause = format!(
        "a test command was not seen to run: {}",
        String::from_utf8_lossy(&outcome.stderr).trim()
    );
    Err(Error {
        step: Step::Tracer,
        cause,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_known_host_gets_its_own_fix() {
        let ubuntu = Host {
            apparmor_restricts: true,
            binary: "/opt/my tools/skillgate".into(),
            ..Host::default()
        };
        assert!(
            ubuntu
                .fix(Step::UserMap)
                .contains("profile skillgate \"/opt/my tools/skillgate\" flags=(unconfined)")
        );
        assert!(ubuntu.fix(Step::Landlock).contains("lsm="));
        let docker = Host {
            in_container: true,
            ..Host::default()
        };
        assert!(docker.fix(Step::Namespaces).contains("seccomp=unconfined"));
        assert!(!docker.fix(Step::Proc).contains("seccomp=unconfined"));
    }
}
