//! OSV's records on this machine: a zip, one record, or a folder of either.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::record::{Query, Record};
use crate::model::encoding::decode;
use crate::model::extension;
use crate::model::inventory::Registry;
use crate::skill::header::parse_yaml;

const MAX_RECORD_BYTES: u64 = 32 << 20;
/// It also ends a circle of links.
const MAX_DEPTH: usize = 12;

#[derive(Default)]
pub struct Dump {
    by_package: BTreeMap<Registry, BTreeMap<String, Vec<Arc<Record>>>>,
    /// Files that could not be read, each with the cause.
    pub damaged: Vec<String>,
}

#[derive(Default)]
struct Loader {
    by_id: BTreeMap<String, Record>,
    damaged: Vec<String>,
}

impl Dump {
    pub fn load(path: &Path) -> Result<Self> {
        let mut loader = Loader::default();
        loader.take(path, 0)?;
        let Loader { by_id, damaged } = loader;
        ensure!(
            !by_id.is_empty() || !damaged.is_empty(),
            "it holds no record; name a folder or a zip of OSV's JSON files"
        );
        let mut dump = Dump {
            damaged,
            ..Dump::default()
        };
        for record in by_id.into_values().map(Arc::new) {
            for (registry, name) in record.packages() {
                let packages = dump.by_package.entry(registry).or_default();
                packages.entry(name).or_default().push(record.clone());
            }
        }
        Ok(dump)
    }

    pub fn covers(&self, registry: Registry) -> bool {
        self.by_package.contains_key(&registry)
    }

    pub fn affecting(&self, query: &Query) -> Vec<Arc<Record>> {
        let named = self
            .by_package
            .get(&query.registry)
            .and_then(|it| it.get(&query.name));
        named
            .into_iter()
            .flatten()
            .filter(|it| it.affects(query))
            .cloned()
            .collect()
    }
}

fn is_record(name: &str) -> bool {
    let is_aside = |part: &str| part.starts_with('.') && part.len() > 2 || part == "__MACOSX";
    matches!(extension(name).as_str(), "json" | "yaml" | "yml") && !name.split('/').any(is_aside)
}

impl Loader {
    fn take(&mut self, path: &Path, depth: usize) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if fs::metadata(path)?.is_dir() {
            ensure!(depth < MAX_DEPTH, "its folders are nested too deeply");
            let mut entries = fs::read_dir(path)?.collect::<Result<Vec<_>, _>>()?;
            entries.retain(|it| !it.file_name().to_string_lossy().starts_with('.'));
            entries.sort_by_key(fs::DirEntry::file_name);
            for path in entries.iter().map(fs::DirEntry::path) {
                if let Err(error) = self.take(&path, depth + 1) {
                    self.damaged.push(format!("{} ({error:#})", path.display()));
                }
            }
        } else if is_record(&name) && path.is_file() {
            self.add(&name, File::open(path)?)?;
        } else if depth == 0 || extension(&name) == "zip" {
            ensure!(path.is_file(), "it is no file or folder");
            let archive = zip::ZipArchive::new(BufReader::new(File::open(path)?));
            let mut archive = archive.context("it is no whole zip; download it again")?;
            for index in 0..archive.len() {
                let entry = archive.by_index(index)?;
                let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
                if is_record(&name)
                    && let Err(error) = self.add(&name, entry)
                {
                    self.damaged.push(format!("{name} ({error:#})"));
                }
            }
        }
        Ok(())
    }

    /// Of two records with one id, the later one holds.
    fn add(&mut self, name: &str, stream: impl Read) -> Result<()> {
        let mut content = Vec::new();
        stream
            .take(MAX_RECORD_BYTES + 1)
            .read_to_end(&mut content)?;
        ensure!(
            content.len() as u64 <= MAX_RECORD_BYTES,
            "it is too large for a record"
        );
        let text = decode(&content).context("it is not text")?;
        let not_yaml = |error| anyhow!("it is not valid YAML: {error}");
        let record: Record = match extension(name).as_str() {
            "json" => serde_json::from_str(&text)?,
            _ => serde_json::from_value(parse_yaml(&text).map_err(not_yaml)?)?,
        };
        let known = self.by_id.get(&record.id);
        if known.is_none_or(|known| known.modified() < record.modified()) {
            self.by_id.insert(record.id.clone(), record);
        }
        Ok(())
    }
}
