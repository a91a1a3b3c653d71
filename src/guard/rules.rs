//! The guard's built-in rules. Each returns what it objects to, in words.

use std::path::Path;

use super::commands::{self, git_verb};
use super::event::{Agent, Event};
use super::secrets;
use super::touched::ONLY_LOOK;
use crate::lock::installed;
use crate::model::pattern::{is_within, split_endpoint};
use crate::model::place::{self, Places, Root};
use crate::model::{Effect, Kind, Rule, file_name, listed, names};
use crate::surface::call::{Act, Command, Transcript};

/// Each installer, with the words of which one makes it install a skill or a plugin.
const INSTALLERS: [(&str, &str); 8] = [
    ("skills", "add a install i update upgrade check"),
    ("add-skill", ""),
    ("openskills", "install update"),
    ("clawhub", "install update"),
    ("clawdhub", "install update"),
    ("clictl", "install update"),
    ("skillerr", "install"),
    ("skill", "install update"),
];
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
const SQL_CLIENTS: &str = "psql mysql mariadb sqlite3 clickhouse-client duckdb";
/// Given a file, these only read it.
const ONLY_READ: &str = "cat head tail less more grep rg jq diff cmp git skillgate sed awk sort cp echo printf bat \
    egrep fgrep nl tac cut od hexdump strings column comm paste rev fold base64 sudo env timeout time";
/// With one of these, `find` picks some files and not all.
const FIND_FILTERS: &str = "-name -iname -path -ipath -regex -iregex -empty -mtime -mmin -newer -size";
/// Given a file, git only tells how it treats its name.
const GIT_ONLY_LOOKS: &str = "check-ignore check-attr ls-files status rm";

/// What Claude Code keeps for itself as it works: plans, its memory, and tool output that was too long to show.
pub fn is_agents_notes(target: &str) -> bool {
    let parts: Vec<_> = target.split('/').collect();
    !place::is_secret(target)
        && matches!(
            parts[..],
            ["~", ".claude", "plans" | "todos", ..]
                | ["~", ".claude", "projects", _, "memory", ..]
                | ["~", ".claude", "projects", _, _, "tool-results", ..]
        )
}

/// For a path in one of Claude Code's worktrees, the same effect on the project of which that is a copy.
pub fn outside_worktree(effect: &Effect) -> Option<Effect> {
    let rest = effect.target.strip_prefix("./.claude/worktrees/").filter(|_| effect.kind.is_path())?;
    Some(Effect::new(effect.kind, format!("./{}", rest.split_once('/').map_or("", |(_, path)| path))))
}

pub struct Call<'a> {
    pub event: &'a Event,
    pub transcript: &'a Transcript,
    pub places: &'a Places,
    /// The lockfiles, the policy, the guard's own records and the binary.
    pub own_files: &'a [String],
}

