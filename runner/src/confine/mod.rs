//! The restrictions that the command puts on itself before it starts.

pub mod calls;
pub mod filter;

use std::fs::File;
use std::io::Write;

use caps::CapSet;
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
    path_beneath_rules,
};
use nix::sched::{CloneFlags, unshare};
use rlimit::Resource;

use crate::error::{During, Error, Result, Step};
use crate::{Limits, Plan};

pub fn join_cgroup(entrances: &[File]) -> Result<()> {
    for mut entrance in entrances {
        entrance.write_all(b"0").during(Step::Cgroup, "joining it")?;
    }
    unshare(CloneFlags::CLONE_NEWCGROUP).during(Step::Namespaces, "the cgroup namespace")
}

pub fn set_rlimits(limits: &Limits, has_cgroup: bool) -> Result<()> {
    let mut wanted = vec![(Resource::CORE, 0), (Resource::FSIZE, limits.written_bytes), (Resource::NOFILE, 4096)];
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
        let value = value.min(resource.get_hard().during(Step::Privileges, resource.as_name())?);
        resource.set(value, value).during(Step::Privileges, resource.as_name())?;
    }
    Ok(())
}

/// The bounding set goes first: dropping from it takes a capability, and uid 0 would regain it all at exec.
pub fn drop_capabilities() -> Result<()> {
    for set in [CapSet::Bounding, CapSet::Ambient, CapSet::Inheritable, CapSet::Effective, CapSet::Permitted] {
        caps::clear(None, set).during(Step::Privileges, format_args!("{set:?} capabilities"))?;
    }
    nix::sys::prctl::set_no_new_privs().during(Step::Privileges, "no_new_privs")
}

/// Allows writes in the areas and to devices only, whatever the mounts say. Rights that the kernel does not know
/// are skipped; the outcome records its ABI.
pub fn apply_landlock(plan: &Plan) -> Result<()> {
    let abi = ABI::V6;
    let writable = plan.areas.iter().map(|area| area.path.as_str()).chain(["/dev"]);
    let restrict = || -> std::result::Result<_, RulesetError> {
        Ruleset::default()
            .handle_access(AccessFs::from_all(abi))?
            .scope(Scope::from_all(abi))?
            .create()?
            .add_rules(path_beneath_rules(["/"], AccessFs::from_read(abi)))?
            .add_rules(path_beneath_rules(writable, AccessFs::from_all(abi)))?
            .restrict_self()
    };
    match restrict().during(Step::Landlock, "the rule set")?.ruleset {
        RulesetStatus::NotEnforced => Err(Error::new(Step::Landlock, "the kernel does not enforce it")),
        _ => Ok(()),
    }
}
