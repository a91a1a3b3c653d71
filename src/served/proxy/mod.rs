//! Stands between a client and a pinned server. It is given their lines, and says what each is to get.

mod calls;
mod offered;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use self::offered::Offered;
use crate::lock::servers::ServerPin;
use crate::mcp::{Body, Fault, Message, Section, error_line, read_object, result_line};
use crate::model::text::excerpt;

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const INVALID_PARAMS: i64 = -32602;
const INTERNAL_ERROR: i64 = -32603;
/// For an opening, and for a list that a call waits for.
const MAX_PATIENCE_TO_START: Duration = Duration::from_secs(60);
/// Of lines that answer nothing, a server may send this many, and this much, in one period.
const FLOOD: (usize, usize, Duration) = (10_000, 256 << 20, Duration::from_secs(10));
const MAX_REMARKS: usize = 50;

/// A use of a tool, a prompt or a resource.
pub struct Call<'a> {
    pub section: Section,
    pub name: &'a str,
    pub arguments: &'a Value,
    /// Why the pin does not let it through.
    pub refusal: Option<String>,
}

/// Says why a call must not go on, if so.
pub type Judge<'a> = &'a mut (dyn FnMut(Call) -> Option<String> + Send);

/// Our own way through a list, for a call that came without one.
struct Inquiry {
    section: Section,
    /// The call's, which a stateless server needs.
    meta: Map<String, Value>,
    pages: usize,
    /// The list changed meanwhile.
    is_stale: bool,
}

#[derive(Default)]
pub struct Output {
    pub to_client: Vec<u8>,
    pub to_server: Vec<u8>,
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Opening,
    List(Section),
    /// A list that we asked for ourselves.
    OwnList,
    /// It is answered only when it ends.
    Subscription,
    Other,
}

struct Pending {
    id: Value,
    method: String,
    awaited: Awaited,
    since: Instant,
}

pub struct Proxy<'a> {
    pub(super) output: Output,
    offered: Offered<'a>,
    judge: Judge<'a>,
    patience: Duration,
    /// What the server has to answer, by the text of its id.
    pending: BTreeMap<String, Pending>,
    inquiry: Option<Inquiry>,
    /// The client's lines that wait for the inquiry, in order.
    held: VecDeque<Vec<u8>>,
    own_requests: u64,
    /// Lines and bytes that answered nothing, and since when.
    asides: (usize, usize, Instant),
    remarked: BTreeSet<String>,
}

impl<'a> Proxy<'a> {
    /// `patience` is how long the server has for each request.
    pub fn new(pin: &'a ServerPin, judge: Judge<'a>, patience: Duration) -> Self {
        Proxy {
            output: Output::default(),
            offered: Offered::new(pin),
            judge,
            patience,
            pending: BTreeMap::new(),
            inquiry: None,
            held: VecDeque::new(),
            own_requests: 0,
            asides: (0, 0, Instant::now()),
            remarked: BTreeSet::new(),
        }
    }

    pub fn hear_client(&mut self, line: Vec<u8>) {
        let (id, method, params) = match Message::parse(&line) {
            Ok(None) => return,
            Err(fault) => {
                return self.fail(&Value::Null, PARSE_ERROR, &format!("the client {fault}"));
            }
            // The server may be waiting for this before it answers us.
            Ok(Some(Message::Response { .. })) => return self.output.to_server.extend(line),
            _ if self.inquiry.is_some() => return self.held.push_back(line),
            Ok(Some(Message::Request { id, method, params })) => (id, method, params),
            Ok(Some(Message::Notification { method, params })) => {
                if method == "notifications/cancelled" {
                    let params = read_object(params).unwrap_or_default();
                    params
                        .get("requestId")
                        .map(|id| self.pending.remove(&id.to_string()));
                }
                // A server might carry out a call that has no id.
                if section_used_by(&method).is_none() {
                    self.output.to_server.extend(line);
                }
                return;
            }
        };
        if self.pending.contains_key(&id.to_string()) {
            return self.fail(&id, INVALID_REQUEST, "a request with this id is under way");
        }
        if let Some(section) = section_used_by(&method) {
            match self.admit(&id, section, params) {
                Ok(true) => {}
                Ok(false) if self.inquiry.is_some() => return self.held.push_back(line),
                Ok(false) => return,
                Err(fault) => {
                    return self.fail(&id, INVALID_PARAMS, &format!("the client {fault}"));
                }
            }
        }
        let awaited = match method.as_str() {
            "initialize" | "server/discover" => Awaited::Opening,
            "subscriptions/listen" => Awaited::Subscription,
            other => Section::listed_by(other).map_or(Awaited::Other, Awaited::List),
        };
        self.expect(id, method, awaited);
        self.output.to_server.extend(line);
    }

    pub fn hear_server(&mut self, line: &[u8]) -> Result<(), Fault> {
        let is_passed = match Message::parse(line)? {
            None => false,
            Some(Message::Response { id, body }) => match self.pending.remove(&id.to_string()) {
                Some(pending) => return self.take_answer(&pending, body, line),
                // A client that takes "2" for 2 would find in it a list that nobody has sifted.
                None => id.is_null() && matches!(body, Body::Error(_)),
            },
            Some(Message::Notification { method, .. } | Message::Request { method, .. }) => {
                let changed = method.strip_prefix("notifications/");
                let changed = changed.and_then(|it| it.strip_suffix("/list_changed"));
                for section in Section::ALL
                    .into_iter()
                    .filter(|it| changed == Some(it.capability()))
                {
                    self.offered.forget(section);
                    let outdated = self.inquiry.iter_mut().filter(|it| it.section == section);
                    outdated.for_each(|it| it.is_stale = true);
                }
                true
            }
        };
        self.count_aside(line.len())?;
        if is_passed {
            self.output.to_client.extend(line);
        }
        Ok(())
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.held.iter().map(Vec::len).sum()
    }

