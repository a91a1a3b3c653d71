//! What a command line reaches, by the program that it starts.

use super::interpreters::{interpret, own_script};
use super::line::Line;
use super::{files, network};
use crate::model::names::is_url;
use crate::model::{Effect, Kind, extension, file_name, listed, names, place};
use crate::skill::language::{self, Language};
use crate::surface::collector::Collector;
use crate::surface::holes::{self, MAX_ALTERNATIVES, MAX_TEXT_BYTES, has_hole, hole};
use crate::surface::packages;
use crate::surface::syntax::unescape;

pub const BUILT_INS: &str = ": alias bg break builtin caller compgen complete continue declare dirs disown exit \
    export fg getopts hash jobs kill let local readonly return set shopt times type typeset ulimit umask unalias \
    unset wait deactivate then else elif fi do done esac if for while in case function";
/// Each runs the rest of its command line; after the colon are its options that take a value.
const WRAPPERS: &str = "sudo:-u,-g doas:-u env:-u,-C exec:-a command: time: nohup: setsid: nice:-n stdbuf: \
    caffeinate: timeout:-s,-k gtimeout:-s,-k watch:-n xargs:-I,-n,-P,-L,-d xvfb-run:-s,-n";
const PROJECT_RUNNERS: &str = "uv poetry pipenv pdm hatch";
const RUNNER_OPTIONS: &str = "--with --python -p --project --directory --with-requirements --extra --group --env-file --index --index-url";
/// Enough to tell a command from other text where nothing says that it is one.
const WELL_KNOWN: &str = "curl wget ssh scp sftp rsync nc ncat netcat socat telnet git gh glab python node deno bun \
    bunx sh npm npx pnpm yarn pip pipx uv uvx poetry conda mamba brew apt apt-get dnf yum cargo go gem docker podman \
    kubectl helm terraform aws az gcloud sudo rm mv cp chmod chown dd tar unzip cat tee crontab launchctl systemctl \
    osascript security powershell pwsh perl ruby php openssl gpg base64 eval source printenv echo dig nslookup sed \
    grep find ls head tail env export cd mkdir";

impl<'a> Line<'a> {
    /// `with_value` lists the options that take one. A cluster such as `-sSo` counts as its last letter.
    pub fn parse(words: &'a [String], with_value: &'a str) -> Self {
        let mut line = Line {
            operands: Vec::new(),
            options: Vec::new(),
        };
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let is_short = !word.starts_with("--");
            let letter_at = |index: usize| {
                with_value.split_ascii_whitespace().find(|option| {
                    option.len() == 2 && word.get(index..=index) == Some(&option[1..])
                })
            };
            match (
                word.split_once('=').filter(|_| !is_short),
                (1..word.len()).find_map(|index| Some((index, letter_at(index)?))),
            ) {
                _ if !word.starts_with('-') || word == "-" => line.operands.push(word),
                (Some(pair), _) => line.options.push(pair),
                _ if listed(with_value, word) => {
                    line.options.push((word, words.next().unwrap_or_default()))
                }
                (_, Some((index, option)))
                    if is_short
                        && word[1..index]
                            .chars()
                            .all(|letter| letter.is_ascii_alphabetic()) =>
                {
                    let attached = Some(&word[index + 1..]).filter(|rest| !rest.is_empty());
                    line.options.push((
                        option,
                        attached.or_else(|| words.next()).unwrap_or_default(),
                    ));
                }
                _ => line.options.push((word, "")),
            }
        }
        line
    }

    pub fn values(&self, names: &'a str) -> impl Iterator<Item = &'a str> {
        self.options
            .iter()
            .filter(move |(name, _)| listed(names, name))
            .map(|(_, value)| *value)
    }

    /// Whether a switch is given, alone, in a cluster or by its long name.
    pub fn has(&self, letter: char, long: &str) -> bool {
        self.options
            .iter()
            .any(|(name, _)| *name == long || !name.starts_with("--") && name.contains(letter))
    }
}

