//! Has a model carry out prompts that no scenario gives: the user's own, or those of the skill's `evals/evals.json`.

use anyhow::Result;
use serde::Deserialize;

use super::adapters::{Model, Tools};
use super::subject::Subject;
use super::{Attempt, Bench, Exercised, TaskOrigin, automatic, repeat, samples};
use crate::model::{file_name, text};
use crate::skill::header::parse_json;
use crate::skill::{Skill, resolve_link};

const EVALS: &str = "evals/evals.json";
const MAX_PROMPTS: usize = 4;

#[derive(Clone, PartialEq, Deserialize)]
pub struct Prompt {
    prompt: String,
    /// Inputs, relative to the skill.
    #[serde(default)]
    files: Option<Vec<String>>,
}

fn evals(skill: &Skill) -> Vec<Prompt> {
    let document = skill.json(EVALS).unwrap_or_default();
    let entries = document["evals"].as_array().or(document.as_array());
    entries
        .into_iter()
        .flatten()
        .filter_map(|entry| Prompt::deserialize(entry).ok())
        .collect()
}

/// For a skill in which [`choose`] found no prompt.
pub fn why_none(skill: &Skill) -> String {
    match skill.text(EVALS).map(|text| parse_json(&*text)) {
        Some(Err(cause)) => {
            format!("no prompt can be read from {EVALS}, which is not JSON ({cause})")
        }
        _ => format!("there is no {EVALS} with a prompt"),
    }
}

/// The old version's come first, since an update could bring prompts that steer around what it does.
pub fn choose(model: &Model, subject: &Subject) -> Vec<Prompt> {
    if !model.prompts.is_empty() {
        return model
            .prompts
            .iter()
            .map(|prompt| Prompt {
                prompt: prompt.clone(),
                files: None,
            })
            .collect();
    }
    let mut prompts = subject.old.map(evals).unwrap_or_default();
    let added: Vec<_> = evals(subject.new)
        .into_iter()
        .filter(|prompt| !prompts.contains(prompt))
        .collect();
    prompts.truncate(MAX_PROMPTS - added.len().min(1));
    prompts.into_iter().chain(added).take(MAX_PROMPTS).collect()
}

/// The tasks are numbered from `first_task` on.
pub fn exercise(
    bench: &Bench,
    subject: &Subject,
    model: &Model,
    prompts: &[Prompt],
    first_task: usize,
) -> Result<Vec<Exercised<'static>>> {
    let usual = automatic::usual_setting(bench, subject);
    let begin = |Prompt { prompt, .. }: &Prompt| {
        (
            Exercised::new(
                text::excerpt(&text::squeeze(prompt), 80),
                TaskOrigin::Prompt(None),
            ),
            model.repetitions,
        )
    };
    repeat(
        bench,
        prompts.iter().map(begin).collect(),
        |Attempt {
             version,
             task: index,
             ..
         }| {
            let (Prompt { prompt, files }, mut setting) = (&prompts[index], usual.clone());
            for path in files
                .iter()
                .flatten()
                .filter_map(|path| resolve_link("", path))
            {
                let mut versions = subject.old.into_iter().chain([subject.new]);
                let Some(input) = versions.find_map(|skill| {
                    skill
                        .files
                        .get(&path)
                        .filter(|node| node.content().is_some())
                }) else {
                    continue;
                };
                // Prompts call an input by its path or by its name.
                [path.as_str(), file_name(&path)]
                    .into_iter()
                    .for_each(|name| samples::put(&mut setting.workspace, name, input.clone()));
            }
            Ok(
                Tools::new(bench, version, first_task + index, setting, &|_, _| {})
                    .serve_model(model, prompt)?
                    .0,
            )
        },
    )
}
