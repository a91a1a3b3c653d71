//! A client as a state machine: it is given the server's lines, and says what to send.

use serde_json::{Map, Value, json};

use super::message::{Body, Fault, Message, error_line, read_object, result_line};
use super::offer::{Offer, Section};
use crate::model::text::excerpt;

const HANDSHAKE_VERSION: &str = "2025-11-25";
const STATELESS_VERSION: &str = "2026-07-28";
const METHOD_NOT_FOUND: i64 = -32601;
pub const MAX_PAGES: usize = 1000;
const MAX_OFFER_BYTES: usize = 8 << 20;
const MAX_ASIDES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    /// Up to 2025-11-25: a connection opens with `initialize`.
    Handshake,
    /// From 2026-07-28: each request names its version.
    Stateless,
}

/// What to do after a line.
#[derive(Debug, Default)]
pub struct Step {
    /// Whole lines for the server, or nothing.
    pub send: String,
    pub progress: Progress,
}

#[derive(Debug, Default, PartialEq)]
pub enum Progress {
    #[default]
    Waiting,
    /// `Client::offer` is complete, and calls may follow.
    Listed,
    Answered(Answer),
}

/// The end of a call.
#[derive(Debug, PartialEq)]
pub enum Answer {
    /// A tool's own failure is a result with `isError`.
    Result(Value),
    Error(Value),
}

#[derive(Clone, Copy)]
enum Asked {
    Opening,
    List(Section),
    Call(&'static str),
}

pub struct Client {
    pub offer: Offer,
    pub generation: Generation,
    last_id: u64,
    asked: Option<Asked>,
    /// The sections still to be listed, the next one last.
    unlisted: Vec<Section>,
    /// Why the handshake failed, once the other generation is being tried.
    declined: Option<Fault>,
    pages: usize,
    offer_bytes: usize,
    /// Lines since the last answer that were no answer.
    asides: usize,
}

impl Client {
    /// With its first line. A server that declines the handshake is asked in the stateless way. That order needs no
    /// timer, and spares old servers a method that some of them crash on.
    pub fn open(generation: Generation) -> (Self, String) {
        let mut client = Client {
            offer: Offer::default(),
            generation,
            last_id: 0,
            asked: None,
            unlisted: Vec::new(),
            declined: None,
            pages: 0,
            offer_bytes: 0,
            asides: 0,
        };
        let line = client.opening();
        (client, line)
    }

    /// The line that calls a tool, gets a prompt or reads a resource. One call is under way at a time.
    pub fn request(&mut self, method: &'static str, params: Value) -> String {
        self.ask(Asked::Call(method), params)
    }

    /// The line that starts on the lists once more.
    pub fn list_again(&mut self) -> String {
        let earlier = std::mem::take(&mut self.offer);
        self.unlisted = (Section::ALL.into_iter().rev())
            .filter(|it| *it == Section::Tools || !earlier.section(*it).is_empty())
            .collect();
        (self.offer.instructions, self.offer_bytes) = (earlier.instructions, 0);
        self.next_section().send
    }

    /// The method whose answer is due.
    pub fn awaited(&self) -> Option<&'static str> {
        self.asked.map(|asked| self.method(asked))
    }

    pub fn hear(&mut self, line: &[u8]) -> Result<Step, Fault> {
        let send = match (Message::parse(line)?, self.asked) {
            // An error has no id if the request could not be read.
            (Some(Message::Response { id, body }), Some(asked))
                if id == self.last_id || id.is_null() =>
            {
                (self.asked, self.asides) = (None, 0);
                return self.take_answer(asked, body, line.len());
            }
            (Some(Message::Request { id, method, .. }), _) if method == "ping" => {
                result_line(&id, json!({}))
            }
            (Some(Message::Request { id, .. }), _) => {
                error_line(&id, METHOD_NOT_FOUND, "Method not found")
            }
            _ => String::new(),
        };
        self.asides += 1;
        if self.asides > MAX_ASIDES {
            return Err(Fault::Flood(format!(
                "{MAX_ASIDES} lines without answering"
            )));
        }
        Ok(waiting(send))
    }

