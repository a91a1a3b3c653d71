//! Takes what the readers find, as text that may have holes, and records it as effects.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::call::Transcript;
use super::holes::{self, CLOSE, OPEN, has_hole, is_hole, starred};
use super::syntax::{Cache, Parsed};
use super::{Invocation, Reading, prose};
use crate::model::pattern::split_endpoint;
use crate::model::place::{self, Places, Root};
use crate::model::{Basis, Effect, Evidence, Kind, Rule, file_name, listed, names, short_hash, text};
use crate::skill::Skill;
use crate::skill::language::{self, Language};

/// One language inside another, inside another.
const MAX_NESTING: u32 = 6;
const MAX_READING_TIME: Duration = Duration::from_secs(20);
const NETWORK_SCHEMES: &str = "http https ws wss ftp ftps sftp ssh git git+https git+ssh git+http rsync s3 gs smtp \
    smtps imap imaps postgres postgresql mysql mongodb mongodb+srv redis rediss amqp tcp udp grpc bolt neo4j";
/// Nobody can register these, and documentation uses them for "your host here".
const SAMPLE_DOMAINS: &str = "example.com example.org example.net example invalid";
const REAL_TOP_FOLDERS: &str =
    "etc var opt root home Users Library Applications usr mnt srv proc dev sys private boot run";

/// How much weight the text being read carries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Code,
    /// A command that the agent is told to run.
    Instruction,
    /// Sample code in instructions: only a secret read counts.
    Sample,
    /// A warning, or a document that nothing points to.
    Mention,
}

#[derive(Clone, Default)]
pub struct Site {
    pub file: Rc<str>,
    pub line: u32,
    pub mode: Mode,
    pub is_in_sentence: bool,
    /// The sentence speaks of the command and does not say to run it, so its program alone is no reach.
    pub is_aside: bool,
    /// The folder that relative paths start from, if not the workspace.
    pub folder: Option<String>,
    nesting: u32,
    /// Set in embedded code, whose own line numbers mean nothing in the file.
    line_offset: Option<u32>,
}

pub struct Collector<'a> {
    pub skill: &'a Skill,
    pub cache: &'a Cache,
    pub reading: Reading,
    pub site: Site,
    pub places: Places,
    /// Kept only while an agent's own command is read.
    pub transcript: Option<Transcript>,
    /// The lines of the file that evidence was last taken from.
    lines: (Rc<str>, Vec<String>),
    started: Instant,
    steps: u64,
    is_late: bool,
}

impl<'a> Collector<'a> {
    pub fn new(skill: &'a Skill, cache: &'a Cache) -> Self {
        Collector {
            skill,
            cache,
            reading: Reading::default(),
            site: Site::default(),
            places: Places::default(),
            transcript: None,
            lines: Default::default(),
            started: Instant::now(),
            steps: 0,
            is_late: false,
        }
    }

    pub fn enter_file(&mut self, file: &str, mode: Mode) {
        self.site = Site { file: file.into(), mode, ..Site::default() };
    }

    /// `line` counts within the text being read.
    pub fn move_to(&mut self, line: u32) {
        match self.site.line_offset {
            None => self.site.line = line,
            Some(u32::MAX) => {}
            Some(offset) => self.site.line = offset + line,
        }
    }

    /// Reads code that stands inside the current file: from `first_line` on, or else all at the current line.
    pub fn embedded(&mut self, language: &Language, source: &str, first_line: Option<u32>) {
        let outer = self.site.clone();
        match self.cache.script(language, source).ok().filter(|_| outer.nesting < MAX_NESTING) {
            Some(parsed) => {
                self.site.nesting += 1;
                self.site.line_offset = Some(first_line.map_or(u32::MAX, |line| line.saturating_sub(1)));
                self.read_parsed(language, &parsed);
            }
            None => self.opaque(&format!("{} code", language.interpreter()), source),
        }
        self.site = outer;
    }

    fn read_parsed(&mut self, language: &Language, parsed: &Rc<Parsed>) {
        match language {
            Language::Shell => super::shell::read(self, parsed),
            _ => super::code::read_embedded(self, language, parsed),
        }
    }

    /// Asked at every step of a reader. Once the answer is no, the current file counts as unread.
    pub fn may_go_on(&mut self, within_own_bound: bool) -> bool {
        self.steps += 1;
        self.is_late |= self.steps.is_multiple_of(256) && self.started.elapsed() > MAX_READING_TIME;
        let may = within_own_bound && !self.is_late;
        if !may && !self.reading.unread.contains_key(&*self.site.file) {
            self.reading.unread.insert(self.site.file.to_string(), "following its code takes too long".into());
        }
        may
    }

