//! What the readers share while they read one skill, and how an effect gets into its surface.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use skillgate_catalogue::variables::VARIABLES;

use super::site::{LineMap, Site};
use super::voice::Voice;
use crate::model::account::Cause;
use crate::model::place::{self, Places};
use crate::model::text::printable;
use crate::model::{Basis, Effect, Evidence};
use crate::skill::Skill;
use crate::skill::language::Language;
use crate::surface::document::Lines;
use crate::surface::holes::{self, CLOSE, OPEN};
use crate::surface::reading::Reading;
use crate::surface::syntax::{Cache, Parsed};
use crate::surface::transcript::Transcript;

/// A backstop: each reader bounds its own steps.
const MAX_READING_TIME: Duration = Duration::from_secs(60);

/// Reads code of any language that stands inside other text.
pub type ReadEmbedded = fn(&mut Collector, &Language, &Rc<Parsed>);

pub struct Collector<'a> {
    pub skill: &'a Skill,
    pub cache: &'a Cache,
    pub reading: Reading,
    pub site: Site,
    pub places: Places,
    /// Filled only while an agent's own call is read.
    pub transcript: Transcript,
    pub(super) read_embedded: ReadEmbedded,
    /// Variables that the shell script being read has set for its children.
    pub exported: BTreeSet<String>,
    /// The shell text of the agent's call that is being read.
    pub typed: Option<Rc<Parsed>>,
    /// Open targets, as they are first found. The call that gave one takes it from here, and names it.
    pub unnamed: Vec<Effect>,
    /// How many wrappers enclose the command being read.
    pub commands_deep: u32,
    /// What each script or document has written so far, by absolute path.
    pub(super) written: BTreeMap<(Rc<str>, String), String>,
    /// Data files of which some use could not be followed.
    pub(super) lost: BTreeSet<String>,
    /// The text of each file that evidence was taken from.
    quoted: HashMap<Rc<str>, (Cow<'a, str>, Lines)>,
    /// What scripts have printed, and at which file and line.
    pub(super) printed: HashSet<(Rc<str>, u32, String)>,
    started: Instant,
    steps: u64,
    is_late: bool,
}

impl<'a> Collector<'a> {
    pub fn new(skill: &'a Skill, cache: &'a Cache, read_embedded: ReadEmbedded) -> Self {
        Collector {
            skill,
            cache,
            reading: Reading::default(),
            site: Site::default(),
            places: Places::default(),
            transcript: Transcript::default(),
            read_embedded,
            exported: BTreeSet::new(),
            typed: None,
            unnamed: Vec::new(),
            commands_deep: 0,
            written: BTreeMap::new(),
            lost: BTreeSet::new(),
            quoted: HashMap::new(),
            printed: HashSet::new(),
            started: Instant::now(),
            steps: 0,
            is_late: false,
        }
    }

    pub fn enter_file(&mut self, file: &str, voice: Voice) {
        self.site = Site::start_of(file, voice);
    }

    /// `line` counts within the text being read.
    pub fn move_to(&mut self, line: u32) {
        self.site.line = self.site.line_in_file(line);
    }

    /// Asked at every step of a reader. Once the answer is no, the current file counts as unread.
    pub fn may_go_on(&mut self, within_own_bound: bool) -> bool {
        self.steps += 1;
        self.is_late |= self.steps.is_multiple_of(256) && self.started.elapsed() > MAX_READING_TIME;
        let may = within_own_bound && !self.is_late && !holes::are_used_up();
        if !may {
            self.unreadable(&self.site.file.clone(), Cause::TooLong);
        }
        may
    }

    /// What is read from now on all stands at the current line.
    pub fn stay_at_line(&mut self) {
        self.site.lines = LineMap::Here;
    }

    pub fn is_embedded(&self) -> bool {
        self.site.nesting > 0
    }

    pub fn in_documentation(&self) -> bool {
        self.site.voice.is_documentation()
    }

    pub fn is_agents_own(&self) -> bool {
        self.site.voice == Voice::Agent
    }

    pub fn emit(&mut self, effect: Effect) {
        match self.site.voice.basis(&effect) {
            Ok(basis) => self.record(effect, basis, None),
            Err(why) => {
                self.excuse(&effect.to_string(), why);
                if !effect.is_open() {
                    self.mention(effect);
                }
            }
        }
    }

    /// Says, under `-v`, why `what` does not count.
    pub fn excuse(&self, what: &str, why: &str) {
        tracing::debug!(
            "{}",
            printable(&format!(
                "{}:{}: {what} does not count: {why}",
                self.site.file, self.site.line
            ))
        );
    }

    pub fn mention(&mut self, effect: Effect) {
        self.record(effect, Basis::Mentioned, None);
    }

    /// Without a `detail`, the evidence quotes the current line.
    pub fn record(&mut self, effect: Effect, basis: Basis, detail: Option<&str>) {
        let (skill, file) = (self.skill, &self.site.file);
        let (text, lines) = self.quoted.entry(file.clone()).or_insert_with(|| {
            let text = skill.text(file).unwrap_or_default();
            let lines = Lines::of(&text);
            (text, lines)
        });
        let quoted = lines.text_of(self.site.line, text).trim();
        if effect.target.open().is_some() && !self.reading.surface.0.contains_key(&effect) {
            self.unnamed.push(effect.clone());
        }
        self.reading.surface.add(
            effect,
            basis,
            Evidence::at(&self.site.file, self.site.line, detail.unwrap_or(quoted)),
        );
    }

    /// The value of a variable that names one of the places of a run.
    pub fn known_variable(&self, name: &str) -> Option<String> {
        let names = &VARIABLES.places;
        let places = [
            (&names.home, self.places.home.as_str()),
            (&names.workspace, &self.places.workspace),
            (&names.temporary, place::TEMPORARY),
            (&names.skill, &self.places.skill),
        ];
        places
            .into_iter()
            .find(|(names, _)| names.has(name))
            .map(|(_, place)| place.into())
    }

    /// In documentation, `{name}` and named placeholders are holes too.
    pub fn with_placeholders_as_holes(&self, text: &str) -> String {
        let (mut plain, mut closer) = (String::new(), None);
        for character in text.chars() {
            match (closer, character) {
                (Some(end), _) => closer = (character != end).then_some(end),
                (None, OPEN) => (closer, _) = (Some(CLOSE), plain.push(holes::ARGUMENT)),
                (None, '{') if self.in_documentation() => {
                    (closer, _) = (Some('}'), plain.push(holes::ARGUMENT))
                }
                _ => plain.push(character),
            }
        }
        plain
    }
}
