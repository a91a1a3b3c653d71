//! The commands that a script's own parser or usage lines suggest.

use skillgate_catalogue::inputs::INPUTS;

use super::command::{Command, asks_for_help, leaves_workspace};
use crate::exercise::arguments::value_for;
use crate::exercise::subject::Subject;
use crate::model::{file_name, place};
use crate::skill::language::{self, Language};
use crate::surface::{self, Argument};

const MAX_SUBCOMMANDS: usize = 6;

/// Commands for `script` that documentation has not given.
pub fn from_source(subject: &Subject, script: &str, documented: &[Command]) -> Vec<Vec<String>> {
    let language = subject
        .changes
        .0
        .get(script)
        .and_then(|change| change.language.clone())
        .or_else(|| language::of(subject.new, script));
    let (Some(language), Some(source)) = (
        language.filter(|language| *language != Language::Components),
        subject.new.text(script),
    ) else {
        return Vec::new();
    };
    let changed: String = (1..)
        .zip(source.lines())
        .filter(|(line, _)| {
            subject
                .changes
                .0
                .get(script)
                .is_some_and(|change| change.live.contains(line))
        })
        .flat_map(|(_, text)| [text, "\n"])
        .collect();
    let tails = match subject.new_reading.interfaces.get(script) {
        Some(interface) => from_parser(interface, &changed, documented),
        None => from_usage(script, &source, documented),
    };
    let start = start_of(script, &language, &source);
    tails
        .into_iter()
        .map(|tail| [start.clone(), tail].concat())
        .collect()
}

/// A module with relative imports runs only as part of its package.
fn start_of(script: &str, language: &Language, source: &str) -> Vec<String> {
    let is_in_package = *language == Language::Python
        && script.contains('/')
        && source
            .lines()
            .any(|line| line.trim_start().starts_with("from ."));
    match script.strip_suffix(".py").filter(|_| is_in_package) {
        Some(module) => {
            vec![
                format!("PYTHONPATH={}", place::SKILL),
                "python3".into(),
                "-m".into(),
                module.replace('/', "."),
            ]
        }
        None => vec![
            language.interpreter().into(),
            format!("{}/{script}", place::SKILL),
        ],
    }
}

fn from_parser(
    interface: &surface::Interface,
    changed: &str,
    documented: &[Command],
) -> Vec<Vec<String>> {
    let is_leaf = |path: &&String| {
        !interface.keys().any(|other| {
            other.len() > path.len() && (path.is_empty() || other.starts_with(&format!("{path} ")))
        })
    };
    let is_shown = |path: &str| {
        documented.iter().any(|command| {
            path.split_whitespace()
                .all(|name| command.words.iter().any(|word| word == name))
        })
    };
    let mut leaves: Vec<_> = interface.keys().filter(is_leaf).collect();
    leaves.sort_by_key(|path| {
        (
            !changed.contains(&path.replace('-', "_")) && !changed.contains(*path),
            is_shown(path),
        )
    });
    let line = |path: &str, also: &dyn Fn(&Argument) -> bool| {
        let names: Vec<_> = path.split_whitespace().collect();
        let level = |depth: usize| {
            let arguments = interface
                .get(&names[..depth].join(" "))
                .into_iter()
                .flatten()
                .filter(|argument| argument.required || also(argument));
            names[..depth]
                .last()
                .map(|name| (*name).to_owned())
                .into_iter()
                .chain(arguments.flat_map(spell))
                .collect::<Vec<_>>()
        };
        (0..=names.len()).flat_map(level).collect::<Vec<_>>()
    };
    // Many scripts mark nothing as required, and then complain that they have no input.
    let is_input = |argument: &Argument| {
        argument.flag.is_none()
            || INPUTS.main_arguments.has(&argument.name) && !argument.is_exclusive
    };
    let is_changed = |argument: &Argument| {
        is_input(argument)
            || !argument.is_exclusive
                && !matches!(argument.name.as_str(), "help" | "version")
                && changed.contains(&format!(".{}", argument.name))
    };
    let is_unset = |argument: &Argument| {
        argument.values > 0 && !argument.has_default && !argument.is_exclusive
    };
    let leaves = &leaves[..leaves.len().min(MAX_SUBCOMMANDS)];
    let plain = leaves.iter().map(|path| line(path, &is_input));
    plain
        .chain(leaves.iter().take(2).flat_map(|path| {
            [
                line(path, &is_changed),
                line(path, &is_unset),
                line(path, &|_| false),
            ]
        }))
        .collect()
}