    fn method(&self, asked: Asked) -> &'static str {
        match (asked, self.generation) {
            (Asked::Opening, Generation::Handshake) => "initialize",
            (Asked::Opening, Generation::Stateless) => "server/discover",
            (Asked::List(section), _) => section.method(),
            (Asked::Call(method), _) => method,
        }
    }

    fn opening(&mut self) -> String {
        let params = match self.generation {
            Generation::Handshake => {
                json!({"protocolVersion": HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": about()})
            }
            Generation::Stateless => json!({}),
        };
        self.ask(Asked::Opening, params)
    }

    fn ask(&mut self, asked: Asked, mut params: Value) -> String {
        if self.generation == Generation::Stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": about(),
            });
        }
        (self.asked, self.last_id) = (Some(asked), self.last_id + 1);
        let (id, method) = (self.last_id, self.method(asked));
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        format!("{request}\n")
    }

    fn take_answer(&mut self, asked: Asked, body: Body, size: usize) -> Result<Step, Fault> {
        let (Body::Result(raw) | Body::Error(raw)) = body;
        let loosely = || serde_json::from_str::<Value>(raw.get()).unwrap_or_default();
        let answered = |answer| Step {
            send: String::new(),
            progress: Progress::Answered(answer),
        };
        match (asked, body) {
            (Asked::Call(_), Body::Result(_)) => Ok(answered(Answer::Result(loosely()))),
            (Asked::Call(_), Body::Error(_)) => Ok(answered(Answer::Error(loosely()))),
            (_, Body::Error(_)) => self.take_error(asked, &loosely()),
            (Asked::Opening, _) => self.take_opening(read_object(Some(raw))?),
            (Asked::List(section), _) => self.take_page(section, read_object(Some(raw))?, size),
        }
    }

    fn take_error(&mut self, asked: Asked, error: &Value) -> Result<Step, Fault> {
        let fault = Fault::Declined {
            method: self.method(asked),
            error: excerpt(error["message"].as_str().unwrap_or("no reason given"), 200),
        };
        match (asked, self.generation) {
            (Asked::Opening, Generation::Handshake) => {
                (self.declined, self.generation) = (Some(fault), Generation::Stateless);
                Ok(waiting(self.opening()))
            }
            (Asked::Opening, _) => Err(self.declined.take().unwrap_or(fault)),
            _ if error["code"] == METHOD_NOT_FOUND && self.pages == 0 => Ok(self.next_section()),
            _ => Err(fault),
        }
    }

    fn take_opening(&mut self, result: Map<String, Value>) -> Result<Step, Fault> {
        let Some(capabilities) = result.get("capabilities") else {
            return Err(Fault::Malformed("its opening has no capabilities".into()));
        };
        let instructions = result.get("instructions").and_then(Value::as_str);
        self.offer.instructions = instructions.filter(|it| !it.is_empty()).map(Into::into);
        // Clients ask for tools whether or not the server says that it has any.
        let is_offered = |it: &Section| !capabilities[it.capability()].is_null();
        self.unlisted = (Section::ALL.into_iter().rev())
            .filter(|it| *it == Section::Tools || is_offered(it))
            .collect();
        let mut step = self.next_section();
        if self.generation == Generation::Handshake {
            let done = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
            step.send.insert_str(0, &format!("{done}\n"));
        }
        Ok(step)
    }

    fn take_page(
        &mut self,
        section: Section,
        result: Map<String, Value>,
        size: usize,
    ) -> Result<Step, Fault> {
        let method = section.method();
        let malformed = |cause: &str| Fault::Malformed(format!("its answer to {method} {cause}"));
        (self.pages, self.offer_bytes) = (self.pages + 1, self.offer_bytes + size);
        if self.offer_bytes > MAX_OFFER_BYTES {
            let limit = MAX_OFFER_BYTES >> 20;
            return Err(Fault::Flood(format!("{limit} MiB of lists")));
        }
        let entries = result.get(section.member()).and_then(Value::as_array);
        for entry in entries.ok_or_else(|| malformed("has no list"))? {
            let name = section.name_of(entry);
            let name = name.ok_or_else(|| malformed("has an entry without a name"))?;
            let listed = self.offer.section_mut(section);
            let earlier = listed.insert(name.into(), entry.clone());
            if earlier.is_some_and(|earlier| earlier != *entry) {
                return Err(malformed(&format!("has {} twice", excerpt(name, 60))));
            }
        }
        match result.get("nextCursor").filter(|cursor| !cursor.is_null()) {
            None => Ok(self.next_section()),
            Some(_) if self.pages == MAX_PAGES => {
                Err(Fault::Flood(format!("{MAX_PAGES} pages of {method}")))
            }
            Some(cursor) => Ok(waiting(
                self.ask(Asked::List(section), json!({"cursor": cursor})),
            )),
        }
    }

    fn next_section(&mut self) -> Step {
        self.pages = 0;
        match self.unlisted.pop() {
            Some(section) => waiting(self.ask(Asked::List(section), json!({}))),
            None => Step {
                send: String::new(),
                progress: Progress::Listed,
            },
        }
    }
}

fn waiting(send: String) -> Step {
    Step {
        send,
        progress: Progress::Waiting,
    }
}

fn about() -> Value {
    json!({"name": "skillgate", "version": env!("CARGO_PKG_VERSION")})
}
