//! Says in one sentence what a group of findings does.

use std::collections::BTreeMap;

use super::clauses::{
    action, action_purpose, directive, directive_verb, each_by, opaque, opaque_verb,
    package_source, permission, permission_words, reads_and_writes, request, server_tools,
    tool_growth, variables, why_sensitive,
};
use super::grouping::Group;
use super::phrases::{files, list, named, places, sentence, targets};
use super::ties::{Tie, in_source, is_key_of, starts_what_is_written};
use super::topic::{Item, Sort};
use crate::model::matching::split_endpoint;
use crate::model::{Flow, Kind, Rule, Severity, Target, ValueSource};

/// A title that has grown this long leaves out what is of low severity.
const ROOM_FOR_DETAILS: usize = 70;

/// The findings that no clause has spoken of yet.
struct Unsaid<'a, 'f>(Vec<&'a Item<'f>>);

impl<'a, 'f> Unsaid<'a, 'f> {
    fn take(&mut self, is_meant: impl Fn(&Item) -> bool) -> Vec<&'a Item<'f>> {
        self.0.extract_if(.., |item| is_meant(item)).collect()
    }
}

/// `items` are those of `group` that are asked about.
pub fn title(items: &[&Item], group: &Group) -> String {
    let mut unsaid = Unsaid(items.to_vec());
    let mut clauses = flows(&mut unsaid);
    clauses.extend(download(&mut unsaid, group));
    while let Some(sort) = unsaid.0.iter().map(|item| item.sort).min() {
        let next = unsaid.take(|item| item.sort == sort);
        let is_detail = next
            .iter()
            .all(|item| item.finding.severity <= Severity::Low);
        let said: usize = clauses.iter().map(String::len).sum();
        let is_setting = sort == Sort::Variable && items.iter().any(|it| it.sort < Sort::Program);
        let is_left_out =
            is_detail && sort >= Sort::Program && (said > ROOM_FOR_DETAILS || is_setting);
        if !is_left_out {
            clauses.extend(clauses_of(sort, &next, &mut unsaid));
        }
    }
    let mut title = sentence(clauses);
    if items.iter().any(|item| item.finding.is_denied()) {
        title += ", against the policy";
    } else if items
        .iter()
        .any(|item| item.finding.rule == Rule::Undeclared)
    {
        title += ", beyond what it declares";
    }
    title
}

/// A flow stands for the read and the connection that it consists of.
fn flows(unsaid: &mut Unsaid) -> Vec<String> {
    let items = unsaid.take(|item| item.sort == Sort::Flow);
    let mut by_verb: BTreeMap<_, Vec<&Flow>> = BTreeMap::new();
    for item in &items {
        if let Target::Flow(flow) = &item.effect.target {
            let is_own_key = item.finding.rule == Rule::OwnKey;
            by_verb
                .entry((is_own_key, Way::of(flow)))
                .or_default()
                .push(flow);
        }
    }
    let mut clauses = Vec::new();
    for ((is_own_key, way), flows) in by_verb {
        let sources = list(flows.iter().map(|flow| flow.source()));
        let sinks = list(flows.iter().map(|flow| flow.sink()));
        unsaid.take(|item| {
            matches!(item.effect.kind, Kind::FsRead | Kind::EnvRead)
                && flows.iter().any(|flow| flow.source() == item.text())
        });
        let hosts = unsaid.take(|item| {
            let is_sink = |flow: &&Flow| item.host() == Some(split_endpoint(flow.sink()).0);
            item.sort == Sort::Host && flows.iter().any(is_sink)
        });
        unsaid.take(|item| {
            item.sort == Sort::Package
                && flows
                    .iter()
                    .any(|flow| flow.receiver() == Some(item.text()))
        });
        clauses.push(match way {
            Way::Network if is_own_key && hosts.len() == 1 && flows.len() == 1 => {
                format!("sends {sources} to {sinks}, a new service")
            }
            Way::Network => format!("sends {sources} to {sinks}"),
            Way::Package => format!("hands {sources} to {sinks}"),
            Way::Program => {
                let programs = list(flows.iter().filter_map(|flow| flow.receiver()));
                format!("puts {sources} on the command line of {programs}")
            }
            Way::File => format!("copies {sources} into {sinks}"),
            Way::Output => format!("prints {sources}"),
        });
    }
    clauses
}

/// Where a flow ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Network,
    Package,
    Program,
    File,
    Output,
}

impl Way {
    fn of(flow: &Flow) -> Way {
        match flow.sink() {
            _ if flow.ends_in_program() => Way::Program,
            _ if flow.receiver().is_some() => Way::Package,
            Flow::OUTPUT => Way::Output,
            sink if sink.contains(['/', ' ']) || sink.starts_with("skill:") => Way::File,
            _ => Way::Network,
        }
    }
}

