//! Turns the arguments and results of system calls into actions.

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::Pid;

use super::entry::{Entry, Named};
use super::paths::{self, Resolver, task_link};
use super::{idle, memory};
use crate::channel::NetworkNeed;
use crate::confine::calls::{self, Call, LastLink, PathArgument};
use crate::sys::CallInfo;
use crate::{Access, Action, Address, LABEL_PREFIX, Live, NOTE_PREFIX, PAUSE_PREFIX, arch};

/// The kernel's bound on the messages of one `sendmmsg`.
const MAX_MESSAGES: u64 = 1024;

pub enum Decoded {
    Nothing,
    /// The result is known without waiting for it.
    Done(Action, Option<i32>),
    Await(Pending),
    Refuse(String),
    Label(String),
    Pause(Duration),
    Hole(&'static str),
}

/// A call that has been entered and has not returned.
pub enum Pending {
    Open(Action),
    Actions(Vec<Action>),
    Bind {
        address: Address,
        socket: PathBuf,
        datagram: bool,
    },
    Map,
    Filter,
}

impl Pending {
    pub fn into_actions(self) -> Vec<Action> {
        match self {
            Pending::Open(action) => vec![action],
            Pending::Actions(actions) => actions,
            Pending::Bind { .. } | Pending::Map | Pending::Filter => Vec::new(),
        }
    }

    pub fn removes(&self) -> bool {
        matches!(self, Pending::Actions(actions) if matches!(actions[..], [Action::File { access: Access::Remove, .. }]))
    }
}

pub struct Decoder {
    /// By number. The filter's own data is not used: a filter of the tracee's could forge it.
    calls: HashMap<i64, (&'static str, Call)>,
    resolver: Resolver,
    /// Addresses by socket, until `listen` is called on it.
    bound: HashMap<PathBuf, Address>,
    served: HashSet<(SocketAddr, bool)>,
}

impl Decoder {
    pub fn new(resolver: Resolver) -> Self {
        let calls = calls::stopping()
            .map(|(number, name, call)| (number.into(), (name, call)))
            .collect();
        Decoder {
            calls,
            resolver,
            bound: HashMap::new(),
            served: HashSet::new(),
        }
    }

    /// `needs` receives what the network must do before the call goes on.
    pub fn entry(
        &mut self,
        task: Pid,
        info: &CallInfo,
        is_alone: bool,
        needs: &mut Vec<NetworkNeed>,
    ) -> Decoded {
        let Some(&(name, call)) = self.calls.get(&info.number) else {
            return Decoded::Refuse(format!("system call {}", info.number));
        };
        match self.decode(
            Entry {
                task,
                arguments: &info.arguments,
                is_alone,
            },
            name,
            call,
            needs,
        ) {
            Ok(decoded) => decoded,
            // The kernel rejects a bad descriptor just as we did; a task that is gone makes no call.
            Err(Errno::EBADF | Errno::ESRCH) => Decoded::Nothing,
            Err(_) => Decoded::Hole("the arguments of a system call could not be read"),
        }
    }

