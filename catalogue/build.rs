//! Builds the data files into the binary: as JSON, which loads far faster than TOML, and with a sorted index of names.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    println!("cargo::rerun-if-changed=.");
    if let Err(error) = build() {
        println!("cargo::error={}", error.to_string().replace('\n', " "));
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for path in entries(Path::new("."))? {
        let generated = match stem(&path).as_str() {
            "Cargo" | "src" | "target" => continue,
            _ if path.is_dir() => shelf(&path)?,
            _ if is_data(&path) => page(&path, &read(&path)?),
            _ => continue,
        };
        fs::write(out.join(format!("{}.rs", stem(&path))), generated)?;
    }
    Ok(())
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

fn is_data(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "toml")
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

fn read(path: &Path) -> Result<Value> {
    toml::from_str(&fs::read_to_string(path)?)
        .map_err(|error| format!("{}: {error}", path.display()).into())
}

fn page(path: &Path, data: &Value) -> String {
    format!(
        "Page::new({:?}, {:?})",
        path.display().to_string(),
        data.to_string()
    )
}

/// A file is one page, or else one for each `[[entry]]` in it.
fn pages_in(folder: &Path) -> Result<Vec<(PathBuf, Value)>> {
    let mut pages = Vec::new();
    for path in entries(folder)?.into_iter().filter(|path| is_data(path)) {
        let data = read(&path)?;
        let is_alone = data.as_object().is_some_and(|keys| keys.len() == 1);
        match data["entry"].as_array().filter(|_| is_alone) {
            Some(shared) => pages.extend(shared.iter().map(|data| (path.clone(), data.clone()))),
            None => pages.push((path, data)),
        }
    }
    Ok(pages)
}

/// A page goes by its `names`, or else by the name of its file.
fn shelf(folder: &Path) -> Result<String> {
    let files = pages_in(folder)?;
    let (mut index, mut pages) = (BTreeMap::new(), String::new());
    for (number, (path, data)) in files.iter().enumerate() {
        let mut data = data.clone();
        if data["names"].is_null() {
            data["names"] = vec![stem(path)].into();
        }
        for name in serde_json::from_value::<Vec<String>>(data["names"].clone())? {
            if let Some(earlier) = index.insert(name.clone(), number) {
                return Err(format!(
                    "{} and {} both describe `{name}`",
                    files[earlier].0.display(),
                    path.display()
                )
                .into());
            }
        }
        writeln!(pages, "{},", page(path, &data))?;
    }
    let (count, index) = (files.len(), Vec::from_iter(index));
    Ok(format!(
        "{{ static PAGES: [Page<Entry>; {count}] = [{pages}]; Shelf::new(&{index:?}, &PAGES) }}"
    ))
}