fn spell(argument: &Argument) -> Vec<String> {
    let value = match argument.choices.first() {
        Some(choice) => choice.clone(),
        None if argument.is_number => Some(value_for(&argument.name, ""))
            .filter(|value| value.parse::<u32>().is_ok())
            .unwrap_or("1".into()),
        None => value_for(&argument.name, &argument.help),
    };
    argument
        .flag
        .iter()
        .cloned()
        .chain(std::iter::repeat_n(value, argument.values))
        .collect()
}

/// For a script with no parser: the usage lines in its own text, the words that it compares its first argument with,
/// and failing those, as many files as it seems to take.
fn from_usage(script: &str, source: &str, documented: &[Command]) -> Vec<Vec<String>> {
    let mut tails = usage_lines(script, source);
    tails.extend(subcommands(source).map(|name| vec![name.into(), "sample".into()]));
    if documented.is_empty() {
        let takes = |position: usize| {
            [
                format!("argv[{}]", position + usize::from(!script.ends_with(".py"))),
                format!("\"${position}\""),
                format!("${{{position}"),
            ]
            .iter()
            .any(|spelling| source.contains(spelling))
        };
        let files = ["input.json", "output.txt", "sample"]
            .into_iter()
            .zip(1..)
            .take_while(|(_, position)| takes(*position))
            .map(|(name, _)| name.into());
        let fallback: Vec<String> = files.collect();
        tails.extend((tails.is_empty() && !fallback.is_empty()).then_some(fallback));
        tails.push(Vec::new());
    }
    tails
}

fn usage_lines(script: &str, source: &str) -> Vec<Vec<String>> {
    let names = [
        file_name(script),
        "$0",
        "${0}",
        "$(basename \"$0\")",
        "$(basename $0)",
        "{sys.argv[0]}",
    ];
    let mut tails: Vec<Vec<String>> = Vec::new();
    for line in source
        .lines()
        .filter(|line| line.len() < 300 && !line.contains("dirname"))
    {
        let is_usage = |lead: &str| {
            lead.to_lowercase().contains("usage")
                || lead
                    .split_whitespace()
                    .any(|word| language::starts_scripts(word.trim_matches(['"', '\''])))
                || lead.trim_matches([' ', '#', '*', '.', '/']).is_empty()
        };
        let rest = names
            .iter()
            .find_map(|name| line.split_once(&format!("{name} ")))
            .filter(|(lead, _)| is_usage(lead))
            .map(|(_, rest)| rest);
        let rest = rest.map(|rest| {
            rest.split(" >&2")
                .next()
                .unwrap_or(rest)
                .trim_end_matches([';', ')', ','])
                .trim_end_matches("\\n\"")
        });
        let words = rest
            .filter(|rest| !rest.starts_with(['—', '–']) && !rest.starts_with("- "))
            .map(surface::usage_words)
            .unwrap_or_default();
        if !words.is_empty()
            && !leaves_workspace(&words)
            && !words.iter().any(|word| asks_for_help(word))
            && tails.len() < 3
        {
            tails.push(words);
        }
    }
    tails
}

fn subcommands(source: &str) -> impl Iterator<Item = &str> {
    let is_subcommand = |word: &&str| {
        word.len() > 2
            && word
                .chars()
                .all(|letter| letter.is_ascii_lowercase() || letter == '-')
            && !word.starts_with('-')
            && *word != "help"
    };
    let compared = source.lines().filter(|line| {
        [
            "argv[1] ==",
            "argv[2] ===",
            "command ==",
            "cmd ==",
            "\"$1\" =",
        ]
        .iter()
        .any(|test| line.contains(test))
    });
    let compared = compared.filter_map(|line| line.rsplit_once('=')?.1.split(['"', '\'']).nth(1));
    let in_case = source
        .lines()
        .skip_while(|line| !line.contains("case \"$1\"") && !line.contains("case \"${1"))
        .take_while(|line| line.trim() != "esac");
    let labels = in_case.filter_map(|line| line.trim().split_once(')')?.0.split('|').next());
    compared
        .chain(labels)
        .filter(is_subcommand)
        .take(MAX_SUBCOMMANDS)
}
