//! The one option parser: sorts a command line's words as its program's entry says.

use std::iter::once;
use std::sync::LazyLock;

use super::entry::{Entry, Slot, Syntax, find};
use super::line::{Argument, CommandLine};
use super::terms::Role;

/// No verb, and no operand that takes the rest of the line, comes later than this.
const LEADING_OPERANDS: usize = 8;

static UNCATALOGUED: LazyLock<Entry> = LazyLock::new(|| Entry {
    syntax: Syntax::Words,
    ..Entry::default()
});

struct Parser<'a> {
    entry: &'static Entry,
    unread: &'a [String],
    arguments: Vec<Argument<'a>>,
    operands: Vec<&'a str>,
    after_dashes: Option<&'a [String]>,
}

impl<'a> CommandLine<'a> {
    /// `words` begin with the program.
    pub fn parse(words: &'a [String]) -> Self {
        match words.split_first() {
            Some((program, rest)) => CommandLine::of(program, rest),
            None => CommandLine::of("", &[]),
        }
    }

    pub fn of(program: &'a str, words: &'a [String]) -> Self {
        let name = program.rsplit('/').next().unwrap_or(program);
        let mut parser = Parser {
            entry: find(name).unwrap_or(&UNCATALOGUED),
            unread: words,
            arguments: Vec::new(),
            operands: Vec::new(),
            after_dashes: None,
        };
        while let Some(word) = parser.next() {
            parser.sort(word);
        }
        parser.finish(name)
    }
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.unread.split_off_first().map(String::as_str)
    }

    fn sort(&mut self, word: &'a str) {
        let syntax = self.entry.syntax;
        let are_options_over = self.after_dashes.is_some()
            || syntax == Syntax::OptionsFirst && !self.operands.is_empty();
        if are_options_over {
            self.operand(word);
        } else if word == "--" {
            self.after_dashes = Some(self.unread);
            self.option(word, None);
        } else if word.len() > 1 && word.starts_with('-') {
            self.dashed(word);
        } else if syntax == Syntax::BareCluster && self.arguments.is_empty() {
            self.cluster(word, false);
        } else if syntax == Syntax::Expression && matches!(word, "(" | ")" | "!" | ",") {
            self.option(word, None);
        } else {
            self.operand(word);
        }
    }

    fn dashed(&mut self, word: &'a str) {
        let is_whole = word.starts_with("--")
            || matches!(self.entry.syntax, Syntax::Words | Syntax::Expression)
            || self.listed_role(word).is_some();
        match word.split_once('=') {
            _ if !is_whole => self.cluster(&word[1..], true),
            Some((name, value)) => self.option(name, Some(value)),
            None => self.option(word, None),
        }
    }

    fn cluster(&mut self, letters: &'a str, may_hold_value: bool) {
        for (at, letter) in letters.char_indices() {
            let (name, rest) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
            if may_hold_value && !rest.is_empty() && self.listed_role(&name).is_some() {
                return self.option(&name, Some(rest));
            }
            self.option(&name, None);
            if !letter.is_ascii_alphanumeric() {
                return;
            }
        }
    }

    fn option(&mut self, name: &str, attached: Option<&'a str>) {
        let listed = self.listed_role(name);
        let (role, value) = match (listed, attached) {
            (_, Some(value)) => (listed.unwrap_or(Role::Unknown), Some(value)),
            (Some(role), None) => (role, self.next()),
            (None, None) => (Role::Text, None),
        };
        let rest = self.take_rest(role);
        self.arguments.push(Argument {
            option: Some(name.into()),
            role: value.map_or(Role::Text, |_| role),
            value: value.unwrap_or_default(),
            rest,
        });
    }

    fn operand(&mut self, value: &'a str) {
        self.operands.push(value);
        let mut rest = &[][..];
        if self.operands.len() <= LEADING_OPERANDS {
            let roles = self.operand_roles(&self.fitting());
            rest = self.take_rest(roles[roles.len() - 1]);
        }
        self.arguments.push(Argument {
            option: None,
            role: Role::Unknown,
            value,
            rest,
        });
    }

    /// The words after a value of this role that belong to it.
    fn take_rest(&mut self, role: Role) -> &'a [String] {
        let words = self.unread;
        let ends_command = |at: &usize| {
            words[*at] == ";" || words[*at] == "+" && words[..*at].ends_with(&["{}".into()])
        };
        let (taken, skipped) = match role {
            _ if role.takes_rest() => (words.len(), 0),
            Role::Binding | Role::FileBinding => (words.len().min(1), 0),
            Role::EachCommand => match (0..words.len()).find(ends_command) {
                Some(end) => (end, 1),
                None => (words.len(), 0),
            },
            _ => (0, 0),
        };
        self.unread = &words[taken + skipped..];
        &words[..taken]
    }

    /// The entry and its forms that the verbs so far lead to, each with the number of its verbs.
    fn candidates(&self) -> impl Iterator<Item = (&'static Entry, usize)> {
        let forms = once(self.entry).chain(&self.entry.forms);
        forms.filter_map(|form| Some((form, form.count_verbs(&self.operands)?)))
    }

    /// Whether an option takes a value cannot wait for the options after it, so this goes by the verbs alone.
    fn listed_role(&self, name: &str) -> Option<Role> {
        let roles = self.candidates().map(|(form, _)| form.role_of_option(name));
        roles.flatten().last()
    }

    fn fitting(&self) -> Vec<(&'static Entry, usize)> {
        let has = |pattern: &str| self.arguments.iter().any(|it| it.is_option(pattern));
        let fits = |form: &Entry| {
            (form.with.is_empty() || form.with.any(has))
                && (form.and_with.is_empty() || form.and_with.any(has))
                && !form.without.any(has)
                && form.at_most.is_none_or(|most| self.operands.len() <= most)
        };
        self.candidates().filter(|(form, _)| fits(form)).collect()
    }

    fn operand_roles(&self, fitting: &[(&Entry, usize)]) -> Vec<Role> {
        let mut forms = fitting.iter().rev();
        let (slots, verbs) = forms
            .find_map(|(form, verbs)| Some((form.operands.as_deref()?, *verbs)))
            .unwrap_or_default();
        let mut roles = vec![Role::Text; verbs];
        roles.extend(fill(slots, self.operands.len() - verbs));
        roles.resize(self.operands.len(), Role::Unknown);
        roles
    }

    fn finish(mut self, name: &'a str) -> CommandLine<'a> {
        let fitting = self.fitting();
        let mut roles = self.operand_roles(&fitting).into_iter();
        for argument in &mut self.arguments {
            let role = match &argument.option {
                None => roles.next(),
                Some(_) if argument.value.is_empty() => None,
                Some(option) => {
                    let mut forms = fitting.iter().rev();
                    let role = forms.find_map(|(form, _)| form.role_of_option(option));
                    role.or(Some(Role::Unknown))
                }
            };
            argument.role = role.unwrap_or(argument.role);
        }
        for (role, values) in fitting.iter().flat_map(|(form, _)| &form.always) {
            self.arguments.extend(values.iter().map(|value| Argument {
                option: None,
                role: *role,
                value,
                rest: &[],
            }));
        }
        let with_verbs = |(form, count)| (form, self.operands[..count].to_vec());
        CommandLine {
            name,
            entry: self.entry,
            forms: fitting.into_iter().map(with_verbs).collect(),
            arguments: self.arguments,
            after_dashes: self.after_dashes.unwrap_or_default(),
        }
    }
}