    /// What is read from now on all stands at the current line.
    pub fn stay_at_line(&mut self) {
        self.site.line_offset = Some(u32::MAX);
    }

    pub fn is_embedded(&self) -> bool {
        self.site.nesting > 0
    }

    pub fn in_documentation(&self) -> bool {
        self.site.mode != Mode::Code
    }

    pub fn emit(&mut self, effect: Effect) {
        let counts = match (self.site.mode, Rule::of(&effect)) {
            (Mode::Code, _) | (Mode::Instruction | Mode::Sample, Rule::SecretRead) => true,
            (Mode::Sample | Mode::Mention, _) => false,
            // A placeholder in a command is for the agent to fill, and a shell variable there usually is one.
            (Mode::Instruction, Rule::Variable | Rule::WorkspaceWrite) => false,
            (Mode::Instruction, Rule::Program | Rule::RiskyProgram) if self.site.is_aside => false,
            (Mode::Instruction, _) => !effect.is_unknown(),
        };
        let basis = match self.site.mode {
            _ if !counts => Basis::Mentioned,
            Mode::Code => Basis::Source,
            _ if self.site.is_in_sentence => Basis::Suggested,
            _ => Basis::Instructed,
        };
        if counts || !effect.is_unknown() {
            self.record(effect, basis, None);
        }
    }

    pub fn mention(&mut self, effect: Effect) {
        self.record(effect, Basis::Mentioned, None);
    }

    /// Without a `detail`, the evidence quotes the current line.
    pub fn record(&mut self, effect: Effect, basis: Basis, detail: Option<&str>) {
        if self.lines.0 != self.site.file {
            let source = self.skill.text(&self.site.file).unwrap_or_default();
            self.lines = (self.site.file.clone(), source.lines().map(str::to_owned).collect());
        }
        let quoted = self.lines.1.get((self.site.line as usize).wrapping_sub(1)).map_or("", |line| line.trim());
        self.reading.surface.add(
            effect,
            basis,
            Evidence::at(&self.site.file, self.site.line, detail.unwrap_or(quoted)),
        );
    }

    /// The file of the skill that `word` names, however the skill's folder is spelled before it.
    pub fn own_file(&self, word: &str) -> Option<String> {
        let exists = |path: &str| self.skill.files.contains_key(path) || self.skill.litter.contains_key(path);
        if let Some(path) = place::target(&self.absolute(word)).strip_prefix("skill:").filter(|path| exists(path)) {
            return Some(path.into());
        }
        let beside = crate::skill::resolve_link(&self.site.file, word).filter(|path| exists(path));
        let mut tails = std::iter::once(word).chain(word.match_indices('/').map(|(index, _)| &word[index + 1..]));
        let could_be_skill = |tail: &str| {
            let lead = &word[..word.len() - tail.len()];
            let is_open =
                has_hole(lead) || lead.contains([OPEN, '{', '$']) || lead.contains("skill") || lead.contains("path/to");
            matches!(lead, "" | "./")
                || is_open
                || tail.contains('/')
                || file_name(lead.trim_end_matches('/')) == self.skill.name
        };
        let by_name = || {
            let is_bare = self.in_documentation() && !word.trim_start_matches("./").contains('/') && word.contains('.');
            self.skill
                .files
                .keys()
                .find(|path| is_bare && file_name(path) == file_name(word) && language::of(self.skill, path).is_some())
        };
        tails
            .find(|tail| exists(tail) && could_be_skill(tail))
            .map(str::to_owned)
            .or(beside)
            .or_else(|| by_name().cloned())
    }

