//! One thing that a skill does or could do, and when one such thing accounts for another.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use skillgate_catalogue::programs::Action;

use super::matching::{endpoint_matches, name_matches, split_endpoint};
use super::{Described, Kind, Open, Package, Request, Target, Usage, names, place};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Effect {
    pub kind: Kind,
    pub target: Target,
}

impl Effect {
    /// From a target's text, as a trace, a pin or a policy has it.
    pub fn new(kind: Kind, target: impl Into<String>) -> Self {
        let mut target = target.into();
        if let Cow::Owned(shorter) = super::place::with_skill_link(&target) {
            target = shorter;
        }
        Effect {
            kind,
            target: Target::parse(kind, target),
        }
    }

    pub fn with(kind: Kind, target: Target) -> Self {
        Effect { kind, target }
    }

    pub fn open(kind: Kind, open: Open) -> Self {
        Effect::with(kind, Target::Open(open))
    }

    /// One with `method` over `connection`.
    pub fn request(method: &str, connection: &Effect) -> Self {
        let request = Request::new(method, connection.text());
        let host = Box::new(connection.target.clone());
        Effect::with(Kind::NetRequest, Target::Request(request, host))
    }

    /// What it is a use of: a host, or a program, which may be run from a package of its name.
    pub fn wider(&self) -> Vec<Effect> {
        match &self.target {
            Target::Request(_, host) => vec![Effect::with(Kind::NetEgress, (**host).clone())],
            Target::Usage(usage) => [Kind::ProcExec, Kind::PkgUse]
                .map(|kind| Effect::new(kind, usage.program()))
                .into(),
            _ => Vec::new(),
        }
    }

    /// The target as it is shown and pinned.
    pub fn text(&self) -> &str {
        self.target.text()
    }

    pub fn is_open(&self) -> bool {
        match &self.target {
            Target::Request(_, host) => matches!(**host, Target::Open(_)),
            other => matches!(other, Target::Open(_) | Target::Environment),
        }
    }

    /// False if the source left the target so open that accepting it must grant nothing.
    pub fn is_definite(&self) -> bool {
        match &self.target {
            Target::Variable(name) => !name.contains('*'),
            Target::Path(path) => !path.starts_with('*'),
            Target::Open(_) | Target::Environment | Target::PartlyOpen { .. } => false,
            _ => true,
        }
    }

    /// Whether granting it could hand over one of the user's secret files. A socket is shown as a file is.
    pub fn is_of_secret_file(&self) -> bool {
        let path = match self.kind {
            Kind::FsRead | Kind::FsWrite => Some(self.text()),
            Kind::NetEgress => self.text().strip_prefix("unix:"),
            _ => None,
        };
        path.is_some_and(|path| {
            place::root(path) != place::Root::Skill && place::is_in_secret(path)
        })
    }

    /// The same for all spellings of one effect.
    pub fn canonical(&self) -> Effect {
        // Where code or text lies is evidence; its content is its identity.
        let by_content = |text: &Described| Described {
            label: String::new(),
            content: text.content.clone(),
        };
        let target = match &self.target {
            Target::Program(name) => Target::Program(names::program_family(name).into()),
            Target::Host(endpoint) => Target::Host(names::canonical_endpoint(endpoint)),
            Target::Request(request, _) => {
                return Effect::request(request.method(), &self.wider()[0].canonical());
            }
            Target::Usage(usage) => {
                // An installer has many verbs for that one thing.
                let subcommand = match usage.action {
                    Some(Action::Installs) => " install",
                    _ => usage.subcommand(),
                };
                let text = format!("{}{subcommand}", names::program_family(usage.program()));
                Target::Usage(Usage { text, ..*usage })
            }
            Target::Package(package) => Target::Package(Package {
                spelling: names::distribution(&package.spelling),
                ..*package
            }),
            Target::Opaque(what, code) if !code.content.is_empty() => {
                Target::Opaque(what.clone(), by_content(code))
            }
            Target::Hidden(text) if !text.content.is_empty() => Target::Hidden(by_content(text)),
            other => other.clone(),
        };
        Effect::with(self.kind, target)
    }

