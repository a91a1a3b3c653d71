//! Reads the skill's own data files, which are as much a part of its code as a constant is.

use skillgate_catalogue::libraries::Format;

use super::formats;
use super::state::Evaluator;
use super::value::Value;
use crate::model::{Kind, UNKNOWN, ValueSource, folder_of, place};
use crate::surface::holes::{self, has_hole, starred};

const MAX_DATA_BYTES: usize = 32 << 10;

impl Evaluator<'_, '_> {
    /// The text of the files at `paths`. What is not the skill's own is the unknown result of `operation`.
    pub fn content(&mut self, paths: &Value, operation: &str) -> Value {
        let mut texts = Vec::new();
        for path in paths.texts() {
            let target = place::target(&starred(&self.out.absolute(&path)));
            let source = ValueSource::File(match has_hole(&path) {
                true => UNKNOWN.into(),
                false => target.clone(),
            });
            texts.push(match self.own_text(&target) {
                Some(text) => text,
                None if place::is_secret(&target) => self
                    .secret(&format!("the text of {target}"), &target)
                    .coming_from(source),
                None => Value::unknown(operation).coming_from(source),
            });
        }
        Value::one_of(texts)
    }

    fn own_text(&mut self, target: &str) -> Option<Value> {
        let file = target.strip_prefix("skill:")?;
        let text = self.out.skill.text(file)?;
        if text.len() > MAX_DATA_BYTES {
            self.out
                .excuse(&format!("the data in {file}"), "it is too large to follow");
            return None;
        }
        self.data_files.insert(file.into());
        self.data_texts.insert(text.as_ref().into());
        Some(Value::text(text))
    }

    /// The values that each text holds.
    pub fn parsed(&mut self, format: Format, texts: &Value, operation: &str) -> Value {
        texts.map(|text| {
            let values = text.literal().and_then(|text| formats::parse(format, text));
            match text {
                _ if let Some(values) = values => values,
                Value::Text(text) if text.contains(holes::DOWNLOAD) => Value::hole(holes::DOWNLOAD),
                Value::Text(own) if self.data_texts.contains(own) => {
                    self.unknown_from(operation, [text])
                }
                _ => {
                    let print = text.fingerprint();
                    Value::unknown(&format!("{operation}({print})"))
                        .coming_from(holes::source_of(&print).unwrap_or_default())
                }
            }
        })
    }

    /// A bare name is also looked for beside the script, and in the folders above it.
    pub fn load_dotenv(&mut self, paths: &Value) -> Value {
        self.paths(Kind::FsRead, paths);
        let mut candidates = paths.texts();
        if let Some(name) = paths
            .literal()
            .filter(|name| !name.contains('/') && !has_hole(name))
        {
            let mut folder = &*self.out.site.file;
            while !folder.is_empty() {
                folder = folder_of(folder);
                candidates.push(place::join(&format!("{}/{folder}", place::SKILL), name));
            }
        }
        let texts = self.content(&Value::from_texts(candidates), "dotenv");
        let settings = self.parsed(Format::Dotenv, &texts, "dotenv");
        self.export_all(&settings);
        settings
    }

    pub fn claim_data_files(&mut self) {
        for file in std::mem::take(&mut self.data_files) {
            if self.lost_track {
                self.out.excuse(
                    &format!("following {file}"),
                    "a value may have been lost on its way",
                );
            } else {
                self.out.follow(&file);
            }
        }
    }
}
