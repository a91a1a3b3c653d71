//! Reads the files that users write, with errors that name the file, the line and the key.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

use crate::model::encoding::decode;

const MAX_BYTES: u64 = 256 << 20;

/// The text, decoded as all text is.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = |error| anyhow!("cannot read {}: {error}; check the path", path.display());
    let ensure_small = |bytes: u64| {
        ensure!(
            bytes <= MAX_BYTES,
            "{} is larger than {} MiB; check the path",
            path.display(),
            MAX_BYTES >> 20
        );
        Ok(())
    };
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    ensure_small(size)?;
    // A pipe or a device states no size.
    let mut content = Vec::with_capacity(size as usize + 1);
    let read = file.take(MAX_BYTES + 1).read_to_end(&mut content);
    ensure_small(read.map_err(unreadable)? as u64)?;
    let text = decode(&content)
        .with_context(|| format!("{} is not text; save it as UTF-8", path.display()))?;
    // Most files need no decoding, and then no copy either.
    Ok(match text.as_bytes() == content {
        true => String::from_utf8(content)?,
        false => text.into(),
    })
}

/// For a program that ends a line only at a line feed. To it, all that follows a carriage return in a comment is more
/// of that comment.
pub fn read_lines(path: &Path) -> Result<String> {
    let text = read_text(path)?;
    ensure!(
        !text.trim_end().contains('\r'),
        "{} has a line that ends in a carriage return alone; save it with LF or CRLF",
        path.display()
    );
    Ok(text)
}

/// A JSON file that another program keeps. `None` if it is missing or damaged.
pub fn read_json(path: &Path) -> Option<serde_json::Value> {
    serde_json::from_str(&read_text(path).ok()?).ok()
}

pub fn parse_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    // Tracking the key costs time, so it is done only once there is an error to describe.
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    let describe = |key: String, error: &serde_json::Error| {
        let cause = error.to_string();
        let cause = cause
            .rsplit_once(" at line ")
            .map_or(cause.as_str(), |(cause, _)| cause);
        let context = match error.is_data() {
            true if key == "." => String::new(),
            true => format!("`{key}`: "),
            false => {
                "not valid JSON (it takes double quotes, and no comments or trailing commas): "
                    .into()
            }
        };
        anyhow!(
            "{}:{}:{}: {context}{cause}",
            path.display(),
            error.line(),
            error.column()
        )
    };
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| describe(error.path().to_string(), error.inner()))?;
    reader
        .end()
        .map_err(|error| describe(String::new(), &error))?;
    Ok(value)
}

pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| {
            text.bytes()
                .take(span.start)
                .filter(|byte| *byte == b'\n')
                .count()
                + 1
        });
        anyhow!(
            "{}:{line}: {}; correct that line",
            path.display(),
            error.message().trim_end()
        )
    })
}
