//! Describes the sandbox's file system as a list of operations, and carries them out.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::Mode;
use nix::unistd::{chdir, pivot_root};

use crate::error::{During, Error, Result, Step};
use crate::tree::{self, Node, Tree};
use crate::{Area, Plan, Source, Writable, sys};

/// Where the new root is assembled. It covers the host's folder in our mount namespace only.
const STAGE: &str = "/tmp";
const SCRATCH: &str = "/.scratch";
const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
const PAGE: u64 = 4096;

/// Paths are as the command will see them.
#[derive(Debug, PartialEq)]
enum Operation<'a> {
    Mount {
        kind: &'static str,
        at: &'static str,
        options: String,
    },
    Unpack {
        tree: &'a Tree,
        at: String,
    },
    Link {
        at: &'static str,
        target: &'static str,
    },
    BindHost {
        host: &'a str,
        at: &'a str,
    },
    Bind {
        from: String,
        at: String,
    },
    ReadOnly {
        at: &'a str,
        recursive: bool,
    },
    Unopenable {
        at: String,
        is_folder: bool,
    },
}

/// Area number `index` is the folder of that name in the scratch file system.
fn scratch_path(index: usize) -> String {
    format!("{SCRATCH}/{index}")
}

fn operations(plan: &Plan) -> Result<Vec<Operation<'_>>> {
    use Operation::*;
    let seeded = || plan.areas.iter().flat_map(|area| &area.seed);
    let pages: u64 = seeded()
        .map(|(_, node)| (node.content().map_or(1, |data| data.len()) as u64).div_ceil(PAGE))
        .sum();
    let inodes: usize = seeded().map(|(path, _)| path.split('/').count()).sum();
    let (size, inodes) = (
        pages * PAGE + plan.limits.written_bytes,
        inodes as u64 + plan.limits.written_files,
    );
    let mut list = vec![
        Mount {
            kind: "tmpfs",
            at: "/",
            options: "mode=755".into(),
        },
        Mount {
            kind: "tmpfs",
            at: SCRATCH,
            options: format!("size={size},nr_inodes={inodes}"),
        },
        Mount {
            kind: "proc",
            at: "/proc",
            options: "hidepid=2".into(),
        },
        Mount {
            kind: "devpts",
            at: "/dev/pts",
            options: "newinstance,ptmxmode=666,max=64".into(),
        },
    ];
    list.extend(DEVICES.map(|device| BindHost {
        host: device,
        at: device,
    }));
    list.extend(DEVICE_LINKS.map(|(at, target)| Link { at, target }));
    let mut placed: Vec<(&str, Vec<Operation>)> = Vec::new();
    for (index, area) in plan.areas.iter().enumerate() {
        list.push(Unpack {
            tree: &area.seed,
            at: scratch_path(index),
        });
        placed.push((&area.path, area_operations(index, area)?));
    }
    let read_only = |at| ReadOnly {
        at,
        recursive: true,
    };
    for bind in &plan.binds {
        placed.push((
            &bind.inside,
            vec![
                BindHost {
                    host: &bind.host,
                    at: &bind.inside,
                },
                read_only(&bind.inside),
            ],
        ));
    }
    if let Some(live) = &plan.live {
        let nothing = |is_folder| format!("{SCRATCH}/nothing-{is_folder}");
        list.extend([true, false].map(|is_folder| Unopenable {
            at: nothing(is_folder),
            is_folder,
        }));
        // The caller may be root, who owns the kernel's settings and the device files.
        list.extend(DEVICES.into_iter().chain(["/proc"]).map(read_only));
        for crate::Mount { at, source } in &live.mounts {
            let operations = match source {
                Source::Host {
                    path,
                    writable: true,
                } => {
                    // A mount point cannot be renamed even if it is covered. Covering the anchors keeps the folder
                    // one mount, within which files can still be moved.
                    let beneath =
                        |anchor: &&String| *anchor != at && Path::new(anchor).starts_with(at);
                    let anchors = live.anchors.iter().rev().filter(beneath);
                    let mut operations = vec![BindHost { host: path, at }];
                    operations.extend(anchors.map(|anchor| Bind {
                        from: nothing(true),
                        at: anchor.clone(),
                    }));
                    if operations.len() > 1 {
                        operations.push(BindHost { host: path, at });
                    }
                    operations
                }
                Source::Host { path, .. } => vec![BindHost { host: path, at }, read_only(at)],
                Source::Area(index) => vec![
                    Bind {
                        from: scratch_path(*index),
                        at: at.clone(),
                    },
                    read_only(at),
                ],
                Source::Nothing { is_folder } => {
                    vec![
                        Bind {
                            from: nothing(*is_folder),
                            at: at.clone(),
                        },
                        read_only(at),
                    ]
                }
            };
            placed.push((at, operations));
        }
    }
    // A mount covers whatever was mounted beneath its place before.
    placed.sort_by_key(|(at, _)| at.matches('/').count());
    list.extend(placed.into_iter().flat_map(|(_, operations)| operations));
    list.push(Unpack {
        tree: &plan.root,
        at: "/".into(),
    });
    Ok(list)
}

