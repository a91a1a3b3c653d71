//! A pattern for effects, as users write it in a policy or a flag.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::matching::{endpoint_matches, is_within, name_matches, path_matches};
use super::{Effect, Kind, Target, UNKNOWN, file_name, place};

/// `effect:pattern`, such as `net.egress:*.example.com`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(into = "String")]
#[schemars(with = "String")]
pub struct Pattern(pub Effect);

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, target) = text
            .split_once(':')
            .map(|(kind, target)| (kind.trim(), target.trim()))
            .filter(|(_, target)| !target.is_empty())
            .ok_or_else(|| {
                format!("`{text}` is not `effect:pattern`, such as `net.egress:*.example.com`")
            })?;
        let kind: Kind = kind.parse()?;
        if kind.is_path()
            && !target.starts_with(['/', '*'])
            && place::root(target) == place::Root::Elsewhere
        {
            return Err(format!(
                "the path in `{text}` must start with ./, ~/, skill: or /"
            ));
        }
        if matches!(kind, Kind::NetEgress | Kind::NetListen)
            && target.contains('/')
            && !target.starts_with("unix:")
        {
            return Err(format!(
                "`{text}` must name a host, with no scheme or path, such as `{kind}:example.com`"
            ));
        }
        if kind == Kind::NetRequest && target != "*" && !is_request_pattern(target) {
            return Err(format!(
                "`{text}` must name a method and a host, such as `{kind}:DELETE *.example.com`"
            ));
        }
        let names_folder = kind.is_path() && target.len() > 2 && target.ends_with('/');
        Ok(Pattern(Effect::new(
            kind,
            format!("{target}{}", if names_folder { "**" } else { "" }),
        )))
    }
}

fn is_request_pattern(target: &str) -> bool {
    let parts = target.split_once(' ');
    parts.is_some_and(|(_, host)| !host.contains(['/', ' ']))
}

/// An error from within the visitor is placed at its own string, and not at the list around it.
impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Text;
        impl de::Visitor<'_> for Text {
            type Value = Pattern;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string such as \"net.egress:*.example.com\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Pattern, E> {
                text.parse().map_err(E::custom)
            }
        }
        input.deserialize_str(Text)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> String {
        pattern.to_string()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Pattern {
    /// Whether it matches, or names a folder that `target` lies in. What is refused is refused with all beneath it.
    pub fn includes(&self, kind: Kind, target: &str) -> bool {
        let own = self.0.text();
        let holds = || match own.contains('*') {
            true => target
                .match_indices('/')
                .any(|(at, _)| path_matches(own, &target[..at])),
            false => is_within(target, own),
        };
        self.matches(kind, target)
            || self.0.kind == kind && kind.is_path() && !file_name(own).contains('*') && holds()
    }

    /// A target that is left open matches only `*`.
    pub fn matches(&self, kind: Kind, target: &str) -> bool {
        if self.0.kind != kind {
            return false;
        }
        let effect = Effect::new(kind, target);
        if let (Target::Request(wanted, _), Target::Request(found, _)) =
            (&self.0.target, &effect.target)
        {
            let host = Pattern(Effect::new(Kind::NetEgress, wanted.host()));
            return name_matches(&wanted.method().to_uppercase(), found.method())
                && (wanted.host().is_empty() || host.matches(Kind::NetEgress, found.host()));
        }
        let (wanted, found) = (self.0.canonical(), effect.canonical());
        let (wanted, found) = (wanted.text(), found.text());
        match kind {
            _ if matches!(wanted, "*" | "**") => true,
            _ if target == UNKNOWN => false,
            Kind::FsRead | Kind::FsWrite => path_matches(wanted, found),
            Kind::NetEgress | Kind::NetListen => endpoint_matches(wanted, found),
            // An option makes a use graver, and no other one.
            Kind::ProcAction if name_matches(&format!("{wanted} -*"), found) => true,
            _ => name_matches(wanted, found) || name_matches(self.0.text(), target),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::model::seeded(256))]

        #[test]
        fn a_pattern_survives_being_written_and_matches_only_its_own_kind(target in "[a-z]{1,5}(\\.[a-z]{1,5}){0,2}") {
            let pattern: Pattern = format!("net.egress:{target}").parse().unwrap();
            prop_assert_eq!(&pattern.to_string().parse::<Pattern>().unwrap(), &pattern);
            prop_assert!(pattern.matches(Kind::NetEgress, &target) && !pattern.matches(Kind::ProcExec, &target));
            prop_assert!(!pattern.matches(Kind::NetEgress, "?"));
        }
    }
}
