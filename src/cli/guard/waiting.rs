//! `skillgate guard pending` and `skillgate guard approve`.

use anyhow::Result;
use serde_json::json;

use crate::cli::console_io::answer;
use crate::guard::approvals::{self, APPROVED_FOR_SECONDS, Waiting};
use crate::model::text::{count, printable};

fn describe(call: &Waiting) -> String {
    let Waiting { id, entry, .. } = call;
    let state = if call.approved { "approved" } else { "waiting" };
    let mut lines = vec![
        format!("{id}  {state}  {:.19}  {}", entry.time, entry.tool),
        format!("  in {}", call.folder),
    ];
    lines.extend(call.arguments.iter().map(|it| format!("  with {it}")));
    lines.extend(entry.reasons.iter().map(|it| format!("  held: {it}")));
    lines.iter().map(|line| printable(line) + "\n").collect()
}

pub fn pending(json: bool) -> Result<u8> {
    let calls = approvals::list()?;
    let mut text: String = calls.iter().map(|call| describe(call) + "\n").collect();
    let (approved, pending): (Vec<_>, Vec<_>) = calls.iter().partition(|call| call.approved);
    text += &match pending.len() {
        0 => "No call is waiting.\n".into(),
        number => format!(
            "{} waiting. `skillgate guard approve ID` lets one through once.\n",
            count(number, "call")
        ),
    };
    let document = json!({"pending": pending, "approved": approved});
    answer(json, &document, &text).map(|()| 0)
}

pub fn approve(id: &str, json: bool) -> Result<u8> {
    let call = approvals::approve(id)?;
    let text = format!(
        "{}\nHave the agent repeat this call unchanged, within {} minutes. It goes through once.\n",
        describe(&call),
        APPROVED_FOR_SECONDS / 60
    );
    answer(json, &json!({"approved": [call]}), &text).map(|()| 0)
}
