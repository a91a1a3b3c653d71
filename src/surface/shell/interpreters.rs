//! Programs that run code: inline, from a module, or from a script.

use super::programs::unknown_program;
use crate::model::Opacity;
use crate::model::names::is_url;
use crate::model::{file_name, listed, place};
use crate::skill::language::{self, Language};
use crate::surface::collector::Collector;
use crate::surface::holes::{self, OPEN, has_hole, is_hole};
use crate::surface::packages;

pub fn interpret(
    out: &mut Collector,
    language: &Language,
    program: &str,
    rest: &[String],
    input: Option<&str>,
) {
    let code_flags = match language {
        Language::Python => "-c",
        Language::Shell => "-c -lc -ec -ic -euc -xc",
        _ => "-e --eval -p --print -E -r -ne -pe -Command -c eval",
    };
    let mut words = rest.iter().enumerate();
    while let Some((position, word)) = words.next() {
        let after = &rest[position + 1..];
        match word.as_str() {
            flag if listed(code_flags, flag) => {
                after
                    .iter()
                    .skip(1)
                    .for_each(|word| out.possible_path(word));
                return after
                    .first()
                    .into_iter()
                    .for_each(|code| run_code(out, language, code));
            }
            "-m" if *language == Language::Python => return python_module(out, program, after),
            "-" | "-s" | "/dev/stdin" => {
                after.iter().for_each(|word| out.possible_path(word));
                break;
            }
            "-i" if matches!(language, Language::Python | Language::JavaScript) => {
                out.note_waiting_interpreter()
            }
            "-W" | "-X" | "-o" | "-euo" | "-eo" | "--require" | "--import" | "--loader"
            | "-ExecutionPolicy" => {
                _ = words.next();
            }
            flag if flag.starts_with('-') || flag == "run" => {}
            script => {
                match out.own_file(script) {
                    Some(own) => own_script(out, Some(program), own, after),
                    None if script.contains(holes::DOWNLOAD) || is_url(script) => {
                        unknown_program(out, &rest[position..]);
                        out.opaque(Opacity::Downloaded, script);
                    }
                    None => rest[position..]
                        .iter()
                        .for_each(|word| out.possible_path(word)),
                }
                return;
            }
        }
    }
    match input {
        Some(code) => run_code(out, language, code),
        None if !rest
            .iter()
            .any(|option| is_job_of_its_own(language, option)) =>
        {
            out.note_waiting_interpreter()
        }
        None => {}
    }
}

/// Whether an interpreter with this option and no script ends without reading code from stdin.
fn is_job_of_its_own(language: &Language, option: &str) -> bool {
    listed("--version --help", option)
        || match language {
            Language::Shell => false,
            Language::Python => listed("-V -VV -h", option),
            _ => listed("-v -h --test --run --check", option),
        }
}

fn run_code(out: &mut Collector, language: &Language, code: &str) {
    if code.contains(holes::DOWNLOAD) && code.trim().chars().all(is_hole) {
        out.opaque(Opacity::Downloaded, code);
    } else if code.trim().chars().all(is_hole) {
        out.opaque(Opacity::EvaluatedText, code);
    } else if let Language::Other(interpreter) = language {
        code.split([' ', '"', '\'', '(', ')'])
            .filter(|word| is_url(word))
            .for_each(|url| out.url(url));
        if !out.in_documentation() {
            out.opaque(Opacity::Foreign(interpreter.to_string()), code);
        }
    } else {
        let code =
            out.with_placeholders_as_holes(&code.replace('{', "\u{1}").replace('}', "\u{2}"));
        out.embedded(
            language,
            &code.replace('\u{1}', "{").replace('\u{2}', "}"),
            None,
        );
    }
}

fn python_module(out: &mut Collector, program: &str, words: &[String]) {
    let Some((module, rest)) = words.split_first() else {
        return;
    };
    let base = module.replace('.', "/");
    let own = [format!("{base}.py"), format!("{base}/__main__.py")]
        .into_iter()
        .find_map(|tail| {
            out.skill
                .files
                .keys()
                .find(|path| **path == tail || path.ends_with(&format!("/{tail}")))
                .map(|path| (path.clone(), tail))
        });
    match (own, module.as_str()) {
        (Some((script, tail)), _) => {
            let search_path = format!(
                "PYTHONPATH={}/{}",
                place::SKILL,
                &script[..script.len() - tail.len()]
            );
            unknown_program(out, rest);
            out.invoked(
                script,
                [search_path, program.into(), "-m".into()]
                    .into_iter()
                    .chain(words.iter().cloned())
                    .collect(),
            );
        }
        (_, "pip") => drop(packages::command(out, "pip", rest)),
        (_, "http.server") => out.listen(
            "",
            rest.iter()
                .find(|word| word.parse::<u16>().is_ok())
                .map_or("8000", String::as_str),
        ),
        _ => {
            if !has_hole(module) && !module.contains(OPEN) {
                out.embedded(&Language::Python, &format!("import {module}"), None);
            }
            unknown_program(out, rest);
        }
    }
}

/// The script's own reach is read from its source; here only what it is handed counts.
pub fn own_script(
    out: &mut Collector,
    interpreter: Option<&str>,
    script: String,
    arguments: &[String],
) {
    unknown_program(out, arguments);
    let language = language::of(out.skill, &script);
    if out.skill.litter.contains_key(&script) {
        out.opaque(Opacity::Litter, &script);
    } else if let Some(interpreter) = interpreter.filter(|_| language.is_none()) {
        // Neither its name nor its first line says that it is code, so nothing else would read it.
        out.reading
            .disguised
            .insert(script.clone(), Language::of_interpreter(interpreter));
    }
    let interpreter = interpreter
        .map(file_name)
        .or(language.as_ref().map(Language::interpreter));
    let command = interpreter
        .map(str::to_owned)
        .into_iter()
        .chain([format!("{}/{script}", place::SKILL)])
        .chain(arguments.iter().cloned());
    out.invoked(script.clone(), command.collect());
}
