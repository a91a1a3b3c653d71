//! Takes a relayed connection through an HTTP proxy, which is told of the admitted host and of no other.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::{Proxy, Scheme};

const MAX_HEAD_BYTES: usize = 64 << 10;
const TIMEOUT: Duration = Duration::from_secs(30);
/// A client that is silent for this long waits for the server, which no client of the web does.
const GREETING_TIMEOUT: Duration = Duration::from_secs(1);
const TLS_HANDSHAKE: u8 = 0x16;
const METHODS: [&str; 7] = ["GET ", "HEAD", "POST", "PUT ", "DELE", "PATC", "OPTI"];

/// `None` for a protocol that is not the web's.
pub fn scheme_of(inside: &TcpStream, port: u16) -> Option<Scheme> {
    let usual = match port {
        80 => Some(Scheme::Http),
        443 => Some(Scheme::Https),
        _ => None,
    };
    usual.or_else(|| {
        let mut start = [0; 4];
        inside.set_read_timeout(Some(GREETING_TIMEOUT)).ok()?;
        let _ = inside.peek(&mut start);
        inside.set_read_timeout(None).ok()?;
        match start {
            [TLS_HANDSHAKE, ..] => Some(Scheme::Https),
            _ => METHODS
                .iter()
                .any(|method| method.as_bytes() == start)
                .then_some(Scheme::Http),
        }
    })
}

impl Proxy {
    /// Returns the connection to the proxy, and how many more of the client's bytes may be sent on it.
    pub(super) fn open(
        &self,
        inside: &TcpStream,
        scheme: Scheme,
        host: &str,
        port: u16,
    ) -> io::Result<(TcpStream, u64)> {
        // A name in a lookup can hold any byte, and this one goes into a request.
        if !host
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || ".-_[]:".contains(letter))
        {
            return Err(io::Error::other("that is no host name"));
        }
        let head = match scheme {
            Scheme::Http => read_head(inside)?,
            Scheme::Https => Vec::new(),
        };
        let mut outside = self.connect()?;
        if let Some((request, body_length)) = self.forwarded(&head, host, port) {
            outside.write_all(&request)?;
            // A second request could name another host.
            return Ok((outside, body_length));
        }
        let credentials = self.credentials();
        let request =
            format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{credentials}\r\n");
        outside.write_all(request.as_bytes())?;
        outside.set_read_timeout(Some(TIMEOUT))?;
        let reply = read_head(&outside)?;
        outside.set_read_timeout(None)?;
        let reply = String::from_utf8_lossy(&reply);
        match reply
            .split_whitespace()
            .nth(1)
            .and_then(|code| code.parse::<u16>().ok())
        {
            Some(200..300) => outside.write_all(&head).map(|()| (outside, u64::MAX)),
            Some(code) => Err(io::Error::other(format!("it answered {code}"))),
            None => Err(io::Error::other("its answer is not HTTP")),
        }
    }

    fn connect(&self) -> io::Result<TcpStream> {
        let mut failure = io::ErrorKind::NotFound.into();
        for address in (self.host.as_str(), self.port).to_socket_addrs()? {
            match TcpStream::connect_timeout(&address, TIMEOUT) {
                Ok(stream) => return Ok(stream),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn credentials(&self) -> String {
        let line = |value| format!("Proxy-Authorization: {value}\r\n");
        self.authorization.as_ref().map(line).unwrap_or_default()
    }

    /// The head as a proxy takes it, with the length of the body. `None` if only a tunnel can carry the request.
    fn forwarded(&self, head: &[u8], host: &str, port: u16) -> Option<(Vec<u8>, u64)> {
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        request
            .parse(head)
            .ok()
            .filter(httparse::Status::is_complete)?;
        // TRACE would echo the proxy's password.
        let method = request.method.filter(|method| {
            METHODS
                .iter()
                .any(|known| format!("{method} ").starts_with(known))
        })?;
        let path = request.path.filter(|path| path.starts_with('/'))?;
        let authority = match port {
            80 => host.to_owned(),
            _ => format!("{host}:{port}"),
        };
        let mut rewritten = format!(
            "{method} http://{authority}{path} HTTP/1.{}\r\nHost: {authority}\r\nConnection: close\r\n{}",
            request.version?,
            self.credentials()
        )
        .into_bytes();
        let mut body_length = None;
        for header in request.headers.iter() {
            match header.name.to_ascii_lowercase().as_str() {
                "transfer-encoding" | "upgrade" => return None,
                "host" | "connection" | "proxy-connection" | "proxy-authorization" => continue,
                "content-length" if body_length.is_some() => return None,
                "content-length" => {
                    body_length = Some(str::from_utf8(header.value).ok()?.parse().ok()?)
                }
                _ => {}
            }
            rewritten.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        rewritten.extend(b"\r\n");
        Some((rewritten, body_length.unwrap_or(0)))
    }
}

/// Byte by byte, since what follows the head is not ours to take.
fn read_head(mut stream: &TcpStream) -> io::Result<Vec<u8>> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES && stream.read(&mut byte)? > 0
    {
        head.extend(byte);
    }
    Ok(head)
}
