//! Lets a call through or answers it, asking the server for its list first if that is needed.

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::offered::{Standing, refuse_other_spellings};
use super::{Awaited, Call, INVALID_PARAMS, Inquiry, Proxy};
use crate::mcp::{Body, Fault, MAX_PAGES, Section, read_object, result_line};
use crate::model::text::excerpt;

impl Proxy<'_> {
    /// Whether a call goes on. If not, it has been answered, or an inquiry has begun.
    pub(super) fn admit(
        &mut self,
        id: &Value,
        section: Section,
        params: Option<&RawValue>,
    ) -> Result<bool, Fault> {
        let params = read_object(params)?;
        let key = if section == Section::Resources {
            "uri"
        } else {
            "name"
        };
        refuse_other_spellings(&params, key)?;
        refuse_other_spellings(&params, "arguments")?;
        let name = params.get(key).and_then(Value::as_str);
        let name = name.ok_or_else(|| Fault::Malformed(format!("it has no {key}")))?;
        let refusal = match self.offered.standing(section, name) {
            Standing::AsPinned => None,
            Standing::Refused(why) => Some(format!(
                "the {} {} {why}",
                section.noun(),
                excerpt(name, 100)
            )),
            Standing::Unknown(section) => {
                let meta = params.get("_meta").and_then(Value::as_object);
                let mut meta = meta.cloned().unwrap_or_default();
                meta.retain(|key, _| key.starts_with("io.modelcontextprotocol/"));
                self.inquire(
                    Inquiry {
                        section,
                        meta,
                        pages: 0,
                        is_stale: false,
                    },
                    None,
                );
                return Ok(false);
            }
        };
        let is_unpinned = refusal.is_some();
        let arguments = params.get("arguments").unwrap_or(&Value::Null);
        let Some(reason) = (self.judge)(Call {
            section,
            name,
            arguments,
            refusal,
        }) else {
            return Ok(true);
        };
        if is_unpinned || section != Section::Tools {
            self.fail(id, INVALID_PARAMS, &reason);
        } else {
            // As a tool's own failure, it reaches the model, which can then do something else.
            let content = json!([{"type": "text", "text": format!("skillgate: {reason}")}]);
            let result = json!({"content": content, "isError": true, "resultType": "complete"});
            self.output
                .to_client
                .extend(result_line(id, result).bytes());
        }
        Ok(false)
    }

    pub(super) fn take_own_page(&mut self, body: Body) -> Result<(), Fault> {
        let Some(mut inquiry) = self.inquiry.take() else {
            return Ok(());
        };
        let (section, mut cursor) = (inquiry.section, None);
        inquiry.pages += 1;
        if inquiry.pages > MAX_PAGES {
            return Err(Fault::Flood(format!(
                "{MAX_PAGES} pages of {}",
                section.method()
            )));
        }
        if std::mem::take(&mut inquiry.is_stale) {
            self.inquire(inquiry, None);
            return Ok(());
        }
        if let Body::Result(raw) = body {
            let mut page = read_object(Some(raw))?;
            self.offered.sift(section, &mut page)?;
            cursor = page.remove("nextCursor").filter(|it| !it.is_null());
        }
        if cursor.is_some() {
            self.inquire(inquiry, cursor);
            return Ok(());
        }
        self.offered.complete(section);
        std::mem::take(&mut self.held)
            .into_iter()
            .for_each(|line| self.hear_client(line));
        // The calls that waited are refused, and the next one asks again.
        if matches!(body, Body::Error(_)) {
            self.offered.forget(section);
        }
        Ok(())
    }

    fn inquire(&mut self, inquiry: Inquiry, cursor: Option<Value>) {
        let mut params = Map::from_iter(cursor.map(|it| ("cursor".into(), it)));
        if !inquiry.meta.is_empty() {
            params.insert("_meta".into(), inquiry.meta.clone().into());
        }
        let ids = (self.own_requests..).map(|number| json!(format!("skillgate-{number}")));
        let mut free = ids.filter(|id| !self.pending.contains_key(&id.to_string()));
        let (id, method) = (free.next().unwrap_or_default(), inquiry.section.method());
        self.own_requests += 1;
        self.tell_server(json!({"id": id, "method": method, "params": params}));
        self.expect(id, method.into(), Awaited::OwnList);
        self.inquiry = Some(inquiry);
    }
}