/// It stands for the hosts, the ordinary files and the programs that do the fetching and the starting.
fn download(unsaid: &mut Unsaid, group: &Group) -> Option<String> {
    let code = unsaid.take(|item| group.is_download(item));
    if code.is_empty() {
        return None;
    }
    let is_host = |item: &Item| matches!(item.sort, Sort::Host | Sort::OpenHost);
    let hosts: Vec<_> = group.items.iter().filter(|item| is_host(item)).collect();
    let is_started = |write: &Item| {
        group
            .items
            .iter()
            .any(|it| starts_what_is_written(it, write))
    };
    let started: Vec<_> = group.items.iter().filter(|item| is_started(item)).collect();
    let steps = [&code[..], &hosts, &started].concat();
    unsaid.take(|item| {
        let is_step = steps
            .iter()
            .any(|step| in_source(item, step) == Some(Tie::Line));
        is_host(item) || is_step && matches!(item.sort, Sort::Program | Sort::Files)
    });
    let what = if started.is_empty() {
        "code"
    } else {
        "a program"
    };
    Some(match hosts.is_empty() {
        true => format!("downloads {what} and runs it, in {}", files(&code)),
        false => format!(
            "downloads {what} from {} and runs it",
            targets("address", &hosts)
        ),
    })
}

fn clauses_of(sort: Sort, items: &[&Item], unsaid: &mut Unsaid) -> Vec<String> {
    let texts = || list(items.iter().map(|item| item.text()));
    vec![match sort {
        Sort::Host => return hosts(items, unsaid),
        Sort::OpenHost => return open_hosts(items),
        Sort::Files | Sort::Workspace => return reads_and_writes(items),
        Sort::Opaque => return each_by(items, opaque_verb, opaque),
        Sort::Directive => return each_by(items, directive_verb, directive),
        Sort::Action => return each_by(items, action_purpose, action),
        Sort::Permission => return each_by(items, permission_words, permission),
        Sort::ServerTool => return each_by(items, tool_growth, server_tools),
        Sort::Automatic => format!("has the agent start commands by itself ({})", texts()),
        Sort::Secret => format!("reads {}, which can hold secrets", places(items)),
        Sort::History => format!("reads your conversations with an agent ({})", places(items)),
        Sort::SensitiveWrite => {
            return each_by(items, why_sensitive, |why, items| {
                format!("changes {}, {why}", places(items))
            });
        }
        Sort::Recipient => format!("sends a message to {}", texts()),
        Sort::Privileged => format!("runs {}, which has wide powers over the machine", texts()),
        Sort::Program => format!("runs {}", targets("program", items)),
        Sort::PackageSource => format!(
            "installs from outside the usual index: {}",
            list(items.iter().map(|item| package_source(item)))
        ),
        Sort::Hidden => format!("holds text that a reviewer would not see: {}", texts()),
        Sort::Listener => format!("listens on {}", targets("port", items)),
        Sort::Request => format!(
            "sends requests that can change things: {}",
            list(items.iter().map(|item| request(item)))
        ),
        Sort::Credential | Sort::Variable => variables(sort, items),
        Sort::Package if items.iter().any(|item| item.finding.open.is_some()) => {
            format!("uses {}", targets("package", items))
        }
        Sort::Package => format!("uses {}", named("package", items)),
        Sort::Apart(Rule::TaskFailed) => format!("fails a task that used to work: {}", texts()),
        Sort::Apart(Rule::Refused) => format!("does what the sandbox stops: {}", texts()),
        Sort::Apart(Rule::SignerChanged) => {
            format!("is no longer sealed by the same key: it is {}", texts())
        }
        Sort::Apart(_) | Sort::Flow | Sort::Download => {
            format!("{} {}", items[0].finding.verb(), texts())
        }
    }]
}

fn hosts(items: &[&Item], unsaid: &mut Unsaid) -> Vec<String> {
    let keys = unsaid.take(|key| items.iter().any(|host| is_key_of(key, host)));
    let (local, remote): (Vec<&Item>, Vec<&Item>) = items.iter().partition(|item| item.is_local());
    let mut clauses = Vec::new();
    if !remote.is_empty() {
        let (hosts, keys) = (targets("address", &remote), targets("variable", &keys));
        clauses.push(match remote.len() {
            _ if keys.is_empty() => format!("connects to {hosts}"),
            1 => format!("connects to {hosts}, a new service, with {keys}"),
            _ => format!("connects to {hosts}, with {keys}"),
        });
    }
    let open = unsaid.take(|item| item.sort == Sort::OpenHost && !publishes(item));
    if !open.is_empty() {
        let open = targets("address", &open);
        match clauses.last_mut() {
            Some(clause) => *clause += &format!(", as well as to {open}"),
            None => clauses.push(format!("connects to {open}")),
        }
    }
    if !local.is_empty() {
        clauses.push(format!(
            "connects to {} on this machine",
            targets("address", &local)
        ));
    }
    clauses
}

fn publishes(item: &Item) -> bool {
    let source = item.finding.open.as_ref().map(|open| &open.source);
    matches!(source, Some(ValueSource::Settings(_)))
}

fn open_hosts(items: &[&Item]) -> Vec<String> {
    each_by(items, publishes, |publishes, items| match publishes {
        true => {
            let uses = items.iter().filter_map(|item| item.finding.open.as_ref());
            format!(
                "sends your work to the remote that {} is set up for",
                list(uses.map(|it| format!("`{}`", it.expression)))
            )
        }
        false => format!("connects to {}", targets("address", items)),
    })
}
