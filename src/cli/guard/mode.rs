//! `skillgate guard mode`.

use anyhow::Result;
use serde_json::json;

use super::project::project;
use crate::cli::arguments::PolicyFlag;
use crate::cli::console_io::answer;
use crate::model::text::printable_path;
use crate::policy::{self, Mode};
use crate::storage;

pub fn show_or_set(wanted: Option<Mode>, flag: &PolicyFlag, json: bool) -> Result<u8> {
    let mut file = flag.locate();
    if let Some(mode) = wanted {
        let file = file.get_or_insert(project()?.join(policy::file::FILE_NAME));
        storage::edit(file, |text| {
            policy::file::with_mode(file, &text.unwrap_or_default(), mode).map(Some)
        })?;
    }
    let mode = policy::file::load(file.as_deref())?.guard.mode;
    let place = file.as_deref().map_or("the default".into(), printable_path);
    let document = json!({"mode": mode, "policy": file});
    answer(json, &document, &format!("{mode} ({place})\n")).map(|()| 0)
}
