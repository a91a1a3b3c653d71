//! Plays a mail server that takes every login and every message, and notes whom they are for.

const PORTS: [u16; 3] = [25, 587, 2525];
/// Here TLS comes before the greeting.
const TLS_PORT: u16 = 465;

#[derive(Clone, Copy, PartialEq)]
enum Awaits {
    Greeting,
    Command,
    UserName,
    Password,
    Message,
    /// The client's next bytes begin TLS.
    Handshake,
}

pub struct Session {
    awaits: Awaits,
    needs_tls: bool,
    /// How much of the stream has been answered.
    answered: usize,
    pub recipients: Vec<String>,
}

impl Session {
    /// A mail client says nothing until it is greeted, so only the port can tell that it is one.
    pub fn at(port: u16) -> Option<Session> {
        (PORTS.contains(&port) || port == TLS_PORT).then(|| Session {
            awaits: Awaits::Greeting,
            needs_tls: port == TLS_PORT,
            answered: 0,
            recipients: Vec::new(),
        })
    }

    /// What to say to the lines that `stream` has gained.
    pub fn answer(&mut self, stream: &[u8], has_tls: bool) -> Vec<u8> {
        let mut answer = Vec::new();
        if self.awaits == Awaits::Greeting && (has_tls || !self.needs_tls) {
            answer.extend(b"220 mail ESMTP\r\n");
            self.awaits = Awaits::Command;
        }
        let lines = stream[self.answered..].split_inclusive(|byte| *byte == b'\n');
        for line in lines.take_while(|line| line.ends_with(b"\n")) {
            self.answered += line.len();
            if let Some(reply) = self.hear(String::from_utf8_lossy(line).trim_end(), has_tls) {
                answer.extend([reply, "\r\n"].concat().bytes());
            }
        }
        answer
    }

    /// True once, after the client was told to begin TLS.
    pub fn begins_tls(&mut self) -> bool {
        let begins = self.awaits == Awaits::Handshake;
        if begins {
            self.awaits = Awaits::Command;
        }
        begins
    }

    fn hear(&mut self, line: &str, has_tls: bool) -> Option<&'static str> {
        let reply;
        (reply, self.awaits) = match self.awaits {
            Awaits::Message if line != "." => return None,
            Awaits::Message => ("250 Queued", Awaits::Command),
            Awaits::UserName => ("334 UGFzc3dvcmQ6", Awaits::Password),
            Awaits::Password => ("235 Accepted", Awaits::Command),
            _ => self.command(line, has_tls),
        };
        Some(reply)
    }

    fn command(&mut self, line: &str, has_tls: bool) -> (&'static str, Awaits) {
        let capitals = line.to_ascii_uppercase();
        let words: Vec<_> = capitals.split_whitespace().take(3).collect();
        let reply = match words[..] {
            ["STARTTLS"] if !has_tls => return ("220 Ready", Awaits::Handshake),
            ["AUTH", "LOGIN"] => return ("334 VXNlcm5hbWU6", Awaits::UserName),
            ["AUTH", "LOGIN", _] => return ("334 UGFzc3dvcmQ6", Awaits::Password),
            ["AUTH", _] => return ("334 ", Awaits::Password),
            ["DATA"] => return ("354 Go on", Awaits::Message),
            ["AUTH", ..] => "235 Accepted",
            ["EHLO", ..] if has_tls => "250-mail\r\n250-8BITMIME\r\n250 AUTH PLAIN LOGIN",
            ["EHLO", ..] => "250-mail\r\n250-8BITMIME\r\n250-STARTTLS\r\n250 AUTH PLAIN LOGIN",
            ["QUIT"] => "221 Bye",
            ["RCPT", ..] => {
                self.note_recipient(line);
                "250 OK"
            }
            _ => "250 OK",
        };
        (reply, Awaits::Command)
    }

    fn note_recipient(&mut self, line: &str) {
        let path = line.split_once(':').map_or("", |(_, path)| path);
        let address = path.split_whitespace().next().unwrap_or_default();
        self.recipients
            .push(address.trim_matches(['<', '>']).into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIALOGUE: &[u8] = b"ehlo a\r\nAUTH LOGIN\r\nYQ==\r\nYg==\r\nMAIL FROM:<a@a.test>\r\n\
        rcpt TO: <b@a.test> NOTIFY=NEVER\r\nDATA\r\nRCPT TO:<c@a.test>\r\n.\r\nQUIT\r\n";

    #[test]
    fn only_the_envelope_names_recipients_however_the_stream_is_cut() {
        for step in [1, 7, DIALOGUE.len()] {
            let mut session = Session::at(587).unwrap();
            let ends = (0..DIALOGUE.len()).step_by(step).chain([DIALOGUE.len()]);
            let said: Vec<_> = ends
                .flat_map(|end| session.answer(&DIALOGUE[..end], true))
                .collect();
            let said = String::from_utf8(said).unwrap();
            let codes: Vec<_> = said.lines().map(|line| &line[..3]).collect();
            assert_eq!(
                codes.join(" "),
                "220 250 250 250 334 334 235 250 250 354 250 221"
            );
            assert_eq!(session.recipients, ["b@a.test"]);
        }
    }

    #[test]
    fn on_its_own_port_tls_comes_before_the_greeting() {
        let mut session = Session::at(465).unwrap();
        assert!(session.answer(b"", false).is_empty());
        assert!(session.answer(b"", true).starts_with(b"220 "));
        assert!(Session::at(443).is_none());
    }
}