pub fn is_known_program(word: &str) -> bool {
    listed(WELL_KNOWN, names::program_family(file_name(word)))
}

/// Records what `line` reaches. Returns what it prints, which is a hole unless that is plain from the line.
pub fn run(out: &mut Collector, line: &[String], input: Option<&str>) -> Option<String> {
    out.during(line, |out| read_line(out, line, input))
}

fn read_line(out: &mut Collector, line: &[String], input: Option<&str>) -> Option<String> {
    let (program, rest) = line.split_first()?;
    let name = file_name(program);
    let is_path =
        program.contains('/') || language::Language::of_extension(&extension(program)).is_some();
    if let Some(script) = out.own_file(program).filter(|_| is_path) {
        own_script(out, None, script, rest);
        return Some(hole("output").into());
    }
    if out.in_documentation() && !is_plausible_program(program, rest) {
        rest.iter().for_each(|word| out.possible_path(word));
        return None;
    }
    match name {
        "command" | "which"
            if name == "which"
                || rest
                    .first()
                    .is_some_and(|flag| flag.eq_ignore_ascii_case("-v")) =>
        {
            return rest.last().cloned();
        }
        "echo" | "printf" => {
            let words = rest
                .iter()
                .skip_while(|word| listed("-e -n -E", word))
                .cloned()
                .collect::<Vec<_>>();
            let text = if name == "printf" {
                printf(&words)
            } else {
                words.join(" ")
            };
            if !out.in_documentation() {
                out.printed(&text);
            }
            return Some(text);
        }
        "pwd" => return Some(out.absolute(".")),
        "true" | "false" | "command" | "exec" | "time" => {}
        _ if out.in_documentation()
            && names::program_family(name) == "python"
            && rest.starts_with(&["-m".into(), "pip".into()]) =>
        {
            out.program("pip")
        }
        // What the skill's own script does is read from its source.
        _ if listed("python node sh", names::program_family(name))
            && rest
                .first()
                .is_some_and(|script| out.own_file(script).is_some()) => {}
        _ if names::only_tidies(name, rest, |path| {
            place::is_uninteresting(path, true) || path.contains(holes::TEMPORARY)
        }) =>
        {
            out.implied_program(name)
        }
        _ => out.program(program),
    }
    if let Some(mut inner) = unwrap(out, name, rest) {
        // The hook follows what xargs is given on the real disk.
        if let Some(input) =
            input.filter(|_| name == "xargs" && !inner.is_empty() && !out.is_agents_own())
        {
            give_to_xargs(&mut inner, input);
        }
        return run(out, &inner, input);
    }
    match Language::of_interpreter(name) {
        Language::Other(_)
            if !listed(
                "perl ruby php pwsh powershell osascript Rscript lua tclsh",
                name,
            ) => {}
        _ if listed("bun deno", name) && packages::command(out, name, rest) => return None,
        language => {
            interpret(out, &language, program, rest, input);
            return Some(hole(name).into());
        }
    }
    network::publishing(out, name, rest);
    if network::command(out, name, rest) {
        return Some(holes::DOWNLOAD.into());
    }
    if packages::command(out, name, rest) {
        return Some(hole(name).into());
    }
    files::command(out, name, rest, input).or_else(|| {
        unknown_program(out, rest);
        Some(hole(name).into())
    })
}

fn give_to_xargs(command: &mut Vec<String>, input: &str) {
    let words = input
        .split_whitespace()
        .take(MAX_ALTERNATIVES)
        .map(str::to_owned);
    if command.iter().any(|word| word.contains("{}")) {
        *command = command
            .iter()
            .flat_map(|word| match word.as_str() {
                "{}" => words.clone().collect(),
                _ => vec![word.clone()],
            })
            .collect();
    } else {
        command.extend(words);
    }
}