    /// When the next answer is due.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let each = self.pending.values();
        each.filter_map(|it| Some(it.since + self.patience_for(it)?))
            .min()
    }

    /// Gives up on each request that is overdue. That is an error if nothing can go on without the answer.
    pub(super) fn expire(&mut self, now: Instant) -> Result<()> {
        let overdue = self.pending.values().filter_map(|it| {
            let patience = self
                .patience_for(it)
                .filter(|limit| it.since + *limit <= now)?;
            let cause = format!(
                "the server did not answer {} within {} s",
                it.method,
                patience.as_secs()
            );
            let is_vital = it.method == "initialize" || it.awaited == Awaited::OwnList;
            Some((it.id.clone(), is_vital, cause))
        });
        for (id, is_vital, cause) in Vec::from_iter(overdue) {
            ensure!(!is_vital, cause);
            self.pending.remove(&id.to_string());
            self.fail(&id, INTERNAL_ERROR, &cause);
            self.remark(cause);
            self.tell_server(
                json!({"method": "notifications/cancelled", "params": {"requestId": id}}),
            );
        }
        Ok(())
    }

    /// Answers every request that the server no longer will.
    pub(super) fn abandon(&mut self, cause: &str) {
        let pending = std::mem::take(&mut self.pending).into_values();
        let asked = pending.filter(|it| it.awaited != Awaited::OwnList);
        let mut ids = Vec::from_iter(asked.map(|it| it.id));
        for line in std::mem::take(&mut self.held) {
            if let Ok(Some(Message::Request { id, .. })) = Message::parse(&line) {
                ids.push(id);
            }
        }
        ids.iter()
            .for_each(|id| self.fail(id, INTERNAL_ERROR, cause));
    }

    fn patience_for(&self, pending: &Pending) -> Option<Duration> {
        match pending.awaited {
            Awaited::Subscription => None,
            Awaited::Opening | Awaited::OwnList => Some(self.patience.min(MAX_PATIENCE_TO_START)),
            Awaited::List(_) | Awaited::Other => Some(self.patience),
        }
    }

    fn take_answer(&mut self, pending: &Pending, body: Body, line: &[u8]) -> Result<(), Fault> {
        let (mut result, hidden);
        match (pending.awaited, body) {
            (Awaited::OwnList, _) => return self.take_own_page(body),
            (Awaited::Opening, Body::Result(raw)) => {
                result = read_object(Some(raw))?;
                hidden = self.offered.sift_opening(&mut result)?;
            }
            (Awaited::List(section), Body::Result(raw)) => {
                result = read_object(Some(raw))?;
                hidden = self.offered.sift(section, &mut result)?;
            }
            _ => (result, hidden) = (Map::new(), Vec::new()),
        }
        match hidden.is_empty() {
            true => self.output.to_client.extend(line),
            false => self
                .output
                .to_client
                .extend(result_line(&pending.id, result.into()).bytes()),
        }
        for what in hidden {
            self.remark(format!(
                "hid the {}, which the pin does not have in this form",
                excerpt(&what, 100)
            ));
        }
        Ok(())
    }

    fn expect(&mut self, id: Value, method: String, awaited: Awaited) {
        let (key, since) = (id.to_string(), Instant::now());
        self.pending.insert(
            key,
            Pending {
                id,
                method,
                awaited,
                since,
            },
        );
    }

    fn count_aside(&mut self, size: usize) -> Result<(), Fault> {
        let (max_lines, max_bytes, period) = FLOOD;
        let (lines, bytes, since) = self.asides;
        self.asides = match since.elapsed() > period {
            true => (1, size, Instant::now()),
            false => (lines + 1, bytes + size, since),
        };
        if self.asides.0 <= max_lines && self.asides.1 <= max_bytes {
            return Ok(());
        }
        let (size, seconds) = (max_bytes >> 20, period.as_secs());
        Err(Fault::Flood(format!(
            "{max_lines} lines or {size} MiB in {seconds} s that answer nothing"
        )))
    }

    fn tell_server(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.output.to_server.extend(format!("{message}\n").bytes());
    }

    fn fail(&mut self, id: &Value, code: i64, cause: &str) {
        let line = error_line(id, code, &format!("skillgate: {cause}"));
        self.output.to_client.extend(line.bytes());
    }

    /// Says each thing once.
    fn remark(&mut self, text: String) {
        if self.remarked.len() < MAX_REMARKS && self.remarked.insert(text.clone()) {
            self.output.remarks.push(text);
        }
    }
}

/// The list that has what a request of this method uses.
fn section_used_by(method: &str) -> Option<Section> {
    match method {
        "tools/call" => Some(Section::Tools),
        "prompts/get" => Some(Section::Prompts),
        "resources/read" | "resources/subscribe" => Some(Section::Resources),
        _ => None,
    }
}