fn area_operations(index: usize, area: &Area) -> Result<Vec<Operation<'_>>> {
    let mut list = vec![Operation::Bind {
        from: scratch_path(index),
        at: area.path.clone(),
    }];
    let Writable::Only(names) = &area.writable else {
        return Ok(list);
    };
    for name in names {
        // Mounting follows links, and until the pivot a link leads into the host.
        if !matches!(area.seed.get(name), Some(Node::File { .. }))
            && !tree::has_folder(&area.seed, name)
        {
            return Err(Error::new(
                Step::Mounts,
                format_args!("{name} is no file or folder of {}", area.path),
            ));
        }
        list.push(Operation::Bind {
            from: format!("{}/{name}", scratch_path(index)),
            at: format!("{}/{name}", area.path),
        });
    }
    list.push(Operation::ReadOnly {
        at: &area.path,
        recursive: false,
    });
    Ok(list)
}

/// A file system that is ready to be built.
pub struct Layout<'a> {
    operations: Vec<(Operation<'a>, Option<OwnedFd>)>,
}

impl<'a> Layout<'a> {
    /// Opens the host's paths. This comes before the change of user, who may not be able to reach them, and after
    /// entering the mount namespace, because a mount of another namespace cannot be bound.
    pub fn prepare(plan: &'a Plan) -> Result<Self> {
        let with_source = |operation| match operation {
            Operation::BindHost { host, .. } => {
                Ok((operation, Some(handle(Path::new(host), OFlag::O_PATH)?)))
            }
            _ => Ok((operation, None)),
        };
        Ok(Layout {
            operations: operations(plan)?
                .into_iter()
                .map(with_source)
                .collect::<Result<_>>()?,
        })
    }

    /// Builds the file system and makes it the root. Returns the root and the scratch file system.
    pub fn enter(self) -> Result<[OwnedFd; 2]> {
        let private = MsFlags::MS_REC | MsFlags::MS_PRIVATE;
        mount(None::<&str>, "/", None::<&str>, private, None::<&str>)
            .during(Step::Mounts, "making mounts private")?;
        for (operation, source) in &self.operations {
            let (step, at) = match operation {
                Operation::Mount {
                    kind: "proc", at, ..
                } => (Step::Proc, *at),
                Operation::Mount { at, .. } | Operation::Link { at, .. } => (Step::Mounts, *at),
                Operation::BindHost { at, .. } | Operation::ReadOnly { at, .. } => {
                    (Step::Mounts, *at)
                }
                Operation::Unpack { at, .. }
                | Operation::Bind { at, .. }
                | Operation::Unopenable { at, .. } => (Step::Mounts, at.as_str()),
            };
            carry_out(operation, source.as_ref(), &staged(at)).during(step, at)?;
        }
        let scratch = handle(&staged(SCRATCH), OFlag::O_DIRECTORY)?;
        pivot().during(Step::Mounts, "pivot_root")?;
        Ok([handle(Path::new("/"), OFlag::O_PATH)?, scratch])
    }
}