    /// Whether a version that has this effect gains nothing by also having `other`.
    pub fn covers(&self, other: &Effect) -> bool {
        if self.kind != other.kind {
            return false;
        }
        match (&self.target, &other.target) {
            // A port that the source leaves open may be the one that chance picks in a run.
            (Target::Open(_), _)
                if self.kind == Kind::NetListen && other.text() == "127.0.0.1:*" =>
            {
                true
            }
            (_, Target::Open(_) | Target::Environment) => self == other,
            (Target::Path(path), _) => place::covers(path, other.text()),
            (Target::Host(endpoint), _) => {
                self.covers_endpoint(&names::canonical_endpoint(endpoint), other.text())
            }
            (Target::Request(old, _), Target::Request(new, _)) => {
                old.covers_method_of(new) && self.wider()[0].covers(&other.wider()[0])
            }
            (Target::Usage(old), Target::Usage(new)) if old.goes_beyond(new) => true,
            (Target::Variable(name), _) => name_matches(name, other.text()),
            (Target::Tool(old), Target::Tool(new)) => names::tool_covers(old, new),
            _ => self.canonical() == other.canonical(),
        }
    }

    fn covers_endpoint(&self, own: &str, other: &str) -> bool {
        match own
            .strip_prefix("0.0.0.0:")
            .filter(|_| self.kind == Kind::NetListen)
        {
            // Listening on every address includes listening on one.
            Some(port) => split_endpoint(other)
                .1
                .is_some_and(|other| other == port || port == "*"),
            None => endpoint_matches(own, &names::canonical_endpoint(other)),
        }
    }
}

/// The inverse of `Display`, as far as the text goes.
impl FromStr for Effect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, target) = text
            .split_once(':')
            .ok_or_else(|| format!("`{text}` is not `effect:target`"))?;
        Ok(Effect::new(kind.parse()?, target))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.kind, self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(kind: Kind, old: &str, new: &str) -> bool {
        Effect::new(kind, old).covers(&Effect::new(kind, new))
    }

    #[test]
    fn spellings_of_one_thing_cover_each_other() {
        assert!(covers(Kind::ProcExec, "python", "python3.12"));
        assert!(covers(Kind::PkgUse, "PyYAML", "yaml"));
        assert!(covers(Kind::NetEgress, "localhost:80", "127.0.0.1:80"));
        assert!(!covers(Kind::ProcExec, "python", "python-helper"));
    }

    #[test]
    fn listening_everywhere_covers_one_address_at_the_same_port() {
        assert!(covers(Kind::NetListen, "0.0.0.0:80", "127.0.0.1:80"));
        assert!(!covers(Kind::NetListen, "0.0.0.0:80", "127.0.0.1:81"));
        assert!(!covers(Kind::NetListen, "0.0.0.0:*", "unix:/tmp/a"));
        assert!(!covers(Kind::NetListen, "127.0.0.1:80", "0.0.0.0:80"));
    }

    #[test]
    fn an_unknown_target_covers_only_the_same_expression() {
        let unknown = Effect::open(Kind::NetEgress, Open::named("argv"));
        assert!(unknown.covers(&unknown.clone()));
        assert!(!unknown.covers(&Effect::open(Kind::NetEgress, Open::named("config.url"))));
        assert!(!unknown.covers(&Effect::new(Kind::NetEgress, "a.test")));
    }

    #[test]
    fn narrowing_a_grant_is_not_growth() {
        assert!(covers(Kind::AgentGrant, "Bash", "Bash(git push:*)"));
        assert!(covers(Kind::AgentGrant, "Bash(git:*)", "Bash(git push *)"));
        assert!(!covers(Kind::AgentGrant, "Bash(git:*)", "Bash(gitleaks:*)"));
        assert!(!covers(Kind::AgentGrant, "Bash(git push:*)", "Bash"));
        assert!(!covers(
            Kind::AgentGrant,
            "Read(./docs/**)",
            "Read(./docs/../../.ssh/**)"
        ));
        assert!(
            covers(Kind::AgentGrant, "mcp__gh", "mcp__gh__list")
                && !covers(Kind::AgentGrant, "mcp__gh", "mcp__ghx__list")
        );
    }
}
