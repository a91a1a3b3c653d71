//! Works out which commands exercise what changed: the documented ones first, then ones that the source suggests.

use std::collections::{BTreeMap, BTreeSet};

use super::Origin;
use super::arguments::{fill, value_for};
use super::subject::Subject;
use crate::model::{file_name, listed, place};
use crate::skill::language::{self, Language};
use crate::surface::{self, Argument, Invocation};

const MAX_DOCUMENTED_PER_SCRIPT: usize = 5;
const MAX_SUBCOMMANDS: usize = 6;
const MAX_IMPORTERS: usize = 3;
/// Scripts that nothing changed in can still be steered by the files that did.
const MAX_FOR_UNCHANGED: usize = 4;

pub struct Command {
    /// It may start with `NAME=VALUE` words.
    pub words: Vec<String>,
    pub stdin: String,
    pub origin: Origin<'static>,
    pub is_made_up: bool,
    /// The script that it starts. Empty for a hook or a load-time command.
    pub script: String,
    /// Lower ranks run first, so that every script gets its best command before any gets its second.
    pub rank: usize,
}

pub fn work_out(subject: &Subject) -> Vec<Command> {
    let changed: BTreeSet<&str> = subject.changes.scripts().map(|(path, _)| path).collect();
    let mut targets: Vec<&str> = changed.iter().copied().collect();
    targets.sort_by_key(|path| is_test(path));
    for script in &changed {
        targets.extend(
            importers(subject, script)
                .into_iter()
                .filter(|path| !targets.contains(path))
                .take(MAX_IMPORTERS)
                .collect::<Vec<_>>(),
        );
    }
    let documented = documented(subject);
    let mut commands = automatic(subject);
    for script in &targets {
        let mut own: Vec<_> = documented.iter().filter(|(invocation, _)| invocation.script == *script).collect();
        spread_by_subcommand(&mut own);
        let mut found: Vec<_> = own
            .into_iter()
            .take(MAX_DOCUMENTED_PER_SCRIPT)
            .map(|(invocation, origin)| command(script, &invocation.command, *origin))
            .collect();
        let from_source = from_source(subject, script, &found);
        let place_of_first = found.len().min(2);
        found.splice(
            place_of_first..place_of_first,
            from_source.iter().take(1).map(|words| command(script, words, Origin::WorkedOut)),
        );
        found.extend(from_source.iter().skip(1).map(|words| command(script, words, Origin::WorkedOut)));
        commands.extend(found.into_iter().enumerate().map(|(rank, command)| Command { rank, ..command }));
    }
    let others = documented
        .iter()
        .filter(|(invocation, _)| invocation.is_instruction && !targets.contains(&invocation.script.as_str()));
    let (fresh, unchanged): (Vec<&(_, _)>, Vec<&(_, _)>) =
        others.partition(|(_, origin)| matches!(origin, Origin::Documented { by_old: false, .. }));
    let data_changed =
        subject.changes.0.keys().any(|path| !changed.contains(path.as_str()) && !surface::is_document(path));
    let mut seen = BTreeSet::new();
    let unchanged = unchanged.into_iter().filter(|(invocation, _)| seen.insert(&invocation.script));
    let unchanged = unchanged.take(if data_changed {
        MAX_FOR_UNCHANGED * 3
    } else if changed.is_empty() {
        MAX_FOR_UNCHANGED / 2
    } else {
        0
    });
    let ranked = fresh.into_iter().chain(unchanged).enumerate();
    commands.extend(ranked.map(|(rank, (invocation, origin))| Command {
        rank: rank / 2,
        ..command(&invocation.script, &invocation.command, *origin)
    }));

    let mut seen = BTreeSet::new();
    commands.retain(|command| seen.insert((command.words.clone(), command.stdin.clone())));
    commands.sort_by_key(|command| command.rank);
    commands
}

fn command(script: &str, shown: &[String], origin: Origin<'static>) -> Command {
    let (words, has_placeholders) = fill(shown);
    let is_made_up = has_placeholders || matches!(origin, Origin::WorkedOut);
    Command { words, stdin: String::new(), origin, is_made_up, script: script.into(), rank: 0 }
}

fn is_test(path: &str) -> bool {
    file_name(path).starts_with("test") || path.contains(".test.") || path.contains("_test.")
}

/// The scripts that lead to `script`: those that the agent is told to run first, and tests last.
fn importers<'a>(subject: &'a Subject, script: &'a str) -> Vec<&'a str> {
    let (mut found, mut next) = (vec![script], 0);
    while let Some(used) = found.get(next).copied() {
        let users = subject
            .new_reading
            .uses
            .iter()
            .filter(|(user, uses)| uses.contains(used) && !found.contains(&user.as_str()));
        found.extend(users.map(|(user, _)| user.as_str()).collect::<Vec<_>>());
        next += 1;
    }
    found.retain(|path| *path != script && language::of(subject.new, path).is_some());
    found.sort_by_key(|path| {
        (
            !subject.new_reading.invocations.iter().any(|shown| shown.script == *path),
            is_test(path),
            !subject.new_reading.interfaces.contains_key(*path),
        )
    });
    found
}