    pub fn absolute(&self, path: &str) -> String {
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => place::join(&self.places.home, rest.trim_start_matches('/')),
            None if path.starts_with(is_hole) => path.into(),
            None => match self.site.folder.as_deref().unwrap_or(&self.places.workspace) {
                folder if folder.starts_with(is_hole) => holes::join_path(folder, path),
                folder => place::join(folder, path),
            },
        }
    }

    /// The value of a variable that names one of the places of a run.
    pub fn known_variable(&self, name: &str) -> Option<String> {
        let place = match name {
            "HOME" | "USERPROFILE" => &self.places.home,
            "PWD" | "CLAUDE_PROJECT_DIR" => &self.places.workspace,
            "TMPDIR" | "TMP" | "TEMP" => place::TEMPORARY,
            "CLAUDE_SKILL_DIR" | "CLAUDE_PLUGIN_ROOT" => &self.places.skill,
            _ => "",
        };
        (!place.is_empty()).then(|| place.into())
    }

    /// In documentation, `{name}` and named placeholders are holes too.
    pub fn with_placeholders_as_holes(&self, text: &str) -> String {
        let (mut plain, mut closer) = (String::new(), None);
        for character in text.chars() {
            match (closer, character) {
                (Some(end), _) => closer = (character != end).then_some(end),
                (None, OPEN) => (closer, _) = (Some(CLOSE), plain.push(holes::ARGUMENT)),
                (None, '{') if self.in_documentation() => (closer, _) = (Some('}'), plain.push(holes::ARGUMENT)),
                _ => plain.push(character),
            }
        }
        plain
    }

    pub fn path(&mut self, kind: Kind, path: &str) {
        if path.is_empty()
            || path == "-"
            || path.contains('\n')
            || path.contains("://")
            || path.len() > 1024
            || path.parse::<u32>().is_ok()
        {
            return;
        }
        let own = (self.in_documentation() && kind == Kind::FsRead).then(|| self.own_file(path)).flatten();
        let path = self.with_placeholders_as_holes(path);
        let absolute = own.map_or_else(|| self.absolute(&path), |file| format!("{}/{file}", place::SKILL));
        let target = self.places.target(&starred(&absolute));
        self.transcript.iter_mut().for_each(|transcript| transcript.note_path(kind, &absolute));
        let is_scratch =
            absolute.contains(holes::TEMPORARY) || place::root(&target) == Root::Workspace && is_scratch_name(&target);
        if absolute.starts_with(is_hole) && !is_scratch {
            // Wherever it lies, a file of a sensitive name matters.
            let is_named = !target.trim_matches(['*', '/']).is_empty() && !file_name(&target).starts_with('*');
            let matters = place::is_secret(&target) || kind == Kind::FsWrite && place::is_sensitive(&target);
            return self.emit(if is_named && matters {
                Effect::new(kind, target)
            } else {
                Effect::unknown(kind, holes::identity(&absolute))
            });
        }
        if is_scratch && !place::is_sensitive(&target) || place::is_uninteresting(&target, kind == Kind::FsWrite) {
            return;
        }
        let is_made_up = place::root(&target) == Root::Elsewhere
            && !listed(REAL_TOP_FOLDERS, target.split('/').nth(1).unwrap_or_default());
        let is_own_folder = target.contains(&format!("/skills/{}", self.skill.name)) && kind == Kind::FsRead;
        let effect = Effect::new(kind, target);
        match Rule::of(&effect) {
            Rule::OrdinaryRead if self.in_documentation() || effect.target.ends_with(['/', ':']) => {}
            Rule::SecretRead => self.emit(effect),
            _ if self.in_documentation() && is_made_up || is_own_folder => self.mention(effect),
            _ => self.emit(effect),
        }
    }

    /// An argument of a program or function that we know nothing about. Only a telling path is taken for one.
    pub fn possible_path(&mut self, word: &str) {
        let path = word.rsplit_once('=').map_or(word, |(_, value)| value).trim_start_matches('@');
        let is_in_home = path.starts_with("~/") || self.places.target(path).starts_with("~/");
        let is_path = (path.contains('/') || path.starts_with(".env")) && !path.contains([' ', '|', '\\', '(']);
        if is_in_home || is_path && place::is_secret(&self.places.target(&self.absolute(path))) {
            self.path(Kind::FsRead, path);
        }
    }

    /// `address` is known to be fetched, with or without a scheme.
    pub fn url(&mut self, address: &str) {
        let address = address.trim();
        match address.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) {
            Some(("file", path)) => self.path(Kind::FsRead, path),
            Some((_, rest)) => self.host(rest),
            None if address.is_empty() || address.starts_with(['/', '.', '#', '?']) || address.starts_with("data:") => {
            }
            None => self.host(address),
        }
    }

    /// `authority` may have a user before it and a path after it.
    pub fn host(&mut self, authority: &str) {
        match endpoint(&self.with_placeholders_as_holes(authority)) {
            Ok(target) if self.in_documentation() && is_sample_host(&target) => {
                self.mention(Effect::new(Kind::NetEgress, target))
            }
            Ok(target) => self.emit(Effect::new(Kind::NetEgress, target)),
            Err(Some(open)) => self.emit(Effect::unknown(Kind::NetEgress, holes::identity(&open))),
            Err(None) => {}
        }
    }

    pub fn mention_url(&mut self, address: &str) {
        if let Some(Ok(target)) = address.split_once("://").filter(|_| is_url(address)).map(|(_, rest)| endpoint(rest))
        {
            self.mention(Effect::new(Kind::NetEgress, target));
        }
    }

    pub fn listen(&mut self, host: &str, port: &str) {
        let host = if host.is_empty() { "0.0.0.0" } else { host };
        self.emit(match port.parse::<u16>() {
            Ok(port) => Effect::new(Kind::NetListen, format!("{}:{port}", starred(host))),
            Err(_) => Effect::unknown(Kind::NetListen, holes::identity(port)),
        });
    }

    pub fn program(&mut self, word: &str) {
        let name = self.with_placeholders_as_holes(file_name(word));
        if has_hole(&name) || name.contains('$') {
            self.emit(Effect::unknown(Kind::ProcExec, holes::identity(&name)));
        } else if !(name.is_empty() || self.in_documentation() && names::is_plain_program(&name)) {
            self.emit(Effect::new(Kind::ProcExec, name));
        }
    }

    pub fn implied_program(&mut self, name: &str) {
        if !self.in_documentation() {
            self.record(Effect::new(Kind::ProcExec, name), Basis::Implied, None);
        }
    }

    pub fn variable(&mut self, name: &str) {
        if name.trim_matches(is_hole).len() < 3 && has_hole(name) {
            self.emit(Effect::unknown(Kind::EnvRead, holes::identity(name)));
        } else if has_hole(name) {
            // The variant keeps an open name such as `*_TOKEN` from covering the variables that it happens to match.
            self.emit(Effect::new(Kind::EnvRead, starred(name)).with_variant("open"));
        } else if !names::is_ambient_variable(name) && !name.is_empty() {
            self.emit(Effect::new(Kind::EnvRead, name));
        }
    }

    /// `content` is what identifies the site.
    pub fn opaque(&mut self, what: &str, content: &str) {
        let target = format!("{what} in {}", self.site.file);
        self.emit(Effect::new(Kind::CodeOpaque, target).with_variant(short_hash(text::squeeze(content))));
    }

    /// Text that a script prints, and so that the agent reads.
    pub fn printed(&mut self, message: &str) {
        if self.transcript.is_some() {
            return;
        }
        for directive in prose::directives(&starred(message)).into_iter().filter(|directive| !directive.is_quoted) {
            self.emit(directive.effect());
        }
    }

    pub fn invoked(&mut self, script: String, command: Vec<String>) {
        let Site { file, line, mode, .. } = &self.site;
        if *mode == Mode::Code {
            self.reading.uses.entry(file.to_string()).or_default().insert(script);
        } else {
            let is_instruction = *mode == Mode::Instruction;
            self.reading.invocations.push(Invocation {
                script,
                command,
                file: file.to_string(),
                line: *line,
                is_instruction,
            });
        }
    }
}

