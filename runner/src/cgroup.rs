//! Gives each run a cgroup beneath the caller's own, where the caller may make one.

use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cgroups_rs::{MaxValue, cpu::CpuController, memory::MemController, pid::PidController};
use procfs::process::Process;
use serde::{Deserialize, Serialize};

use crate::error::{During, Error, Result, Step};
use crate::{Limit, LimitKind, Limits};

const PREFIX: &str = "skillgate-";
const CONTROLLERS: [&str; 3] = ["memory", "pids", "cpu"];
const CPU_PERIOD_MICROSECONDS: u64 = 100_000;
/// A cgroup is empty for a moment after it is made; an empty one this old was left by a killed supervisor.
const ABANDONED_AFTER: Duration = Duration::from_secs(2);

/// The caller's own cgroup.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parent {
    /// One folder for each of [`CONTROLLERS`]. On v2 they are all the same.
    folders: [PathBuf; 3],
    v2: bool,
}

/// The right to make cgroups beneath a [`Parent`]. Dropping it undoes what was needed to get that right.
pub struct Delegation {
    pub parent: Parent,
    own_leaf: Option<PathBuf>,
}

impl Delegation {
    pub fn acquire() -> Result<Self> {
        let mut delegation = Delegation {
            parent: find_own()?,
            own_leaf: None,
        };
        for folder in &delegation.parent.folders {
            nix::unistd::access(folder, nix::unistd::AccessFlags::W_OK)
                .during(Step::Cgroup, folder.display())?;
        }
        if delegation.parent.v2 {
            delegation.enable_controllers()?;
        }
        delegation.parent.remove_abandoned(None);
        Ok(delegation)
    }

    fn enable_controllers(&mut self) -> Result<()> {
        let folder = &self.parent.folders[0];
        let lists_all = |file| {
            read(folder, file).map(|text| {
                CONTROLLERS
                    .iter()
                    .all(|name| text.split_whitespace().any(|word| word == *name))
            })
        };
        if lists_all("cgroup.subtree_control")? {
            return Ok(());
        }
        let refuse = |why| {
            Err(Error::new(
                Step::Cgroup,
                format_args!("{}: {why}", folder.display()),
            ))
        };
        if !lists_all("cgroup.controllers")? {
            return refuse("the memory, pids and cpu controllers are not all delegated");
        }
        if read(folder, "cgroup.procs")?.trim() != std::process::id().to_string() {
            return refuse("other processes share this cgroup");
        }
        // A v2 cgroup that holds a process cannot hand controllers to its children.
        let leaf = make_child(folder)?;
        self.own_leaf = Some(leaf.clone());
        write(&leaf, "cgroup.procs", "0")?;
        write(folder, "cgroup.subtree_control", "+memory +pids +cpu")
    }
}

impl Drop for Delegation {
    fn drop(&mut self) {
        if let Some(leaf) = &self.own_leaf {
            let folder = &self.parent.folders[0];
            let _ = write(folder, "cgroup.subtree_control", "-memory -pids -cpu");
            let _ = write(folder, "cgroup.procs", "0");
            let _ = fs::remove_dir(leaf);
        }
    }
}

fn find_own() -> Result<Parent> {
    let me = Process::myself().during(Step::Cgroup, "/proc/self")?;
    let groups = me.cgroups().during(Step::Cgroup, "/proc/self/cgroup")?.0;
    let mounts = me
        .mountinfo()
        .during(Step::Cgroup, "/proc/self/mountinfo")?
        .0;
    let locate = |v1_controller: Option<&str>| {
        let group = groups.iter().find(|group| match v1_controller {
            Some(name) => group.controllers.iter().any(|listed| listed == name),
            None => group.hierarchy == 0,
        })?;
        mounts.iter().find_map(|mount| {
            let serves = match v1_controller {
                Some(name) => mount.fs_type == "cgroup" && mount.super_options.contains_key(name),
                None => mount.fs_type == "cgroup2",
            };
            let below = Path::new(&group.pathname).strip_prefix(&mount.root).ok()?;
            (serves && !below.starts_with("..")).then(|| mount.mount_point.join(below))
        })
    };
    if let [Some(memory), Some(pids), Some(cpu)] = CONTROLLERS.map(|name| locate(Some(name))) {
        return Ok(Parent {
            folders: [memory, pids, cpu],
            v2: false,
        });
    }
    let unified =
        locate(None).ok_or_else(|| Error::new(Step::Cgroup, "no cgroup file system is mounted"))?;
    Ok(Parent {
        folders: [unified.clone(), unified.clone(), unified],
        v2: true,
    })
}

impl Parent {
    pub fn kind(&self) -> LimitKind {
        if self.v2 {
            LimitKind::CgroupV2
        } else {
            LimitKind::CgroupV1
        }
    }