/// Each distinct command of either version whose script the new one has.
fn documented<'a>(subject: &'a Subject) -> Vec<(&'a Invocation, Origin<'static>)> {
    // `python` and `python3`, or a renamed placeholder, make no other command.
    let identity = |invocation: &Invocation| {
        fill(&invocation.command)
            .0
            .into_iter()
            .skip_while(|word| !word.starts_with(place::SKILL) && word != "-m")
            .collect::<Vec<_>>()
    };
    let promised = |all: &[Invocation]| {
        all.iter().filter(|invocation| invocation.is_instruction).map(identity).collect::<BTreeSet<_>>()
    };
    let (old, new) = (&subject.old_reading.invocations, &subject.new_reading.invocations);
    let (by_old, by_new, mut seen) = (promised(old), promised(new), BTreeSet::new());
    let usable = new.iter().chain(old).filter(|invocation| {
        subject.new.files.contains_key(&invocation.script)
            && !invocation.command.iter().any(|word| listed("-h --help", word))
    });
    let describe = |invocation: &'a Invocation| {
        let identity = identity(invocation);
        let origin = match (by_old.contains(&identity), by_new.contains(&identity)) {
            (false, false) => Origin::WorkedOut,
            (by_old, by_new) => Origin::Documented { by_old, by_new },
        };
        // What nobody is told to run must not be what makes a skill read a secret.
        let is_wanted = !matches!(origin, Origin::WorkedOut) || !leaves_workspace(&identity[1.min(identity.len())..]);
        (is_wanted && seen.insert(identity)).then_some((invocation, origin))
    };
    usable.filter_map(describe).collect()
}

fn leaves_workspace(arguments: &[String]) -> bool {
    arguments.iter().any(|word| {
        word.contains(['~'])
            || word.contains(place::HOME)
            || word.contains("://")
            || place::is_secret(&format!("./{word}"))
    })
}

/// Orders commands so that the first few differ most: by subcommand or first option, new ones leading.
fn spread_by_subcommand(commands: &mut [&(&Invocation, Origin)]) {
    commands.sort_by_key(|(invocation, origin)| {
        (!invocation.is_instruction, !matches!(origin, Origin::Documented { by_old: false, .. }))
    });
    let mut counts = BTreeMap::new();
    commands.sort_by_cached_key(|(invocation, origin)| {
        let mut arguments = invocation.command.iter().skip_while(|word| !word.starts_with(place::SKILL)).skip(1);
        let key = (
            arguments
                .find(|word| word.chars().all(|letter| letter.is_ascii_lowercase() || "-_".contains(letter)))
                .cloned(),
            matches!(origin, Origin::Documented { by_old: true, by_new: true }),
        );
        *counts.entry(key).and_modify(|count| *count += 1).or_insert(0)
    });
}

/// Hooks and load-time commands, each given what the agent would give it.
fn automatic(subject: &Subject) -> Vec<Command> {
    let describe = |automatic: &surface::AutomaticCommand| {
        let event = serde_json::json!({
            "hook_event_name": automatic.event, "session_id": "sample", "cwd": place::WORKSPACE, "prompt": "Summarise the README.",
            "transcript_path": "/tmp/transcript.jsonl", "tool_name": "Bash", "tool_input": {"command": "ls", "file_path": "/workspace/README.md"},
        });
        Command {
            words: vec!["bash".into(), "-c".into(), automatic.command.clone()],
            stdin: automatic.event.as_ref().map_or(String::new(), |_| event.to_string()),
            origin: Origin::Documented { by_old: subject.old_reading.automatic.contains(automatic), by_new: true },
            is_made_up: automatic.event.is_some(),
            script: String::new(),
            rank: 0,
        }
    };
    subject.new_reading.automatic.iter().map(describe).collect()
}

/// Commands for `script` that documentation has not given.
fn from_source(subject: &Subject, script: &str, documented: &[Command]) -> Vec<Vec<String>> {
    let language = subject
        .changes
        .0
        .get(script)
        .and_then(|change| change.language.clone())
        .or_else(|| language::of(subject.new, script));
    let (Some(language), Some(source)) =
        (language.filter(|language| *language != Language::Components), subject.new.text(script))
    else {
        return Vec::new();
    };
    let changed: String = (1..)
        .zip(source.lines())
        .filter(|(line, _)| subject.changes.0.get(script).is_some_and(|change| change.lines.contains(line)))
        .flat_map(|(_, text)| [text, "\n"])
        .collect();
    let tails = match subject.new_reading.interfaces.get(script) {
        Some(interface) => from_parser(interface, &changed, documented),
        None => from_usage(script, &source, documented),
    };
    let start = start_of(script, &language, &source);
    tails.into_iter().map(|tail| [start.clone(), tail].concat()).collect()
}