/// The roles of `count` operands. A slot that repeats takes those which the others leave.
fn fill(slots: &[Slot], count: usize) -> Vec<Role> {
    let single = slots.iter().filter(|slot| !slot.repeats).count();
    let mut roles = Vec::new();
    for slot in slots {
        let times = match slot.repeats {
            true => count.saturating_sub(single),
            false => 1,
        };
        roles.extend(std::iter::repeat_n(slot.role, times));
    }
    roles
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(line: &str) -> String {
        let words: Vec<String> = line.split(' ').map(Into::into).collect();
        let describe = |it: &Argument| format!("{:?}({})", it.role, it.words().join(" "));
        let line = CommandLine::parse(&words);
        let valued = line.arguments.iter().filter(|it| !it.value.is_empty());
        valued.map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_value_is_found_however_it_is_attached() {
        for line in ["-so a", "-soa", "--output a", "--output=a"] {
            assert_eq!(sorted(&format!("curl {line} b")), "Write(a) Url(b)");
        }
        assert_eq!(sorted("tar cfC a b c"), "Write(a) Directory(b) Pack(c)");
    }

    #[test]
    fn options_end_at_two_dashes_and_at_a_command() {
        assert_eq!(sorted("rm -- -r"), "Delete(-r)");
        assert_eq!(
            sorted("timeout -s 9 5 sort -s a"),
            "Text(9) Text(5) Command(sort -s a)"
        );
    }

    #[test]
    fn an_option_that_lacks_its_value_has_no_role() {
        let words = ["bash".to_owned(), "--rcfile".to_owned()];
        assert_eq!(CommandLine::parse(&words).arguments[0].role, Role::Text);
    }
}
