//! The rules against sending a secret, in one call or over two.

use std::path::Path;

use super::{Call, is_agents_notes};
use crate::guard::commands::{self, git_verb};
use crate::guard::event::Caller;
use crate::guard::secrets;
use crate::guard::touched::ONLY_LOOK;
use crate::host;
use crate::model::matching::split_endpoint;
use crate::model::{Effect, Flow, Kind, Rule, Target, file_name, listed, names, place};
use crate::surface::call::{Act, Command, Use};

/// These send whatever they are given, to a host that the command line need not name.
const SENDERS: [(&str, &str); 7] = [
    ("gh", "create comment edit upload"),
    ("aws", "cp sync mv put-object"),
    ("gsutil", "cp rsync"),
    ("rclone", "copy sync move"),
    ("npm", "publish"),
    ("mail", ""),
    ("sendmail", ""),
];
/// Given a file, git only tells how it treats its name.
const GIT_ONLY_LOOKS: &str = "check-ignore check-attr ls-files status rm";

impl Call<'_> {
    fn remote_hosts(&self) -> impl Iterator<Item = &str> {
        self.effects(Kind::NetEgress)
            .map(|effect| effect.text())
            .filter(|host| !names::is_loopback(split_endpoint(host).0))
    }

    fn sender(&self) -> Option<&str> {
        let sends = |command: &&Command| {
            let posts = || {
                commands::values(command, "-X --method")
                    .any(|method| !method.eq_ignore_ascii_case("GET"))
                    || [('f', "--raw-field"), ('F', "--field"), ('\0', "--input")]
                        .iter()
                        .any(|(letter, long)| command.has(*letter, long))
                    || command.words.iter().any(|word| {
                        word.contains('*')
                            || word.starts_with("-X") && word.len() > 2 && word != "-XGET"
                    })
            };
            let (verb, rest) = git_verb(command);
            verb == "push"
                || listed("subtree lfs", verb) && rest.iter().any(|word| word == "push")
                || command.program() == "gh"
                    && command.operands().first() == Some(&"api")
                    && posts()
                || SENDERS.iter().any(|(program, verbs)| {
                    command.program() == *program
                        && (verbs.is_empty()
                            || command
                                .operands()
                                .iter()
                                .take(3)
                                .any(|word| listed(verbs, word)))
                })
        };
        self.transcript
            .commands
            .iter()
            .find(sends)
            .map(Command::program)
            .or(self.event.sends.then_some(&self.event.tool))
    }

    /// Where the call sends data. Asking for a short, plain address carries none.
    pub fn recipient(&self) -> Option<&str> {
        let is_bare = |word: &str| {
            !word.contains(['?', '*', '@'])
                && word.split(['/', '.', '-', '_']).all(|part| part.len() < 20)
        };
        let only_asks = |command: &Command| match command.program() {
            "curl" | "wget" => {
                command
                    .words
                    .iter()
                    .skip(1)
                    .all(|word| match word.strip_prefix('-') {
                        Some(flags) => {
                            listed("-silent -fail -location -head -quiet -show-error", flags)
                                || flags.chars().all(|flag| "sSfLIioOqv-".contains(flag))
                        }
                        None => is_bare(word),
                    })
            }
            "git" => command
                .operands()
                .first()
                .is_some_and(|verb| listed("clone fetch pull", verb)),
            program => names::is_plain_program(program),
        };
        let is_bare_fetch = |act: &Act| !matches!(act, Act::Fetch(url) if !is_bare(url));
        let carries_data = self.event.sends
            || self.transcript.has_gaps
            || !self.event.acts.iter().all(is_bare_fetch)
            || !self.transcript.commands.iter().all(only_asks);
        let is_local_request =
            self.event.agent == Caller::Other && self.effects(Kind::NetEgress).next().is_some();
        self.remote_hosts()
            .next()
            .filter(|_| carries_data)
            .or(self.sender().filter(|_| !is_local_request))
    }

    /// The secret or chat history whose content the call reads. A key that a client logs in with is not read out.
    pub fn private_read(&self) -> Option<String> {
        let is_login = |used: &&Use| {
            let follows_flag =
                |pair: &[String]| pair[0] == "-i" && file_name(&pair[1]) == file_name(&used.path);
            listed("ssh scp sftp", &used.program)
                && self
                    .transcript
                    .commands
                    .iter()
                    .any(|command| command.words.windows(2).any(follows_flag))
        };
        let is_only_named = |used: &&Use| {
            let names_it = |command: &&Command| {
                command
                    .words
                    .iter()
                    .any(|word| file_name(word) == file_name(&used.path))
            };
            used.program == "git"
                && self
                    .transcript
                    .commands
                    .iter()
                    .filter(|command| command.program() == "git")
                    .filter(names_it)
                    .all(|command| listed(GIT_ONLY_LOOKS, git_verb(command).0))
        };
        let reads = self.transcript.paths.iter().filter(|used| {
            used.kind == Kind::FsRead
                && !listed(ONLY_LOOK, &used.program)
                && !is_login(used)
                && !is_only_named(used)
        });
        let spellings = |path: &str| {
            let matches = if path.contains('*') {
                host::expand(path)
            } else {
                vec![path.into()]
            };
            let real: Vec<_> = matches
                .iter()
                .filter_map(|path| Path::new(path).canonicalize().ok())
                .map(|real| real.to_string_lossy().into_owned())
                .collect();
            [path.to_owned()].into_iter().chain(matches).chain(real)
        };
        let is_private = |target: &String| {
            (place::is_secret(target) || place::is_chat_history(target))
                && !target.ends_with(".pub")
                && !is_agents_notes(target)
        };
        reads
            .flat_map(|used| commands::spellings(&used.path))
            .flat_map(|path| spellings(&path))
            .map(|path| self.places.target(&path))
            .find(is_private)
    }

    /// Each as a `secret.flow`, so that a policy or a pin can accept it.
    pub fn secrets_in_request(&self) -> Vec<Effect> {
        let is_outgoing_tool = !self.event.payload.is_empty()
            && self.event.tool != "database"
            && self.effects(Kind::NetEgress).next().is_none();
        let others = self
            .sender()
            .or(is_outgoing_tool.then_some(&self.event.tool));
        let sinks: Vec<_> = self
            .remote_hosts()
            .chain(others.filter(|_| self.remote_hosts().next().is_none()))
            .collect();
        if sinks.is_empty() {
            return Vec::new();
        }
        let variables = self.effects(Kind::EnvRead).filter(|effect| {
            Rule::of(effect) == Rule::CredentialVariable
                || matches!(effect.target, Target::Environment)
        });
        let variables = variables.map(|effect| {
            if effect.is_open() {
                "the environment".into()
            } else {
                effect.text().to_owned()
            }
        });
        let sources: Vec<_> = self
            .text()
            .flat_map(secrets::find)
            .map(|secret| secret.owner)
            .chain(variables)
            .chain(self.private_read())
            .collect();
        let is_own = |source: &str, sink: &str| {
            !source.contains('/')
                && (names::is_own_key(source, sink)
                    || listed("gh git aws npm", sink) && names::is_credential_variable(source))
        };
        let flows = sources.iter().flat_map(|source| {
            sinks
                .iter()
                .filter(|sink| !is_own(source, sink))
                .map(move |sink| Flow::new(source, sink))
        });
        flows
            .map(|flow| Effect::with(Kind::SecretFlow, Target::Flow(flow)))
            .collect()
    }
}