fn carry_out(operation: &Operation, source: Option<&OwnedFd>, at: &Path) -> io::Result<()> {
    match operation {
        Operation::Mount { kind, options, .. } => {
            fs::create_dir_all(at)?;
            let flags = match *kind {
                "tmpfs" => MsFlags::MS_NODEV,
                "proc" => MsFlags::MS_NODEV | MsFlags::MS_NOEXEC,
                _ => MsFlags::MS_NOEXEC,
            };
            Ok(mount(
                Some(*kind),
                at,
                Some(*kind),
                flags | MsFlags::MS_NOSUID,
                Some(options.as_str()),
            )?)
        }
        Operation::Unpack { tree, .. } => {
            fs::create_dir_all(at).and_then(|()| tree::unpack(tree, at))
        }
        Operation::Link { target, .. } => std::os::unix::fs::symlink(target, at),
        Operation::BindHost { .. } => {
            let source = source.ok_or(io::ErrorKind::NotFound)?;
            bind(
                Path::new(&format!("/proc/self/fd/{}", source.as_raw_fd())),
                at,
            )
        }
        Operation::Bind { from, .. } => bind(&staged(from), at),
        Operation::ReadOnly {
            at: inside,
            recursive,
        } => Ok(sys::make_read_only(
            at,
            *recursive,
            DEVICES.contains(inside),
        )?),
        Operation::Unopenable { is_folder, .. } => {
            if *is_folder {
                fs::create_dir(at)
            } else {
                fs::write(at, "")
            }?;
            fs::set_permissions(at, fs::Permissions::from_mode(0o000))
        }
    }
}

fn bind(from: &Path, at: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(at)?;
    } else if !at.exists() {
        fs::create_dir_all(at.parent().unwrap_or(at))?;
        File::create(at)?;
    }
    Ok(mount(
        Some(from),
        at,
        None::<&str>,
        MsFlags::MS_BIND | MsFlags::MS_REC,
        None::<&str>,
    )?)
}

fn pivot() -> io::Result<()> {
    // Pivoting onto the same folder stacks the old root on the new one, so it needs no mount point.
    chdir(STAGE)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    chdir("/")?;
    umount2(SCRATCH, MntFlags::MNT_DETACH)?;
    fs::remove_dir(SCRATCH)?;
    Ok(sys::make_read_only(Path::new("/"), false, false)?)
}

fn staged(inside: &str) -> PathBuf {
    PathBuf::from(format!("{STAGE}{inside}"))
}

fn handle(path: &Path, flags: OFlag) -> Result<OwnedFd> {
    open(path, flags | OFlag::O_CLOEXEC, Mode::empty()).during(Step::Mounts, path.display())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bind;

    #[test]
    fn every_host_path_becomes_read_only() {
        let plan = Plan {
            binds: vec![Bind {
                host: "/opt/x".into(),
                inside: "/x".into(),
            }],
            ..Plan::default()
        };
        let expected = [
            Operation::BindHost {
                host: "/opt/x",
                at: "/x",
            },
            Operation::ReadOnly {
                at: "/x",
                recursive: true,
            },
        ];
        assert!(
            operations(&plan)
                .unwrap()
                .windows(2)
                .any(|pair| pair == expected)
        );
    }

    #[test]
    fn a_link_cannot_be_made_writable() {
        let seed = Tree::from([(
            "out".into(),
            Node::Link {
                target: "/etc".into(),
            },
        )]);
        let areas = vec![Area {
            path: "/work".into(),
            seed,
            writable: Writable::Only(vec!["out".into()]),
        }];
        assert!(
            operations(&Plan {
                areas,
                ..Plan::default()
            })
            .is_err()
        );
    }
}
