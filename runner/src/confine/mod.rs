//! The restrictions that the command puts on itself before it starts.

pub mod calls;
pub mod filter;

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use caps::CapSet;
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus,
    Scope, path_beneath_rules,
};
use nix::sched::{CloneFlags, unshare};
use rlimit::Resource;

use crate::error::{During, Error, Result, Step};
use crate::{Plan, Source, sys};

pub fn join_cgroup(entrances: &[File]) -> Result<()> {
    for mut entrance in entrances {
        entrance
            .write_all(b"0")
            .during(Step::Cgroup, "joining it")?;
    }
    unshare(CloneFlags::CLONE_NEWCGROUP).during(Step::Namespaces, "the cgroup namespace")
}

pub fn set_rlimits(plan: &Plan, has_cgroup: bool) -> Result<()> {
    let (limits, mut wanted) = (plan.limits, Vec::new());
    if plan.live.is_none() {
        wanted.extend([
            (Resource::CORE, 0),
            (Resource::FSIZE, limits.written_bytes),
            (Resource::NOFILE, 4096),
        ]);
    }
    if !has_cgroup {
        // Not RLIMIT_AS: Node reserves far more address space than it uses. The tracer counts live tasks and
        // reports the limit, so the kernel's is only a backstop.
        wanted.extend([
            (Resource::DATA, limits.memory_bytes),
            (Resource::NPROC, limits.tasks + 8),
            (Resource::CPU, limits.time.as_secs() + 2),
        ]);
    }
    for (resource, value) in wanted {
        let value = value.min(
            resource
                .get_hard()
                .during(Step::Privileges, resource.as_name())?,
        );
        resource
            .set(value, value)
            .during(Step::Privileges, resource.as_name())?;
    }
    Ok(())
}

/// The bounding set goes first: dropping from it takes a capability, and uid 0 would regain it all at exec.
pub fn drop_capabilities() -> Result<()> {
    for set in [
        CapSet::Bounding,
        CapSet::Ambient,
        CapSet::Inheritable,
        CapSet::Effective,
        CapSet::Permitted,
    ] {
        caps::clear(None, set).during(Step::Privileges, format_args!("{set:?} capabilities"))?;
    }
    nix::sys::prctl::set_no_new_privs().during(Step::Privileges, "no_new_privs")
}

/// Under ABI 1 every rename or link into another folder fails, so a skill would not do what it does elsewhere.
pub fn landlock_abi() -> Result<u32> {
    match sys::landlock_abi().during(Step::Landlock, "asking for its version")? {
        ..2 => Err(Error::new(
            Step::Landlock,
            "before Linux 5.19 it keeps a skill from moving files between folders",
        )),
        abi => Ok(abi),
    }
}

/// Allows writes in the areas, the writable mounts and the devices only. Rights that the kernel does not know
/// are skipped; the outcome records its ABI.
pub fn apply_landlock(plan: &Plan) -> Result<()> {
    let abi = ABI::V6;
    let mounts = plan.live.iter().flat_map(|live| &live.mounts);
    let mounts = mounts.filter(|mount| matches!(mount.source, Source::Host { writable: true, .. }));
    let writable = plan
        .areas
        .iter()
        .map(|area| &area.path)
        .chain(mounts.map(|mount| &mount.at))
        .map(String::as_str)
        .chain(["/dev"]);
    // Opening /dev/stdout opens the caller's file or terminal anew, which lies under no rule of ours.
    let stdio = |name: &'static str| {
        let kind = std::fs::metadata(name)
            .ok()
            .filter(|_| plan.live.is_some())?;
        (kind.file_type().is_char_device() || kind.is_file() && kind.nlink() > 0).then_some(name)
    };
    let restrict = || -> std::result::Result<_, RulesetError> {
        Ruleset::default()
            .handle_access(AccessFs::from_all(abi))?
            .scope(Scope::from_all(abi))?
            .create()?
            .add_rules(path_beneath_rules(["/"], AccessFs::from_read(abi)))?
            .add_rules(path_beneath_rules(writable, AccessFs::from_all(abi)))?
            .add_rules(path_beneath_rules(stdio("/dev/stdin"), AccessFs::ReadFile))?
            .add_rules(path_beneath_rules(
                ["/dev/stdout", "/dev/stderr"].into_iter().filter_map(stdio),
                AccessFs::WriteFile | AccessFs::Truncate,
            ))?
            .restrict_self()
    };
    match restrict().during(Step::Landlock, "the rule set")?.ruleset {
        RulesetStatus::NotEnforced => {
            Err(Error::new(Step::Landlock, "the kernel does not enforce it"))
        }
        _ => Ok(()),
    }
}
