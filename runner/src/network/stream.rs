//! One accepted connection: ends TLS if there is any, answers HTTP or SMTP, and keeps what was sent.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustls::ServerConnection;
use rustls::server::Acceptor;

use super::http::{self, Parsed};
use super::{Authority, smtp};
use crate::Transmission;

const TLS_HANDSHAKE: [u8; 2] = [0x16, 0x03];
/// A client that waits for a greeting or a reply that we cannot give is told so by the end of the stream.
pub const PATIENCE: Duration = Duration::from_millis(500);

enum Layer {
    Unknown,
    Plain,
    Hello(Box<Acceptor>),
    Tls(Box<ServerConnection>),
}

pub struct Stream {
    socket: TcpStream,
    layer: Layer,
    /// Its body holds what has not been recognised as a request.
    sent: Transmission,
    last_heard: Instant,
    continued: bool,
    mail: Option<smtp::Session>,
}

impl Stream {
    pub fn new(socket: TcpStream, to: SocketAddr) -> Self {
        let sent = Transmission {
            to,
            request: None,
            head: Vec::new(),
            body: Vec::new(),
            recipients: Vec::new(),
        };
        Stream {
            socket,
            layer: Layer::Unknown,
            sent,
            last_heard: Instant::now(),
            continued: false,
            mail: smtp::Session::at(to.port()),
        }
    }

    /// Reads what has arrived, keeping at most `room` bytes. Returns whether the stream is still open.
    pub fn pump(&mut self, authority: &Authority, room: &mut usize) -> bool {
        let mut buffer = [0; 16 << 10];
        loop {
            let received = match self.socket.read(&mut buffer) {
                Ok(0) => return false,
                Ok(length) => &buffer[..length],
                Err(error) if error.kind() == ErrorKind::WouldBlock => return self.reply().is_ok(),
                Err(_) => return false,
            };
            self.last_heard = Instant::now();
            *room = room.saturating_sub(received.len());
            if *room == 0 || self.take_in(received, authority).is_err() {
                return false;
            }
        }
    }

    /// Ends our half of a silent stream that is not in the middle of a request. Its own half is still read.
    pub fn give_up_if_silent(&mut self) {
        let expects_more = matches!(self.layer, Layer::Hello(_) | Layer::Tls(_))
            || self.mail.is_some()
            || self.sent.body.contains(&b'/');
        if self.last_heard.elapsed() > if expects_more { PATIENCE * 6 } else { PATIENCE } {
            let _ = self.socket.shutdown(Shutdown::Write);
        }
    }

    pub fn finish(mut self) -> Transmission {
        match self.mail.take() {
            Some(mut mail) => {
                mail.answer(&self.sent.body, true);
                self.sent.recipients = mail.recipients;
            }
            None => drop(self.recognise_request()),
        }
        self.sent
    }

    fn take_in(&mut self, mut received: &[u8], authority: &Authority) -> io::Result<()> {
        while !received.is_empty() {
            match &mut self.layer {
                Layer::Unknown if received.starts_with(&TLS_HANDSHAKE) => {
                    self.layer = Layer::Hello(Box::default())
                }
                Layer::Unknown => self.layer = Layer::Plain,
                Layer::Plain => self
                    .sent
                    .body
                    .extend_from_slice(std::mem::take(&mut received)),
                Layer::Hello(acceptor) => {
                    // Kept because a name, or anything that only looks like TLS, can carry data too.
                    let before = received;
                    acceptor.read_tls(&mut received)?;
                    self.sent
                        .head
                        .extend_from_slice(&before[..before.len() - received.len()]);
                    let Some(hello) = acceptor
                        .accept()
                        .map_err(|(error, _)| io::Error::other(error))?
                    else {
                        continue;
                    };
                    let host = hello
                        .client_hello()
                        .server_name()
                        .map_or(self.sent.to.ip().to_string(), str::to_owned);
                    let server = authority
                        .server_for(&host)
                        .map_err(|error| io::Error::other(error.to_string()))?;
                    let tls = hello
                        .into_connection(server)
                        .map_err(|(error, _)| io::Error::other(error))?;
                    self.layer = Layer::Tls(Box::new(tls));
                }
                Layer::Tls(tls) => {
                    if tls.read_tls(&mut received)? == 0 {
                        return Ok(());
                    }
                    let available = tls
                        .process_new_packets()
                        .map_err(io::Error::other)?
                        .plaintext_bytes_to_read();
                    tls.reader()
                        .take(available as u64)
                        .read_to_end(&mut self.sent.body)?;
                }
            }
        }
        Ok(())
    }

    /// Returns what to answer, if anything.
    fn recognise_request(&mut self) -> &'static [u8] {
        if self.sent.request.is_some() {
            return b"";
        }
        match http::parse(&self.sent.body) {
            Parsed::Complete(request) => {
                let raw = std::mem::replace(&mut self.sent.body, request.body);
                self.sent
                    .head
                    .extend_from_slice(&raw[..request.head_length]);
                self.sent.body.extend_from_slice(&raw[request.length..]);
                let response = http::response(&request.method);
                self.sent.request = Some((request.method, request.target));
                response
            }
            Parsed::Partial {
                awaits_continue: true,
            } if !std::mem::replace(&mut self.continued, true) => http::CONTINUE,
            _ => b"",
        }
    }

    /// Every answer fits the socket's buffer, so no write has to wait.
    fn reply(&mut self) -> io::Result<()> {
        let Some(mail) = &mut self.mail else {
            let answer = self.recognise_request();
            return self.say(answer, !answer.is_empty() && answer != http::CONTINUE);
        };
        let answer = mail.answer(&self.sent.body, matches!(self.layer, Layer::Tls(_)));
        if mail.begins_tls() {
            self.layer = Layer::Unknown;
        }
        self.say(&answer, false)
    }

    fn say(&mut self, answer: &[u8], is_final: bool) -> io::Result<()> {
        if let Layer::Tls(tls) = &mut self.layer {
            tls.writer().write_all(answer)?;
            if is_final {
                tls.send_close_notify();
            }
            while tls.wants_write() {
                tls.write_tls(&mut self.socket)?;
            }
        } else {
            self.socket.write_all(answer)?;
        }
        if is_final {
            self.socket.shutdown(Shutdown::Write)
        } else {
            Ok(())
        }
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
