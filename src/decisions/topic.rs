//! What a finding is about, before anything ties it to another.

use crate::model::matching::split_endpoint;
use crate::model::{Effect, Finding, Kind, Opacity, Rule, Target, names, place};

/// In the order in which a title speaks of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Flow,
    Automatic,
    Download,
    Secret,
    History,
    SensitiveWrite,
    Opaque,
    Recipient,
    Privileged,
    PackageSource,
    Directive,
    Hidden,
    Listener,
    Host,
    Request,
    Action,
    Permission,
    ServerTool,
    Files,
    // From here on they serve something else, if anything, and join it in this order.
    OpenHost,
    Credential,
    Program,
    Workspace,
    Package,
    Variable,
    /// It says nothing of reach, and stays with the others of its rule.
    Apart(Rule),
}

pub struct Item<'a> {
    pub finding: &'a Finding,
    pub effect: Effect,
    pub sort: Sort,
}

/// Findings with one topic are always decided together.
pub type Topic = (Sort, String);

impl Sort {
    pub fn serves_another(self) -> bool {
        (Sort::OpenHost..=Sort::Variable).contains(&self)
    }

    fn of(rule: Rule, effect: &Effect) -> Sort {
        match rule {
            Rule::Undeclared => Sort::of(Rule::of(effect), effect),
            Rule::SecretFlow | Rule::OwnKey => Sort::Flow,
            Rule::AutomaticCommand => Sort::Automatic,
            Rule::SecretRead => Sort::Secret,
            Rule::HistoryRead => Sort::History,
            Rule::SensitiveWrite => Sort::SensitiveWrite,
            Rule::OpaqueCode | Rule::Archive | Rule::EvaluatedOutput => match effect.target {
                Target::Opaque(Opacity::Downloaded, _) => Sort::Download,
                _ => Sort::Opaque,
            },
            Rule::Recipient => Sort::Recipient,
            Rule::RiskyProgram => Sort::Privileged,
            Rule::PackageSource => Sort::PackageSource,
            Rule::Directive => Sort::Directive,
            Rule::HiddenText => Sort::Hidden,
            Rule::Connection if effect.is_open() => Sort::OpenHost,
            Rule::Connection => Sort::Host,
            Rule::ChangingRequest | Rule::ReadingRequest => Sort::Request,
            Rule::Listener => Sort::Listener,
            Rule::UnknownPath if effect.kind == Kind::NetListen => Sort::Listener,
            Rule::Action => Sort::Action,
            Rule::ServerTool => Sort::ServerTool,
            Rule::ToolGrant
            | Rule::AgentSetting
            | Rule::LiftedRestriction
            | Rule::WiderDeclaration => Sort::Permission,
            Rule::HomeRead | Rule::OutsideRead | Rule::OutsideWrite | Rule::UnknownPath => {
                Sort::Files
            }
            Rule::WorkspaceWrite | Rule::OrdinaryRead => Sort::Workspace,
            Rule::CredentialVariable => Sort::Credential,
            Rule::Variable if matches!(effect.target, Target::Environment) => Sort::Credential,
            Rule::Variable => Sort::Variable,
            Rule::Program | Rule::PlainProgram => Sort::Program,
            Rule::Package => Sort::Package,
            other => Sort::Apart(other),
        }
    }
}

impl<'a> Item<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        let effect = finding.to_effect();
        Item {
            finding,
            sort: Sort::of(finding.rule, &effect),
            effect,
        }
    }

    pub fn text(&self) -> &'a str {
        &self.finding.target
    }

    /// The host that it names, without the port.
    pub fn host(&self) -> Option<&str> {
        match &self.effect.target {
            _ if self.effect.is_open() => None,
            Target::Request(request, _) => Some(split_endpoint(request.host()).0),
            _ if self.sort == Sort::Host => Some(split_endpoint(self.text()).0),
            _ => None,
        }
    }

    pub fn is_local(&self) -> bool {
        self.host().is_some_and(names::is_loopback) || self.text().starts_with("unix:")
    }

    pub fn topic(&self) -> Topic {
        let key = match (self.sort, &self.effect.target) {
            (Sort::Host, _) if self.is_local() => return (Sort::Listener, String::new()),
            (Sort::Host | Sort::Request, _) => {
                let service = self.host().map_or("", names::registered_name);
                return (Sort::Host, service.into());
            }
            (Sort::Secret | Sort::SensitiveWrite | Sort::Files, _) => place::own_top(self.text()),
            (Sort::Action, Target::Usage(usage)) => usage.program(),
            (Sort::Opaque, Target::Opaque(what, _)) => return (self.sort, what.to_string()),
            (Sort::Directive, Target::Directive(it)) => it.quotation().map_or("", |(kind, _)| kind),
            (Sort::ServerTool, _) => self.text().split('/').next().unwrap_or_default(),
            (Sort::Download, _) => &self.finding.id,
            (
                Sort::Flow
                | Sort::Automatic
                | Sort::Recipient
                | Sort::Privileged
                | Sort::Credential,
                _,
            ) => self.text(),
            _ => "",
        };
        (self.sort, key.into())
    }
}
