//! Reads a stopped task's arguments out of its memory.

use std::io::IoSliceMut;
use std::net::{IpAddr, SocketAddr};

use nix::Result;
use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use crate::Address;

const PAGE: usize = 4096;
const MAX_ARGUMENTS: usize = 1024;
const MAX_ARGUMENT_BYTES: usize = 256 << 10;

pub fn read(task: Pid, address: u64, buffer: &mut [u8]) -> Result<()> {
    let remote = [RemoteIoVec {
        base: address as usize,
        len: buffer.len(),
    }];
    let copied = process_vm_readv(task, &mut [IoSliceMut::new(buffer)], &remote)?;
    if copied == buffer.len() {
        Ok(())
    } else {
        Err(Errno::EFAULT)
    }
}

pub fn word(task: Pid, address: u64) -> Result<u64> {
    let mut bytes = [0; 8];
    read(task, address, &mut bytes).map(|()| u64::from_ne_bytes(bytes))
}

/// Reads up to the terminator or the limit. No read crosses a page, since the next may not be mapped.
pub fn string(task: Pid, address: u64, limit: usize) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    while text.len() < limit {
        let start = text.len();
        let next = address.wrapping_add(start as u64);
        text.resize(start + (PAGE - next as usize % PAGE).min(start.max(256)), 0);
        read(task, next, &mut text[start..])?;
        if let Some(end) = text[start..].iter().position(|byte| *byte == 0) {
            text.truncate(start + end);
            break;
        }
    }
    Ok(text)
}

/// As much of a null-terminated list of strings as can be read within the bounds.
pub fn arguments(task: Pid, list: u64) -> Vec<String> {
    let mut left = MAX_ARGUMENT_BYTES;
    (0..MAX_ARGUMENTS as u64)
        .map_while(|index| {
            let pointer = word(task, list.wrapping_add(index * 8))
                .ok()
                .filter(|pointer| *pointer != 0 && left > 0)?;
            let text = string(task, pointer, left).ok()?;
            left = left.saturating_sub(text.len());
            Some(String::from_utf8_lossy(&text).into_owned())
        })
        .collect()
}

/// `None` for an address that names no peer, such as a netlink one.
pub fn socket_address(task: Pid, address: u64, length: u64) -> Result<Option<Address>> {
    let mut raw = [0; size_of::<libc::sockaddr_storage>()];
    let length = (length as u32 as usize).min(raw.len());
    if address == 0 || length <= 2 {
        return Ok(None);
    }
    read(task, address, &mut raw[..length])?;
    let inet = |ip: IpAddr| {
        Address::Inet(SocketAddr::new(
            ip.to_canonical(),
            u16::from_be_bytes([raw[2], raw[3]]),
        ))
    };
    Ok(match i32::from(u16::from_ne_bytes([raw[0], raw[1]])) {
        // UDP reads an unspecified family as IPv4; with no port it only dissolves a connection.
        libc::AF_UNSPEC if raw[2..4] == [0, 0] => None,
        libc::AF_INET | libc::AF_UNSPEC => {
            Some(inet(IpAddr::from(std::array::from_fn::<u8, 4, _>(|i| {
                raw[4 + i]
            }))))
        }
        libc::AF_INET6 => Some(inet(IpAddr::from(std::array::from_fn::<u8, 16, _>(|i| {
            raw[8 + i]
        })))),
        libc::AF_UNIX => {
            let (prefix, name) = if raw[2] == 0 {
                ("@", &raw[3..length])
            } else {
                ("", &raw[2..length])
            };
            let name = name.split(|byte| *byte == 0).next().unwrap_or_default();
            Some(Address::Unix(format!(
                "{prefix}{}",
                String::from_utf8_lossy(name)
            )))
        }
        _ => None,
    })
}