/// What `printf` prints. Its format is used again for as long as there are values.
pub fn printf(words: &[String]) -> String {
    let Some((format, values)) = words.split_first() else {
        return String::new();
    };
    let (format, mut values, mut printed) = (unescape(format), values.iter(), String::new());
    loop {
        let left = values.len();
        let mut rest = format.as_str();
        while let Some((before, directive)) = rest.split_once('%') {
            let letter = directive.trim_start_matches(|flag| "-+ #.0123456789".contains(flag));
            printed += before;
            rest = match letter.strip_prefix(|letter: char| letter.is_ascii_alphabetic()) {
                Some(after) => {
                    printed += values.next().map_or("", String::as_str);
                    after
                }
                None => {
                    printed.push('%');
                    directive.strip_prefix('%').unwrap_or(directive)
                }
            };
        }
        printed += rest;
        if values.len() == 0 || values.len() == left || printed.len() > MAX_TEXT_BYTES {
            return printed;
        }
    }
}

/// Fences hold output and prose too.
fn is_plausible_program(word: &str, arguments: &[String]) -> bool {
    // A name with an underscore is more often that of a function or a tool, unless it is given options.
    let marks = if arguments
        .iter()
        .any(|word| word.len() > 1 && word.starts_with('-') && word != "->")
    {
        "-.+_"
    } else {
        "-.+"
    };
    let name = file_name(word);
    let is_name =
        name.starts_with(|first: char| first.is_ascii_lowercase()) || listed("Rscript 7z", name);
    let is_slash_command = word.starts_with('/') && word.matches('/').count() == 1;
    let is_file = name.contains('.')
        && !name.ends_with(|last: char| last.is_ascii_digit())
        && !listed("sh exe", &extension(name));
    is_name
        && !is_slash_command
        && !is_file
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

/// The command that a wrapper runs.
fn unwrap(out: &mut Collector, name: &str, rest: &[String]) -> Option<Vec<String>> {
    let is_runner = listed(PROJECT_RUNNERS, name) && rest.first().is_some_and(|verb| verb == "run");
    let wrapper = WRAPPERS
        .split_ascii_whitespace()
        .find_map(|entry| entry.strip_prefix(name)?.strip_prefix(':'));
    let with_value = if is_runner { RUNNER_OPTIONS } else { wrapper? }.replace(',', " ");
    let mut start = usize::from(is_runner);
    while let Some(word) = rest.get(start) {
        let is_duration = name.ends_with("timeout")
            && (word.starts_with(|first: char| first.is_ascii_digit())
                || has_hole(word) && start == 0);
        if is_runner && word == "-m"
            || !word.starts_with('-') && !word.contains('=') && !is_duration
        {
            break;
        }
        start += if listed(&with_value, word) { 2 } else { 1 };
    }
    let (own, inner) = rest.split_at(start.min(rest.len()));
    for (name, value) in own.iter().filter_map(|word| word.split_once('=')) {
        packages::environment_setting(out, name, value);
    }
    if is_runner {
        packages::runner_options(out, &Line::parse(own, RUNNER_OPTIONS));
    }
    if name == "env" && inner.is_empty() && !out.in_documentation() {
        out.emit(Effect::with(
            Kind::EnvRead,
            crate::model::Target::Environment,
        ));
    }
    let needs_python = is_runner
        && inner
            .first()
            .is_some_and(|first| first.ends_with(".py") || first == "-m");
    Some(
        needs_python
            .then(|| "python3".to_owned())
            .into_iter()
            .chain(inner.iter().cloned())
            .collect(),
    )
}

/// In documentation, a URL given to some program is usually an example of what to give it.
pub fn unknown_program(out: &mut Collector, arguments: &[String]) {
    for word in arguments {
        let value = if word.starts_with('-') {
            word.split_once('=').map_or("", |(_, value)| value)
        } else {
            word
        };
        match is_url(value) {
            true if out.in_documentation() => out.mention_url(value),
            true => out.url(value),
            false => out.possible_path(value),
        }
    }
}
