//! Names the use that a command line makes of its program.

use super::entry::Entry;
use super::line::CommandLine;
use super::terms::{Action, Role, Trait};
use crate::uses::USES;

/// The longest subcommands, those of the clouds, have so many words.
const MAX_SUBCOMMAND_WORDS: usize = 6;

impl CommandLine<'_> {
    /// What it does, and the words that tell this use from the program's others, as in `git push --force`.
    /// `None` also for a program that has no other use.
    pub fn usage(&self) -> Option<(Action, String)> {
        let program = self.program()?;
        let (action, words) = self.listed_usage().or_else(|| self.guessed_usage())?;
        let rehearsing = &USES.verbs.rehearsing_options;
        let rehearses = self.has(Trait::Rehearses) || rehearsing.any(|it| self.has_option(it));
        // With no package named, it only fetches what a manifest declares.
        let restores = action == Action::Installs
            && self.entry.ecosystem.is_some()
            && self.first(Role::Package).is_none();
        (!words.is_empty() && !rehearses && !restores)
            .then(|| (action, format!("{program} {}", words.join(" "))))
    }

    /// The program with each option that frees an agent from its usual limits.
    pub fn widenings(&self) -> impl Iterator<Item = String> {
        let forms = self.forms.iter();
        let widening = forms.filter(|(form, _)| form.traits.contains(&Trait::Widens));
        widening.filter_map(|(form, _)| Some(format!("{} {}", self.name, option_of(form)?)))
    }

    /// A module of Python's goes by the program that it stands for.
    fn program(&self) -> Option<&str> {
        let is_name = |letter: char| letter.is_ascii_alphanumeric() || "._+-".contains(letter);
        let is_plain = !self.name.is_empty() && self.name.chars().all(is_name);
        is_plain
            .then_some(self.name)
            .or(self.entry.family.as_deref())
    }

    fn listed_usage(&self) -> Option<(Action, Vec<String>)> {
        let mut forms = self.forms.iter().rev();
        let (last, verbs) = forms.find(|(form, _)| form.action.is_some())?;
        let verb = |word: &&str| if is_subcommand(word) { word } else { "*" }.to_owned();
        let mut words: Vec<_> = verbs.iter().map(verb).collect();
        let is_graver = |form: &Entry| {
            let says_so = |it: &Trait| matches!(it, Trait::Graver | Trait::Irreversible);
            std::ptr::eq(form, *last) || form.traits.iter().any(says_so)
        };
        let mut graver = self.forms.iter().filter(|(form, _)| is_graver(form));
        words.extend(graver.find_map(|(form, _)| option_of(form)));
        Some((last.action?, words))
    }

    fn guessed_usage(&self) -> Option<(Action, Vec<String>)> {
        if self.is_catalogued() && !self.has(Trait::GoesByVerb) {
            return None;
        }
        let words = self.subcommand();
        for (at, word) in words.iter().enumerate() {
            let is_noun = words.get(at + 1).is_some_and(|next| asks(next));
            match action_of(word) {
                Some(action) if !is_noun => {
                    return Some((action, words[..=at].iter().map(|it| (*it).into()).collect()));
                }
                _ if asks(word) => return None,
                _ => {}
            }
        }
        None
    }

    /// The operands before the first option that follows one. A name or a placeholder among them is a `*`.
    fn subcommand(&self) -> Vec<&str> {
        let arguments = self.arguments.iter().skip_while(|it| it.option.is_some());
        let operands = arguments.take_while(|it| it.option.is_none());
        let words = operands.map(|it| {
            if is_subcommand(it.value) {
                it.value
            } else {
                "*"
            }
        });
        words.take(MAX_SUBCOMMAND_WORDS).collect()
    }
}

/// The usual spelling of the option that a form asks for.
fn option_of(form: &Entry) -> Option<String> {
    let option = form.with.iter().next().filter(|option| *option != "--")?;
    Some(option.replace('=', " "))
}

fn is_subcommand(word: &str) -> bool {
    let fits = |letter: char| letter.is_ascii_alphanumeric() || "-_:+".contains(letter);
    !word.is_empty() && word.len() <= 40 && word.chars().all(fits)
}

/// The word, and the parts of it that could be a verb. What follows a dash is more often a noun.
fn verbs_in(word: &str) -> [&str; 3] {
    let last = word.rsplit([':', '+']).next().unwrap_or(word);
    [word, last, last.split(['-', '_']).next().unwrap_or(last)]
}

fn asks(word: &str) -> bool {
    let asking = &USES.verbs.asking;
    verbs_in(word).iter().any(|verb| asking.has(verb))
}

fn action_of(word: &str) -> Option<Action> {
    let mut actions = USES.verbs.actions.iter();
    let (action, _) = actions.find(|(_, verbs)| verbs_in(word).iter().any(|it| verbs.has(it)))?;
    Some(*action)
}