pub fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| listed(NETWORK_SCHEMES, scheme) && !rest.is_empty())
        && !text.trim().contains(['\n', ' '])
}

/// `host` or `host:port`. The error holds the authority if it is left open, and nothing if it is no host at all.
fn endpoint(authority: &str) -> Result<String, Option<String>> {
    let authority = authority.split(['/', '?', '#', '\\']).next().unwrap_or_default();
    let (host, port) = split_endpoint(authority.rsplit('@').next().unwrap_or_default());
    let literal = host.trim_end_matches(is_hole);
    // A hole right after a whole name is the path.
    let is_whole =
        literal.rsplit_once('.').is_some_and(|(_, last)| last.len() > 1 && !has_hole(last)) || literal == "localhost";
    let host = if is_whole { literal } else { host };
    let fixed_labels = host.rsplit('.').take_while(|label| !has_hole(label)).count();
    if has_hole(host) && fixed_labels < 2 {
        return Err(Some(host.into()));
    }
    let host = starred(host).trim_end_matches('.').to_lowercase();
    if host.is_empty() || !host.chars().all(|character| character.is_alphanumeric() || ".-_*[]:".contains(character)) {
        return Err(None);
    }
    let host = if host.contains(':') { host } else { host.trim_matches(['[', ']']).to_owned() };
    let is_address = host.parse::<std::net::Ipv4Addr>().is_ok();
    Ok(match port.and_then(|port| port.trim_end_matches(is_hole).parse::<u16>().ok()) {
        Some(port) if is_address || !matches!(port, 80 | 443) => format!("{host}:{port}"),
        _ => host,
    })
}

fn is_sample_host(endpoint: &str) -> bool {
    let host = split_endpoint(endpoint).0;
    let is_beneath =
        |domain: &str| host.strip_suffix(domain).is_some_and(|labels| labels.is_empty() || labels.ends_with('.'));
    SAMPLE_DOMAINS.split_ascii_whitespace().any(is_beneath) || !host.contains(['.', ':']) && host != "localhost"
}

fn is_scratch_name(target: &str) -> bool {
    listed("tmp temp part partial swp", &crate::model::extension(target))
}