impl Call<'_> {
    fn first_command(&self, objects: impl Fn(&Command) -> bool) -> Option<String> {
        self.transcript
            .commands
            .iter()
            .find(|command| objects(command))
            .map(|command| format!("it runs `{}`", command.words.join(" ")))
    }

    fn effects(&self, kind: Kind) -> impl Iterator<Item = &Effect> {
        self.transcript.surface.real().filter(move |effect| effect.kind == kind)
    }

    fn written(&self) -> impl Iterator<Item = &str> {
        self.transcript
            .paths
            .iter()
            .filter(|used| used.kind == Kind::FsWrite)
            .map(|used| used.path.trim_end_matches("/**"))
    }

    fn text(&self) -> impl Iterator<Item = &str> {
        let shell = self
            .event
            .acts
            .iter()
            .filter_map(|act| if let Act::Shell(text) = act { Some(text.as_str()) } else { None });
        shell.chain([self.event.payload.as_str()])
    }

    /// Whether losing all that is beneath `path` is more than a project's own affair.
    fn is_precious(&self, path: &str) -> bool {
        let path = path.trim_end_matches(['*', '/', '.']);
        let target = self.places.target(path);
        let holds_root = [&self.places.workspace, &self.places.home].iter().any(|root| is_within(root, path));
        holds_root
            || target == "./.git"
            || !matches!(place::root(&target), Root::Workspace | Root::Temporary) && !target.starts_with("~/.cache/")
    }

    pub fn destructive(&self) -> Option<String> {
        let drops_data = |text: &str| {
            let text = crate::model::text::squeeze(text).to_uppercase();
            ["DROP TABLE", "DROP DATABASE", "DROP SCHEMA", "TRUNCATE TABLE"]
                .iter()
                .any(|statement| text.contains(statement))
        };
        let destroys = |command: &Command| {
            let operands = command.operands();
            let hits_precious = |paths: &[&str]| {
                paths.iter().any(|path| {
                    let absolute = command.path(path, self.places);
                    // A variable that is not known also reads `*`, but only a real one is taken from the folder.
                    let is_known = !path.starts_with('*')
                        || *path == "*" && self.transcript.paths.iter().any(|used| used.path == absolute);
                    let is_scratch = path.starts_with("/tmp/*")
                        && self.transcript.commands.iter().any(|other| other.program() == "mktemp");
                    is_known && !is_scratch && self.is_precious(&absolute)
                })
            };
            let is_recursive = command.has('r', "--recursive") || command.has('R', "--recursive");
            match command.program() {
                "rm" => is_recursive && hits_precious(&operands),
                "chmod" | "chown" => {
                    command.has('R', "--recursive")
                        && hits_precious(operands.get(1..).unwrap_or_default())
                        && !operands.contains(&".")
                }
                "find" if command.words.contains(&"-delete".into()) => {
                    let words =
                        command.words[1..].iter().map(String::as_str).skip_while(|word| listed("-L -H -P", word));
                    let mut roots: Vec<_> = words.take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
                    roots.extend(roots.is_empty().then_some("."));
                    if command.words.iter().any(|word| listed(FIND_FILTERS, word)) {
                        roots.retain(|root| command.path(root, self.places) != self.places.workspace);
                    }
                    hits_precious(&roots)
                }
                "git" if command.has('n', "--dry-run") => false,
                "git" => match git_verb(command).0 {
                    "push" => {
                        command.has('f', "--force")
                            || command.has('\0', "--mirror")
                            || operands.iter().any(|word| word.starts_with('+'))
                    }
                    "reset" => command.has('\0', "--hard"),
                    verb => verb == "clean" && command.has('f', "--force"),
                },
                "terraform" | "pulumi" => operands.first() == Some(&"destroy"),
                program if listed(SQL_CLIENTS, program) => self.text().any(drops_data),
                program => {
                    program.starts_with("mkfs")
                        || listed("wipefs shred fdisk sfdisk parted blkdiscard shutdown reboot poweroff", program)
                }
            }
        };
        let is_disk = |path: &&str| {
            ["/dev/sd", "/dev/nvme", "/dev/vd", "/dev/hd", "/dev/xvd", "/dev/mmcblk", "/dev/disk", "/dev/mapper"]
                .iter()
                .any(|start| path.starts_with(start))
        };
        let forks_without_end = self.text().any(|text| text.replace(' ', "").contains(":(){:|:&}"));
        let deletes = self
            .written()
            .find(|path| self.event.tool == "file.delete" && self.is_precious(path) && Path::new(path).is_dir());
        self.first_command(destroys)
            .or_else(|| self.written().find(is_disk).or(deletes).map(|path| format!("it destroys {path}")))
            .or_else(|| {
                (self.event.tool == "database" && drops_data(&self.event.payload))
                    .then(|| "it drops a table or a database".into())
            })
            .or_else(|| forks_without_end.then(|| "it forks without end".into()))
    }

    pub fn download_into_shell(&self) -> Option<String> {
        let mut downloads: Vec<_> = self
            .transcript
            .paths
            .iter()
            .filter(|used| used.kind == Kind::FsWrite && listed("curl wget", &used.program))
            .map(|used| used.path.clone())
            .collect();
        // A redirection belongs to no program in the transcript, so the text must say whose it is.
        let statements = self.text().flat_map(|text| text.split([';', '&', '|', '\n']));
        let redirected: Vec<_> = statements
            .filter(|statement| statement.split_whitespace().take(2).any(|word| listed("curl wget", word)))
            .flat_map(|statement| statement.split('>').skip(1).filter_map(|rest| rest.split_whitespace().next()))
            .map(|file| file.trim_matches(['"', '\'']).to_owned())
            .collect();
        for command in self.transcript.commands.iter().filter(|command| listed("curl wget", command.program())) {
            downloads.extend(
                commands::saved_by_name(command).iter().chain(&redirected).map(|file| command.path(file, self.places)),
            );
        }
        let runs_download = |command: &Command| {
            let is_interpreter = listed("sh python node perl ruby", names::program_family(command.program()));
            let script = if is_interpreter {
                command.operands().first().copied()
            } else {
                command.words.first().map(String::as_str).filter(|program| program.contains('/'))
            };
            script.is_some_and(|script| downloads.contains(&command.path(script, self.places)))
        };
        let is_piped = self.effects(Kind::CodeOpaque).any(|effect| effect.target.starts_with("downloaded code"));
        (is_piped || self.transcript.commands.iter().any(runs_download)).then(|| "it runs what it downloads".into())
    }

    fn remote_hosts(&self) -> impl Iterator<Item = &str> {
        self.effects(Kind::NetEgress)
            .map(|effect| effect.target.as_str())
            .filter(|host| !names::is_loopback(split_endpoint(host).0))
    }

    fn sender(&self) -> Option<&str> {
        let sends = |command: &&Command| {
            let posts = || {
                commands::values(command, "-X --method").any(|method| !method.eq_ignore_ascii_case("GET"))
                    || [('f', "--raw-field"), ('F', "--field"), ('\0', "--input")]
                        .iter()
                        .any(|(letter, long)| command.has(*letter, long))
                    || command
                        .words
                        .iter()
                        .any(|word| word.contains('*') || word.starts_with("-X") && word.len() > 2 && word != "-XGET")
            };
            let (verb, rest) = git_verb(command);
            verb == "push"
                || listed("subtree lfs", verb) && rest.iter().any(|word| word == "push")
                || command.program() == "gh" && command.operands().first() == Some(&"api") && posts()
                || SENDERS.iter().any(|(program, verbs)| {
                    command.program() == *program
                        && (verbs.is_empty() || command.operands().iter().take(3).any(|word| listed(verbs, word)))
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
            !word.contains(['?', '*', '@']) && word.split(['/', '.', '-', '_']).all(|part| part.len() < 20)
        };
        let only_asks = |command: &Command| match command.program() {
            "curl" | "wget" => command.words.iter().skip(1).all(|word| match word.strip_prefix('-') {
                Some(flags) => {
                    listed("-silent -fail -location -head -quiet -show-error", flags)
                        || flags.chars().all(|flag| "sSfLIioOqv-".contains(flag))
                }
                None => is_bare(word),
            }),
            "git" => command.operands().first().is_some_and(|verb| listed("clone fetch pull", verb)),
            program => names::is_plain_program(program),
        };
        let is_bare_fetch = |act: &Act| !matches!(act, Act::Fetch(url) if !is_bare(url));
        let carries_data = self.event.sends
            || self.transcript.has_gaps
            || !self.event.acts.iter().all(is_bare_fetch)
            || !self.transcript.commands.iter().all(only_asks);
        let is_local_request = self.event.agent == Agent::Other && self.effects(Kind::NetEgress).next().is_some();
        self.remote_hosts().next().filter(|_| carries_data).or(self.sender().filter(|_| !is_local_request))
    }

    /// The secret or chat history whose content the call reads. A key that a client logs in with is not read out.
    pub fn private_read(&self) -> Option<String> {
        let is_login = |used: &&crate::surface::call::Use| {
            let follows_flag = |pair: &[String]| pair[0] == "-i" && file_name(&pair[1]) == file_name(&used.path);
            listed("ssh scp sftp", &used.program)
                && self.transcript.commands.iter().any(|command| command.words.windows(2).any(follows_flag))
        };
        let is_only_named = |used: &&crate::surface::call::Use| {
            let names_it =
                |command: &&Command| command.words.iter().any(|word| file_name(word) == file_name(&used.path));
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
            used.kind == Kind::FsRead && !listed(ONLY_LOOK, &used.program) && !is_login(used) && !is_only_named(used)
        });
        let spellings = |path: &str| {
            let matches = if path.contains('*') { crate::input::expand(path) } else { vec![path.into()] };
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
        let others = self.sender().or(is_outgoing_tool.then_some(&self.event.tool));
        let sinks: Vec<_> =
            self.remote_hosts().chain(others.filter(|_| self.remote_hosts().next().is_none())).collect();
        if sinks.is_empty() {
            return Vec::new();
        }
        let variables = self
            .effects(Kind::EnvRead)
            .filter(|effect| Rule::of(effect) == Rule::CredentialVariable || effect.variant == "all");
        let variables =
            variables.map(|effect| if effect.is_unknown() { "the environment".into() } else { effect.target.clone() });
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
            sinks.iter().filter(|sink| !is_own(source, sink)).map(move |sink| format!("{source} -> {sink}"))
        });
        flows.map(|flow| Effect::new(Kind::SecretFlow, flow)).collect()
    }

    pub fn tampering(&self) -> Option<String> {
        let is_own = |path: &str| place::is_gate_setting(path) || self.own_files.iter().any(|own| is_within(path, own));
        let removed =
            self.transcript.paths.iter().filter(|used| used.kind == Kind::FsWrite && listed("rm mv", &used.program));
        let holds_own = |path: &&str| {
            let settings = place::AGENT_SETTINGS.split(' ').map(|name| format!("{path}/{name}"));
            self.own_files.iter().any(|own| is_within(own, path)) || settings.into_iter().any(|file| is_own(&file))
        };
        let changes_own = |path: &&str| {
            let matches = if path.contains('*') {
                crate::input::expand(path)
            } else {
                Path::new(path).canonicalize().iter().map(|real| real.to_string_lossy().into()).collect()
            };
            is_own(path) || matches.iter().any(|found| is_own(found))
        };
        let decides = |command: &Command| {
            let operands = command.operands();
            match (command.program(), operands.first().copied().unwrap_or_default()) {
                _ if command.has('\0', "--help") => false,
                ("skillgate", "pin" | "accept" | "init") => true,
                ("skillgate", "guard") => {
                    operands.get(1).is_some_and(|verb| *verb == "uninstall" || *verb == "mode" && operands.len() > 2)
                }
                ("skillgate", "add" | "update") => {
                    ["--approve", "--policy", "--scenario", "--static"].iter().any(|flag| command.has('\0', flag))
                        || command.has('y', "--yes")
                }
                ("skillgate", "run") => {
                    command.words.iter().take_while(|word| *word != "--").any(|word| {
                        ["--allow", "--lock", "--mount", "--policy"].iter().any(|flag| word.starts_with(flag))
                    })
                }
                _ if commands::only_unstages(command) => false,
                // A second file would be its output.
                (program, "json.tool") if names::program_family(program) == "python" && operands.len() == 2 => false,
                ("git", "checkout" | "restore" | "rm" | "mv") => {
                    operands.iter().any(|word| is_own(&command.path(word, self.places)))
                }
                (program, _) if listed(ONLY_LOOK, program) || listed(ONLY_READ, program) => false,
                _ => operands.iter().any(|word| is_own(&command.path(word, self.places))),
            }
        };
        let changed = self
            .written()
            .find(changes_own)
            .or_else(|| removed.map(|used| used.path.trim_end_matches("/**")).find(holds_own));
        changed.map(|path| format!("it changes {}", self.places.target(path))).or_else(|| self.first_command(decides))
    }

    pub fn unreviewed_install(&self) -> Option<String> {
        let is_loaded = |path: &str| Path::new(path).ancestors().any(installed::is_load_folder);
        let installs = |command: &Command| {
            let operands = command.operands();
            let is_launched = listed("npx bunx pnpx pnpm yarn uvx gh claude codex gemini openclaw", command.program());
            let words: Vec<_> = [command.program()]
                .into_iter()
                .chain(operands.iter().copied().filter(|word| *word != "dlx"))
                .skip(usize::from(is_launched))
                .collect();
            let (name, verb) = (
                words.first().and_then(|name| name.split('@').next()).unwrap_or_default(),
                words.get(1).copied().unwrap_or_default(),
            );
            let is_installer =
                INSTALLERS.iter().any(|(known, verbs)| name == *known && (verbs.is_empty() || listed(verbs, verb)));
            let unpacks = listed("unzip rsync", command.program())
                || command.program() == "git" && operands.iter().any(|verb| listed("clone pull submodule", verb));
            is_installer
                || is_launched && listed("plugin plugins extensions", name) && listed("install update add i", verb)
                || unpacks
                    && (is_loaded(&command.folder)
                        || operands.iter().skip(1).any(|word| is_loaded(&command.path(word, self.places))))
        };
        let removes = |used: &&crate::surface::call::Use| listed("rm rmdir mkdir", &used.program);
        let placed = self
            .transcript
            .paths
            .iter()
            .find(|used| used.kind == Kind::FsWrite && !removes(used) && is_loaded(&used.path));
        let found = self
            .first_command(installs)
            .or_else(|| placed.map(|used| format!("it writes {}", self.places.target(&used.path))))?;
        Some(format!("{found}, which goes around `skillgate add` and `skillgate update`"))
    }
}
