//! Reads the code cells of a Jupyter notebook as one Python script.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::collector::{Collector, LineMap};
use super::document::Lines;
use crate::model::account::{Cause, LineKind};
use crate::skill::language::Language;

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: Vec<Cell<'a>>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    /// A string, or a list of them. Raw, so that its place in the file is known.
    #[serde(borrow)]
    source: &'a RawValue,
}

/// Code, with the file's line for each of its own.
#[derive(Default)]
struct Script {
    text: String,
    lines: Vec<u32>,
}

impl Script {
    fn push(&mut self, line: u32, text: &str) {
        self.text.extend([text, "\n"]);
        self.lines.push(line);
    }

    fn read(self, out: &mut Collector, language: &Language) {
        if let Ok(parsed) = out.cache.script(language, &self.text) {
            let source: Vec<_> = self.text.lines().collect();
            for index in parsed
                .outline
                .gaps
                .iter()
                .cloned()
                .flatten()
                .map(|line| line as usize - 1)
            {
                if let Some((line, text)) = self.lines.get(index).zip(source.get(index)) {
                    out.site.line = *line;
                    out.gap(Cause::Syntax, text);
                }
            }
        }
        out.embedded_at(language, &self.text, LineMap::Table(self.lines.into()));
    }
}

pub fn read(out: &mut Collector, text: &str) -> Result<(), Cause> {
    let invalid = |error: serde_json::Error| Cause::Invalid(error.to_string());
    let notebook: Notebook = serde_json::from_str(text).map_err(invalid)?;
    let kernel = notebook.metadata["kernelspec"]["language"].as_str();
    if let Some(other) = kernel.filter(|name| !name.starts_with("python")) {
        return Err(Cause::Language(format!("notebooks in {other}")));
    }
    // Outputs and metadata only record an earlier run.
    out.claim_file(LineKind::Inert);
    let file_lines = Lines::of(text);
    let (mut python, mut shell) = (Script::default(), Script::default());
    for cell in &notebook.cells {
        let lines = lines_of(cell.source, text, &file_lines).map_err(invalid)?;
        let is_code = match &*cell.cell_type {
            "code" => true,
            "markdown" | "raw" => false,
            other => return Err(Cause::Invalid(format!("{other:?} is no type of cell"))),
        };
        for (line, _) in &lines {
            let kind = if is_code {
                LineKind::Read
            } else {
                LineKind::Prose
            };
            out.claim_lines(*line..=*line, kind);
        }
        if is_code {
            sort_cell(out, &lines, &mut python, &mut shell);
        }
    }
    python.read(out, &Language::Python);
    shell.read(out, &Language::Shell);
    Ok(())
}

/// Each line of a cell, with the line of the file on which it starts.
fn lines_of(
    source: &RawValue,
    file: &str,
    file_lines: &Lines,
) -> serde_json::Result<Vec<(u32, String)>> {
    let pieces =
        serde_json::from_str::<Vec<&RawValue>>(source.get()).unwrap_or_else(|_| vec![source]);
    let mut lines: Vec<(u32, String)> = Vec::new();
    for piece in pieces {
        let offset = piece.get().as_ptr().addr() - file.as_ptr().addr();
        let line = file_lines.at(offset);
        for part in serde_json::from_str::<String>(piece.get())?.split_inclusive('\n') {
            match lines.last_mut().filter(|(_, last)| !last.ends_with('\n')) {
                Some((_, last)) => last.push_str(part),
                None => lines.push((line, part.into())),
            }
        }
    }
    Ok(lines)
}

/// IPython hands `!` lines and some of its `%` commands to a shell.
fn sort_cell(
    out: &mut Collector,
    lines: &[(u32, String)],
    python: &mut Script,
    shell: &mut Script,
) {
    let (mut is_shell_cell, mut is_continued) = (false, false);
    for (line, text) in lines {
        let text = text.trim_end_matches('\n');
        if is_shell_cell || is_continued {
            shell.push(*line, text);
            is_continued = text.ends_with('\\');
            continue;
        }
        let statement = text.trim_start();
        let indentation = &text[..text.len() - statement.len()];
        let (name, rest) = statement.split_once(' ').unwrap_or((statement, ""));
        let command = match name {
            "%%bash" | "%%sh" => {
                is_shell_cell = true;
                continue;
            }
            "%time" | "%timeit" => {
                python.push(*line, &format!("{indentation}{rest}"));
                continue;
            }
            "%pip" | "%conda" | "%cd" => &statement[1..],
            "%matplotlib" | "%config" | "%autoreload" | "%%time" | "%%timeit" | "%%capture" => "",
            _ if name.starts_with('!') && !name.starts_with("!=") => {
                statement.trim_start_matches('!')
            }
            _ if name.starts_with('%') && name.len() > 1 => {
                out.site.line = *line;
                let cell: String = lines.iter().map(|(_, text)| text.as_str()).collect();
                let is_whole_cell = name.starts_with("%%");
                out.gap(
                    Cause::Unknown(name.into()),
                    if is_whole_cell { &cell } else { statement },
                );
                if is_whole_cell {
                    return;
                }
                ""
            }
            _ => {
                python.push(*line, text);
                continue;
            }
        };
        shell.push(*line, command);
        is_continued = command.ends_with('\\');
        python.push(*line, &format!("{indentation}pass"));
    }
}