    fn decode(
        &mut self,
        entry: Entry,
        name: &str,
        call: Call,
        needs: &mut Vec<NetworkNeed>,
    ) -> nix::Result<Decoded> {
        let Entry {
            task, arguments, ..
        } = entry;
        let awaiting = |actions: Vec<Action>| match actions.is_empty() {
            true => Decoded::Nothing,
            false => Decoded::Await(Pending::Actions(actions)),
        };
        Ok(match call {
            Call::Open { path, flags } => self.open(entry, path, arguments[flags] as i32)?,
            Call::OpenHow => self.open(
                entry,
                calls::at(0, LastLink::Follow),
                memory::word(task, arguments[2])? as i32,
            )?,
            Call::File(Access::Lookup, path) => self.lookup(entry, path)?,
            Call::File(access, path) => {
                awaiting(self.file(entry, access, path)?.into_iter().collect())
            }
            Call::Files(files) => {
                let [first, second] = files.map(|(access, path)| self.file(entry, access, path));
                awaiting(first?.into_iter().chain(second?).collect())
            }
            Call::Exec {
                path,
                arguments: list,
            } => awaiting(
                self.exec(entry, path, arguments[list])?
                    .into_iter()
                    .collect(),
            ),
            Call::Socket => match arguments[0] as i32 {
                libc::AF_UNIX | libc::AF_INET | libc::AF_INET6 | libc::AF_NETLINK => {
                    Decoded::Nothing
                }
                family => Decoded::Refuse(format!("socket of family {family}")),
            },
            Call::Connect => {
                let (address, datagram) = (
                    self.address(entry, arguments[1], arguments[2])?,
                    entry.is_udp(),
                );
                needs.extend(
                    address
                        .as_ref()
                        .and_then(|address| self.serve(address, datagram)),
                );
                awaiting(
                    address
                        .map(|address| Action::Connect { address, datagram })
                        .into_iter()
                        .collect(),
                )
            }
            Call::SendTo | Call::SendMessage | Call::SendMessages => {
                let addresses = self.recipients(entry, call)?;
                needs.extend(
                    addresses
                        .iter()
                        .filter_map(|address| self.serve(address, entry.is_udp())),
                );
                awaiting(
                    addresses
                        .into_iter()
                        .map(|address| Action::Send { address })
                        .collect(),
                )
            }
            Call::Bind => match self.address(entry, arguments[1], arguments[2])? {
                Some(address) => {
                    needs.extend(self.release(&address));
                    let socket = entry.descriptor(arguments[0] as i32)?;
                    Decoded::Await(Pending::Bind {
                        address,
                        socket,
                        datagram: entry.is_udp(),
                    })
                }
                None => Decoded::Nothing,
            },
            Call::Listen => {
                let bound = self
                    .bound
                    .get(&entry.descriptor(arguments[0] as i32)?)
                    .cloned();
                awaiting(vec![Action::Listen {
                    address: bound.unwrap_or(Address::Inet((Ipv4Addr::UNSPECIFIED, 0).into())),
                }])
            }
            Call::Clone
                if arguments[arch::CLONE_FLAGS_ARGUMENT] & libc::CLONE_UNTRACED as u64 != 0 =>
            {
                Decoded::Refuse("clone out of the tracer's sight".into())
            }
            Call::Clone => Decoded::Refuse("clone into a new namespace".into()),
            // Runtimes probe for address space with mappings that they cannot use yet.
            Call::Map if arguments[2] & libc::PROT_WRITE as u64 == 0 => Decoded::Nothing,
            Call::Map => Decoded::Await(Pending::Map),
            Call::Prctl if arguments[0] as i32 == libc::PR_SET_SECCOMP => {
                Decoded::Await(Pending::Filter)
            }
            Call::Seccomp if arguments[0] as u32 == libc::SECCOMP_SET_MODE_FILTER => {
                // A listener outranks the tracer, and can let a call through without it.
                match arguments[1] & libc::SECCOMP_FILTER_FLAG_NEW_LISTENER {
                    0 => Decoded::Await(Pending::Filter),
                    _ => Decoded::Refuse("seccomp listener".into()),
                }
            }
            Call::Prctl | Call::Seccomp => Decoded::Nothing,
            Call::Refused => Decoded::Refuse(name.into()),
        })
    }

    pub fn exit(
        &mut self,
        task: Pid,
        pending: Pending,
        value: i64,
        errno: Option<i32>,
    ) -> Vec<Action> {
        match pending {
            // The descriptor tells the truth even if another thread rewrote the path.
            Pending::Open(Action::File { access, path }) if errno.is_none() => {
                let opened = task_link(task, format_args!("fd/{value}"))
                    .ok()
                    .filter(|link| link.is_absolute());
                vec![Action::File {
                    access,
                    path: opened.map_or(path, |link| paths::text(&link)),
                }]
            }
            Pending::Bind {
                address,
                socket,
                datagram,
            } => {
                // Binding alone serves nobody over TCP, and every UDP client binds port 0.
                let any_port = matches!(address, Address::Inet(address) if address.port() == 0);
                let listens = (datagram || errno.is_some()) && !any_port;
                self.bound.insert(socket, address.clone());
                listens
                    .then_some(Action::Listen { address })
                    .into_iter()
                    .collect()
            }
            other => other.into_actions(),
        }
    }

