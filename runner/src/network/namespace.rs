//! Prepares the sandbox's network namespace from the inside.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::sys::socket::{
    AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket,
};

/// Sockets belong to the namespace that they were made in, so the sink's are all made in advance.
pub const SPARE_STREAMS: usize = 24;
const SPARE_DATAGRAM_SOCKETS: usize = 8;
const LOOPBACK_INDEX: u32 = 1;

/// Brings loopback up, makes every IPv4 address local to it, and returns unbound sockets: TCP, then UDP.
pub fn prepare() -> io::Result<Vec<OwnedFd>> {
    let netlink = socket(
        AddressFamily::Netlink,
        SockType::Raw,
        SockFlag::SOCK_CLOEXEC,
        SockProtocol::NetlinkRoute,
    )?;
    // struct ifinfomsg: family and type, index, flags, and which flags to change.
    let up = libc::IFF_UP as u32;
    request(
        &netlink,
        libc::RTM_NEWLINK,
        0,
        &[0, LOOPBACK_INDEX, up, up].map(u32::to_ne_bytes).concat(),
    )?;
    // struct rtmsg and one attribute, for `ip route add local 0.0.0.0/0 dev lo`.
    let route = [
        [libc::AF_INET as u8, 0, 0, 0],
        [
            libc::RT_TABLE_LOCAL,
            libc::RTPROT_BOOT,
            libc::RT_SCOPE_HOST,
            libc::RTN_LOCAL,
        ],
        [0; 4],
    ];
    let device = [
        &8u16.to_ne_bytes()[..],
        &libc::RTA_OIF.to_ne_bytes(),
        &LOOPBACK_INDEX.to_ne_bytes(),
    ]
    .concat();
    request(
        &netlink,
        libc::RTM_NEWROUTE,
        libc::NLM_F_CREATE,
        &[route.concat(), device].concat(),
    )?;

    let kinds = [SockType::Stream; SPARE_STREAMS]
        .into_iter()
        .chain([SockType::Datagram; SPARE_DATAGRAM_SOCKETS]);
    kinds
        .map(|kind| {
            Ok(socket(
                AddressFamily::Inet,
                kind,
                SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK,
                None,
            )?)
        })
        .collect()
}

fn request(netlink: &OwnedFd, kind: u16, flags: i32, body: &[u8]) -> io::Result<()> {
    const HEADER: usize = size_of::<libc::nlmsghdr>();
    let flags = (flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
    let length = (HEADER + body.len()) as u32;
    let message = [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        body,
    ]
    .concat();
    send(netlink.as_raw_fd(), &message, MsgFlags::empty())?;
    let mut reply = [0; 256];
    recv(netlink.as_raw_fd(), &mut reply, MsgFlags::empty())?;
    match i32::from_ne_bytes(std::array::from_fn(|index| reply[HEADER + index])) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
