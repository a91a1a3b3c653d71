//! Where a source is, the same for each way of spelling it.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::{Origin, OriginKind};
use crate::model::inventory::Registry;
use crate::model::matching::split_endpoint;

/// Git, curl and servers disagree on what these mean in a path.
const AMBIGUOUS: [char; 9] = ['/', '\\', '%', '?', '#', ';', ':', '[', ']'];

#[derive(Clone, Debug, PartialEq)]
pub enum Whereabouts {
    /// As it was written.
    Local(PathBuf),
    Remote(Repository),
    /// By its normalised name.
    Package(Registry, String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    /// `None` for https and ssh, which both prove that they reached the host.
    pub scheme: Option<String>,
    pub host: String,
    /// `None` for the scheme's usual one.
    pub port: Option<u16>,
    /// Decoded, with a slash before each component and no `.git` after the last.
    pub path: String,
}

/// Why an address could lead elsewhere than it seems to.
pub type Ambiguity = &'static str;

impl Whereabouts {
    pub fn of(origin: &Origin) -> Result<Self, Ambiguity> {
        if origin.kind == OriginKind::Package {
            let (registry, name) =
                Registry::in_source(&origin.location).ok_or("it names no package")?;
            return match name.rfind('@') {
                None | Some(0) if !name.is_empty() => {
                    Ok(Whereabouts::Package(registry, registry.normalise(name)))
                }
                _ => Err("it must be a package's name, without a version"),
            };
        }
        match origin.local_path() {
            // Git passes over the host of a file URL.
            Some(path) if origin.location.starts_with("file://") && !path.starts_with('/') => {
                Err("a file URL must start with file:///")
            }
            Some(path) => Ok(Whereabouts::Local(path.into())),
            None => Repository::parse(&origin.location).map(Whereabouts::Remote),
        }
    }

    pub fn of_address(address: &str) -> Result<Self, Ambiguity> {
        let kind = Registry::in_source(address).map_or(OriginKind::Git, |_| OriginKind::Package);
        Whereabouts::of(&Origin::local(kind, address))
    }
}

impl Repository {
    fn parse(address: &str) -> Result<Self, Ambiguity> {
        let url = address.split_once("://");
        let (scheme, (authority, path)) = match url {
            Some((scheme, rest)) => (scheme, rest.split_once('/').unwrap_or((rest, ""))),
            None => ("ssh", address.split_once(':').unwrap_or((address, ""))),
        };
        let (scheme, usual_port) = match scheme.to_ascii_lowercase().as_str() {
            "https" => (None, 443),
            "ssh" | "git+ssh" | "ssh+git" => (None, 22),
            "http" => (Some("http".into()), 80),
            "git" => (Some("git".into()), 9418),
            other => (Some(other.into()), 0),
        };
        let (user, endpoint) = authority.split_once('@').unwrap_or(("", authority));
        // Git decodes all but a web address before it looks for the host.
        let signs = match usual_port {
            80 | 443 => "-._~!$&'()*+,;=:%",
            _ => "-._+",
        };
        if !is_made_of(user, signs) {
            return Err("its credentials could be taken for the host");
        }
        let (host, port) = split_endpoint(endpoint);
        let port = port.map(str::parse::<u16>).transpose();
        let port = port.map_err(|_| "its port is no number")?;

        // A forge has one account for everybody. On another server, this spelling starts in the user's home folder.
        let is_in_home = url.is_none() && !path.starts_with('/') && !matches!(user, "" | "git");
        let home = if is_in_home {
            format!("/~{user}")
        } else {
            String::new()
        };
        Ok(Repository {
            scheme,
            host: plain_host(host)?,
            port: port.filter(|port| *port != usual_port),
            path: home + &plain_path(path, url.is_some())?,
        })
    }
}

fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars()
        .all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
}

fn plain_host(host: &str) -> Result<String, Ambiguity> {
    let bracketed = host.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    if let Some(Ok(address)) = bracketed.map(str::parse::<std::net::Ipv6Addr>) {
        return Ok(format!("[{address}]"));
    }
    let host = host.strip_suffix('.').unwrap_or(host);
    let name = host.strip_prefix("*.").unwrap_or(host);
    match !name.is_empty() && is_made_of(name, "-._") {
        true => Ok(host.to_ascii_lowercase()),
        false => Err("its host is no plain name"),
    }
}

fn plain_path(path: &str, is_encoded: bool) -> Result<String, Ambiguity> {
    let mut plain = String::new();
    for part in path.split('/').filter(|part| !part.is_empty()) {
        let part = match is_encoded {
            true => percent_decode_str(part).decode_utf8_lossy(),
            false => part.into(),
        };
        if part.trim_matches(['.', ' ']).is_empty() {
            return Err("its path has `.` or `..` in it");
        }
        if part.contains(AMBIGUOUS) || part.contains(char::is_control) {
            return Err("its path has a sign that servers read in different ways");
        }
        plain = format!("{plain}/{part}");
    }
    Ok(plain.strip_suffix(".git").unwrap_or(&plain).into())
}

/// Absolute, with each link followed for as far as it exists.
pub fn real_place(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let mut real = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    real
}