    pub fn forbidden_change<'p>(&self, pending: &'p Pending, live: &Live) -> Option<&'p Action> {
        let actions = match pending {
            Pending::Open(action) => std::slice::from_ref(action),
            Pending::Actions(actions) => actions,
            _ => &[],
        };
        actions.iter().find(|action| match action {
            // `mkdir -p` must hear that a folder exists.
            Action::File {
                access: Access::MakeFolder,
                path,
            } => {
                live.forbids_change(path)
                    && !live.leads_to_writable(path)
                    && !self.resolver.exists(path)
            }
            Action::File { access, path } => access.modifies() && live.forbids_change(path),
            _ => false,
        })
    }

    pub fn exists(&self, path: &str) -> bool {
        self.resolver.exists(path)
    }

    /// What an exec really started. The kernel's record wins over what was read from the task's memory.
    pub fn started(&self, task: Pid, pending: Option<Pending>) -> Action {
        let image = task_link(task, format_args!("exe"))
            .map_or_else(|_| "?".into(), |link| paths::text(&link));
        match pending.map(Pending::into_actions).unwrap_or_default().pop() {
            Some(Action::Exec {
                path,
                resolved,
                arguments,
            }) => {
                let as_asked = resolved == image
                    || resolved.starts_with("/memfd:")
                    || self.resolver.is_script(&resolved);
                let (path, resolved) = if as_asked {
                    (path, resolved)
                } else {
                    (image.clone(), image)
                };
                Action::Exec {
                    path,
                    resolved,
                    arguments,
                }
            }
            _ => Action::Exec {
                path: image.clone(),
                resolved: image,
                arguments: Vec::new(),
            },
        }
    }

    fn open(&self, entry: Entry, mut argument: PathArgument, flags: i32) -> nix::Result<Decoded> {
        if flags & libc::O_NOFOLLOW != 0 {
            argument.last_link = LastLink::Keep;
        }
        let Named::Path(path) = entry.named(argument)? else {
            return Ok(Decoded::Nothing);
        };
        // Knowing the result saves a second stop.
        if let Some(read) = entry
            .is_alone
            .then(|| self.resolver.foresee_read(entry.task, &path, flags))
            .flatten()
        {
            return Ok(Decoded::Done(
                Action::File {
                    access: Access::Read,
                    path: read.path,
                },
                read.errno,
            ));
        }
        let resolved = self
            .resolver
            .resolve(entry.task, &path, entry.follows(argument));
        let file = |access| Action::File {
            access,
            path: resolved.path.clone(),
        };
        let mode = flags & libc::O_ACCMODE;
        let emptied = flags & (libc::O_TRUNC | libc::O_EXCL) != 0 || resolved.errno.is_some();
        Ok(
            if flags & libc::O_PATH != 0 || flags & libc::O_TMPFILE == libc::O_TMPFILE {
                Decoded::Done(file(Access::Lookup), resolved.errno)
            } else if mode == libc::O_RDONLY && flags & (libc::O_CREAT | libc::O_TRUNC) == 0 {
                Decoded::Await(Pending::Open(file(Access::Read)))
            } else if mode == libc::O_WRONLY || emptied {
                Decoded::Await(Pending::Open(file(Access::Write)))
            } else {
                Decoded::Await(Pending::Actions(vec![
                    file(Access::Read),
                    file(Access::Write),
                ]))
            },
        )
    }

