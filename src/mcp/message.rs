//! JSON-RPC messages. One that two readers could take differently is refused.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::model::text::excerpt;

pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// Those that decide what a message is.
const MEMBERS: [&str; 5] = ["id", "method", "params", "result", "error"];

/// What the other side did wrong. As text it completes “the server …”.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    TooLong,
    NotJson(String),
    Malformed(String),
    /// It answered a request that cannot be done without by an error.
    Declined {
        method: &'static str,
        error: String,
    },
    /// It sent more than the limit of something, such as `1000 pages of tools/list`.
    Flood(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::TooLong => write!(
                out,
                "sent a line of more than {} MiB",
                MAX_MESSAGE_BYTES >> 20
            ),
            Fault::NotJson(line) => write!(out, "sent a line that is not JSON-RPC: {line}"),
            Fault::Malformed(cause) => write!(out, "sent a malformed message: {cause}"),
            Fault::Declined { method, error } => write!(out, "declined {method}: {error}"),
            Fault::Flood(what) => write!(out, "sent more than {what}"),
        }
    }
}

impl std::error::Error for Fault {}

/// A message whose payload is still text.
#[derive(Debug)]
pub enum Message<'a> {
    Request {
        id: Value,
        method: String,
        params: Option<&'a RawValue>,
    },
    Notification {
        method: String,
        params: Option<&'a RawValue>,
    },
    Response {
        id: Value,
        body: Body<'a>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Body<'a> {
    Result(&'a RawValue),
    Error(&'a RawValue),
}

impl<'a> Message<'a> {
    /// `None` for a blank line.
    pub fn parse(line: &'a [u8]) -> Result<Option<Self>, Fault> {
        let line = line.trim_ascii();
        if line.is_empty() {
            return Ok(None);
        }
        if line.len() > MAX_MESSAGE_BYTES {
            return Err(Fault::TooLong);
        }
        let not_json = || {
            let start = String::from_utf8_lossy(&line[..line.len().min(240)]);
            Fault::NotJson(excerpt(&start, 60))
        };
        let malformed = |cause: &str| Err(Fault::Malformed(cause.into()));
        let Envelope(fields) = serde_json::from_slice(line).map_err(|_| not_json())?;
        let field = |name: &str| Some(fields.iter().find(|(key, _)| key == name)?.1);
        if field("jsonrpc").is_none() {
            return Err(not_json());
        }
        // A reader that ends lines there would find other messages inside this one.
        if line.contains(&b'\r') {
            return malformed("it has a carriage return inside");
        }
        // Some readers ignore case, and they differ on whether the first or the last counts.
        let mut seen = BTreeSet::new();
        if !fields
            .iter()
            .all(|(key, _)| seen.insert(key.to_uppercase()))
        {
            return malformed("it has a key twice");
        }
        let is_misspelled =
            |name: &&str| seen.contains(&name.to_uppercase()) && field(name).is_none();
        if let Some(name) = MEMBERS.iter().copied().find(is_misspelled) {
            return malformed(&format!("it has another spelling of {name}"));
        }
        let id = match field("id").map(|id| serde_json::from_str(id.get())) {
            None => None,
            Some(Ok(id @ (Value::Null | Value::Number(_) | Value::String(_)))) => Some(id),
            Some(_) => return malformed("its id is neither a string nor a number"),
        };
        let method = field("method").map(|method| serde_json::from_str(method.get()));
        let params = field("params").filter(|params| params.get() != "null");
        let error = field("error").filter(|error| error.get() != "null");
        let result = field("result").filter(|result| error.is_none() || result.get() != "null");
        Ok(Some(match (method, id, result, error) {
            (Some(Ok(method)), None, None, None) => Message::Notification { method, params },
            (Some(Ok(method)), Some(id), None, None) => Message::Request { id, method, params },
            (None, Some(id), Some(result), None) => Message::Response {
                id,
                body: Body::Result(result),
            },
            (None, id, None, Some(error)) => Message::Response {
                id: id.unwrap_or_default(),
                body: Body::Error(error),
            },
            _ => return malformed("it is not one of a request, a notification and a response"),
        }))
    }
}

/// A payload that is to be judged, so that no object in it may have a key twice.
pub fn read_object(raw: Option<&RawValue>) -> Result<Map<String, Value>, Fault> {
    let text = raw.map_or("{}", RawValue::get);
    serde_json::from_str::<UniqueKeys>(text)
        .and_then(|_| serde_json::from_str(text))
        .map_err(|error| Fault::Malformed(excerpt(&error.to_string(), 100)))
}

pub fn result_line(id: &Value, result: Value) -> String {
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id, "result": result})
    )
}

pub fn error_line(id: &Value, code: i64, message: &str) -> String {
    let error = json!({"code": code, "message": message});
    format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "error": error}))
}

/// The members of an object, as they were written.
struct Envelope<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Envelope<'de> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_map(Envelope(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Envelope<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_any(UniqueKeys)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    accept! { visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str) }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some((key, UniqueKeys)) = map.next_entry::<String, Self>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format!("it has the key {key:?} twice")));
            }
        }
        Ok(self)
    }
}