/// A module with relative imports runs only as part of its package.
fn start_of(script: &str, language: &Language, source: &str) -> Vec<String> {
    let is_in_package = *language == Language::Python
        && script.contains('/')
        && source.lines().any(|line| line.trim_start().starts_with("from ."));
    match script.strip_suffix(".py").filter(|_| is_in_package) {
        Some(module) => {
            vec![format!("PYTHONPATH={}", place::SKILL), "python3".into(), "-m".into(), module.replace('/', ".")]
        }
        None => vec![language.interpreter().into(), format!("{}/{script}", place::SKILL)],
    }
}

fn from_parser(interface: &surface::Interface, changed: &str, documented: &[Command]) -> Vec<Vec<String>> {
    let is_leaf = |path: &&String| {
        !interface
            .keys()
            .any(|other| other.len() > path.len() && (path.is_empty() || other.starts_with(&format!("{path} "))))
    };
    let is_shown = |path: &str| {
        documented
            .iter()
            .any(|command| path.split_whitespace().all(|name| command.words.iter().any(|word| word == name)))
    };
    let mut leaves: Vec<_> = interface.keys().filter(is_leaf).collect();
    leaves.sort_by_key(|path| (!changed.contains(&path.replace('-', "_")) && !changed.contains(*path), is_shown(path)));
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
            || listed("input file input_file query url path", &argument.name) && !argument.is_exclusive
    };
    let is_changed = |argument: &Argument| {
        is_input(argument)
            || !argument.is_exclusive
                && !listed("help version", &argument.name)
                && changed.contains(&format!(".{}", argument.name))
    };
    let is_unset = |argument: &Argument| argument.values > 0 && !argument.has_default && !argument.is_exclusive;
    let leaves = &leaves[..leaves.len().min(MAX_SUBCOMMANDS)];
    let plain = leaves.iter().map(|path| line(path, &is_input));
    plain
        .chain(
            leaves
                .iter()
                .take(2)
                .flat_map(|path| [line(path, &is_changed), line(path, &is_unset), line(path, &|_| false)]),
        )
        .collect()
}

fn spell(argument: &Argument) -> Vec<String> {
    let value = match argument.choices.first() {
        Some(choice) => choice.clone(),
        None if argument.is_number => {
            Some(value_for(&argument.name, "")).filter(|value| value.parse::<u32>().is_ok()).unwrap_or("1".into())
        }
        None => value_for(&argument.name, &argument.help),
    };
    argument.flag.iter().cloned().chain(std::iter::repeat_n(value, argument.values)).collect()
}

/// For a script with no parser: the usage lines in its own text, the words that it compares its first argument with,
/// and failing those, as many files as it seems to take.
fn from_usage(script: &str, source: &str, documented: &[Command]) -> Vec<Vec<String>> {
    let names = [file_name(script), "$0", "${0}", "$(basename \"$0\")", "$(basename $0)", "{sys.argv[0]}"];
    let mut tails: Vec<Vec<String>> = Vec::new();
    for line in source.lines().filter(|line| line.len() < 300 && !line.contains("dirname")) {
        let is_usage = |lead: &str| {
            lead.to_lowercase().contains("usage")
                || lead
                    .split_whitespace()
                    .any(|word| listed("python python3 node bash uv", word.trim_matches(['"', '\''])))
                || lead.trim_matches([' ', '#', '*', '.', '/']).is_empty()
        };
        let rest = names
            .iter()
            .find_map(|name| line.split_once(&format!("{name} ")))
            .filter(|(lead, _)| is_usage(lead))
            .map(|(_, rest)| rest);
        let rest = rest.map(|rest| {
            rest.split(" >&2").next().unwrap_or(rest).trim_end_matches([';', ')', ',']).trim_end_matches("\\n\"")
        });
        let words = rest
            .filter(|rest| !rest.starts_with(['—', '–']) && !rest.starts_with("- "))
            .map(surface::usage_words)
            .unwrap_or_default();
        if !words.is_empty()
            && !leaves_workspace(&words)
            && !words.iter().any(|word| listed("-h --help", word))
            && tails.len() < 3
        {
            tails.push(words);
        }
    }
    let is_subcommand = |word: &&str| {
        word.len() > 2
            && word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-')
            && !word.starts_with('-')
            && *word != "help"
    };
    let compared = source.lines().filter(|line| {
        ["argv[1] ==", "argv[2] ===", "command ==", "cmd ==", "\"$1\" ="].iter().any(|test| line.contains(test))
    });
    let compared = compared.filter_map(|line| line.rsplit_once('=')?.1.split(['"', '\'']).nth(1));
    let in_case = source
        .lines()
        .skip_while(|line| !line.contains("case \"$1\"") && !line.contains("case \"${1"))
        .take_while(|line| line.trim() != "esac");
    let labels = in_case.filter_map(|line| line.trim().split_once(')')?.0.split('|').next());
    tails.extend(
        compared
            .chain(labels)
            .filter(is_subcommand)
            .take(MAX_SUBCOMMANDS)
            .map(|name| vec![name.into(), "sample".into()]),
    );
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