    /// Resolving the path gives the result too, which saves a second stop.
    fn lookup(&self, entry: Entry, argument: PathArgument) -> nix::Result<Decoded> {
        let Named::Path(path) = entry.named(argument)? else {
            return Ok(Decoded::Nothing);
        };
        let written = path.to_string_lossy();
        if let Some(text) = written.strip_prefix(NOTE_PREFIX) {
            return Ok(Decoded::Done(Action::Note { text: text.into() }, None));
        }
        if let Some(text) = written.strip_prefix(LABEL_PREFIX) {
            return Ok(Decoded::Label(text.into()));
        }
        if let Some(length) = written.strip_prefix(PAUSE_PREFIX).and_then(idle::length) {
            return Ok(Decoded::Pause(length));
        }
        let resolved = self
            .resolver
            .resolve(entry.task, &path, entry.follows(argument));
        Ok(Decoded::Done(
            Action::File {
                access: Access::Lookup,
                path: resolved.path,
            },
            resolved.errno,
        ))
    }

    fn file(
        &self,
        entry: Entry,
        access: Access,
        argument: PathArgument,
    ) -> nix::Result<Option<Action>> {
        let path = entry.path(argument)?;
        Ok(path.map(|path| Action::File {
            access,
            path: self
                .resolver
                .resolve(entry.task, &path, entry.follows(argument))
                .path,
        }))
    }

    fn exec(&self, entry: Entry, argument: PathArgument, list: u64) -> nix::Result<Option<Action>> {
        Ok(entry.path(argument)?.map(|path| Action::Exec {
            resolved: self.resolver.resolve(entry.task, &path, true).path,
            path: paths::text(&paths::normalise(&path)),
            arguments: memory::arguments(entry.task, list),
        }))
    }

    fn address(&self, entry: Entry, pointer: u64, length: u64) -> nix::Result<Option<Address>> {
        Ok(match memory::socket_address(entry.task, pointer, length)? {
            Some(Address::Unix(name)) if !name.starts_with('@') => {
                let path = entry.absolute(libc::AT_FDCWD, Path::new(&name))?;
                Some(Address::Unix(
                    self.resolver.resolve(entry.task, &path, true).path,
                ))
            }
            other => other,
        })
    }

    fn recipients(&self, entry: Entry, call: Call) -> nix::Result<Vec<Address>> {
        let count = match call {
            Call::SendTo => {
                return Ok(self
                    .address(entry, entry.arguments[4], entry.arguments[5])?
                    .into_iter()
                    .collect());
            }
            Call::SendMessage => 1,
            _ => (entry.arguments[2] as u32 as u64).min(MAX_MESSAGES),
        };
        let mut addresses = Vec::new();
        for index in 0..count {
            let header = entry.arguments[1].wrapping_add(index * size_of::<libc::mmsghdr>() as u64);
            let field =
                |offset: usize| memory::word(entry.task, header.wrapping_add(offset as u64));
            let (name, length) = (
                field(offset_of!(libc::msghdr, msg_name))?,
                field(offset_of!(libc::msghdr, msg_namelen))?,
            );
            addresses.extend(self.address(entry, name, length)?);
        }
        Ok(addresses)
    }

    fn serve(&mut self, address: &Address, datagram: bool) -> Option<NetworkNeed> {
        let &Address::Inet(address) = address else {
            return None;
        };
        let own = self
            .bound
            .values()
            .any(|bound| matches!(bound, Address::Inet(bound) if bound.port() == address.port()));
        (!(own && address.ip().is_loopback()) && self.served.insert((address, datagram)))
            .then_some(NetworkNeed::Serve { address, datagram })
    }

    fn release(&mut self, address: &Address) -> Option<NetworkNeed> {
        let &Address::Inet(address) = address else {
            return None;
        };
        let released = self
            .served
            .extract_if(|(served, _)| served.port() == address.port())
            .count();
        (released > 0).then_some(NetworkNeed::Release {
            port: address.port(),
        })
    }
}