    /// Removes the empty cgroups of a supervisor that was killed, and those that earlier ones left.
    pub fn remove_abandoned(&self, supervisor: Option<u32>) {
        let own = supervisor.map(|pid| format!("{PREFIX}{pid}-"));
        for entry in self
            .folders
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
        {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some((maker, _)) = name
                .strip_prefix(PREFIX)
                .and_then(|rest| rest.split_once('-'))
            else {
                continue;
            };
            let age = entry
                .metadata()
                .and_then(|data| data.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            let orphaned = maker.parse().is_ok_and(|pid| Process::new(pid).is_err())
                && age > Some(ABANDONED_AFTER);
            if orphaned || own.as_ref().is_some_and(|own| name.starts_with(own)) {
                let _ = fs::remove_dir(entry.path());
            }
        }
    }
}

/// The cgroup of one run. Dropping it removes it.
pub struct Group {
    /// In the order of [`CONTROLLERS`].
    folders: Vec<PathBuf>,
    v2: bool,
}

impl Group {
    pub fn create(parent: &Parent, limits: &Limits) -> Result<Self> {
        let mut group = Group {
            folders: Vec::new(),
            v2: parent.v2,
        };
        for (index, folder) in parent.folders.iter().enumerate() {
            let shared = parent.folders[..index]
                .iter()
                .position(|earlier| earlier == folder);
            let child = shared.map_or_else(
                || make_child(folder),
                |earlier| Ok(group.folders[earlier].clone()),
            )?;
            group.folders.push(child);
        }
        group.apply(limits)?;
        Ok(group)
    }

    /// cgroups-rs is given our own folders only: its `Cgroup` type also writes to the root of the hierarchy.
    fn apply(&self, limits: &Limits) -> Result<()> {
        let [memory, pids, cpu] = [0, 1, 2].map(|index| &self.folders[index]);
        let controller = MemController::new(memory.clone(), self.v2);
        controller
            .set_limit(limits.memory_bytes as i64)
            .during(Step::Cgroup, "the memory limit")?;
        let (limit_file, swap_file, swap) = match self.v2 {
            true => ("memory.max", "memory.swap.max", 0),
            false => (
                "memory.limit_in_bytes",
                "memory.memsw.limit_in_bytes",
                limits.memory_bytes,
            ),
        };
        if memory.join(swap_file).exists() {
            controller
                .set_memswap_limit(swap as i64)
                .during(Step::Cgroup, "the swap limit")?;
        }
        expect_number(memory, limit_file, limits.memory_bytes)?;

        let tasks = MaxValue::Value(limits.tasks as i64);
        PidController::new(pids.clone(), self.v2)
            .set_pid_max(tasks)
            .during(Step::Cgroup, "the task limit")?;
        expect_number(pids, "pids.max", limits.tasks)?;

        let quota = limits.cpu_percent * CPU_PERIOD_MICROSECONDS / 100;
        CpuController::new(cpu.clone(), self.v2)
            .set_cfs_quota_and_period(Some(quota as i64), Some(CPU_PERIOD_MICROSECONDS))
            .during(Step::Cgroup, "the CPU limit")?;
        expect_number(
            cpu,
            if self.v2 {
                "cpu.max"
            } else {
                "cpu.cfs_quota_us"
            },
            quota,
        )
    }

    /// Files to which a process writes `0` to join. On v1, `tasks` avoids a global lock that costs milliseconds.
    pub fn entrances(&self) -> Result<Vec<File>> {
        let (name, count) = if self.v2 {
            ("cgroup.procs", 1)
        } else {
            ("tasks", self.folders.len())
        };
        let open = |folder: &PathBuf| {
            OpenOptions::new()
                .write(true)
                .open(folder.join(name))
                .during(Step::Cgroup, name)
        };
        self.folders[..count].iter().map(open).collect()
    }

    pub fn limits_hit(&self) -> impl Iterator<Item = Limit> {
        let memory_events = if self.v2 {
            "memory.events"
        } else {
            "memory.oom_control"
        };
        [
            (0, memory_events, "oom_kill ", Limit::Memory),
            (1, "pids.events", "max ", Limit::Tasks),
        ]
        .into_iter()
        .filter_map(|(folder, file, counter, limit)| {
            let events = read(&self.folders[folder], file).ok()?;
            events
                .lines()
                .filter_map(|line| line.strip_prefix(counter))
                .any(|count| count != "0")
                .then_some(limit)
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        for folder in &self.folders {
            // The kernel may count a reaped task for a moment longer.
            for _ in 0..200 {
                match fs::remove_dir(folder) {
                    Err(error) if error.raw_os_error() == Some(libc::EBUSY) => {
                        std::thread::sleep(Duration::from_millis(1))
                    }
                    _ => break,
                }
            }
        }
    }
}

fn make_child(parent: &Path) -> Result<PathBuf> {
    let made = tempfile::Builder::new()
        .prefix(&format!("{PREFIX}{}-", std::process::id()))
        .disable_cleanup(true)
        .make_in(parent, |path| fs::create_dir(path));
    Ok(made
        .during(Step::Cgroup, parent.display())?
        .path()
        .to_path_buf())
}

fn read(folder: &Path, file: &str) -> Result<String> {
    fs::read_to_string(folder.join(file)).during(Step::Cgroup, folder.join(file).display())
}

fn write(folder: &Path, file: &str, text: &str) -> Result<()> {
    fs::write(folder.join(file), text).during(Step::Cgroup, folder.join(file).display())
}

fn expect_number(folder: &Path, file: &str, wanted: u64) -> Result<()> {
    let found = read(folder, file)?;
    if found.split_whitespace().next() == Some(&wanted.to_string()) {
        return Ok(());
    }
    Err(Error::new(
        Step::Cgroup,
        format_args!("{file} reads {} after {wanted} was written", found.trim()),
    ))
}
