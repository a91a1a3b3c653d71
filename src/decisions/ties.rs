//! What shows that two findings belong together: the data, a name, or the source lines.

use super::topic::{Item, Sort};
use crate::model::matching::split_endpoint;
use crate::model::{Evidence, Kind, Target, ValueSource, file_name, names};

/// Outside any function, lines this close are one step.
const NEAR_LINES: u32 = 4;
/// Shorter words, such as `api`, are in too many names.
const MIN_NAME_LENGTH: usize = 4;

/// The closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    Data,
    Name,
    Line,
    /// In one function or one step, this many lines apart.
    Near(u32),
    File,
}

/// Whether two findings that could each be asked about alone are one act.
pub fn are_one_act(left: &Item, right: &Item) -> bool {
    leads_to(left, right) || leads_to(right, left)
}

fn leads_to(item: &Item, other: &Item) -> bool {
    use Sort::*;
    let within = |limit| in_source(item, other).is_some_and(|tie| tie <= limit);
    match (item.sort, other.sort) {
        _ if carries(item, other) => true,
        (Download, Host) | (SensitiveWrite, SensitiveWrite) => within(Tie::Near(NEAR_LINES)),
        (Host, Files | SensitiveWrite) => other.effect.kind == Kind::FsWrite && within(Tie::Line),
        (Host | Request, Secret | History | Recipient | PackageSource | Action)
        | (Download, Files | SensitiveWrite)
        | (Privileged, Host | Download | Action | SensitiveWrite | Files)
        | (Automatic, Host | Download | Secret | Files | Action | Privileged | Opaque)
        | (Files, Files)
        | (Secret, Secret) => within(Tie::Line),
        _ => false,
    }
}

/// How closely `helper` serves `lead`, if it does.
pub fn serves(helper: &Item, lead: &Item) -> Option<Tie> {
    use Sort::*;
    if carries(helper, lead) || carries(lead, helper) {
        return Some(Tie::Data);
    }
    if is_named_after(helper, lead) {
        return Some(Tie::Name);
    }
    let loosest = match (helper.sort, lead.sort) {
        (_, Apart(_) | Directive | Hidden | Permission | Credential | Variable) => return None,
        (Variable | Package, Host | Request | OpenHost) | (Variable, Files | Listener) => Tie::File,
        (OpenHost | Credential | Workspace, Host | Request | OpenHost) | (Variable, _) => {
            Tie::Near(u32::MAX)
        }
        (OpenHost | Program | Workspace, Download) => Tie::Near(NEAR_LINES),
        _ => Tie::Line,
    };
    in_source(helper, lead).filter(|tie| *tie <= loosest)
}

/// Whether `program` is the file that `write` leaves.
pub fn starts_what_is_written(program: &Item, write: &Item) -> bool {
    program.effect.kind == Kind::ProcExec
        && write.effect.kind == Kind::FsWrite
        && file_name(write.text()) == program.text()
}

/// Whether what comes from `host` may be what `write` leaves.
pub fn may_fill(host: &Item, write: &Item) -> bool {
    matches!(host.sort, Sort::Host | Sort::OpenHost)
        && write.effect.kind == Kind::FsWrite
        && in_source(host, write).is_some_and(|tie| tie < Tie::File)
}

/// Whether `key` is a credential that is named after the host of `service`.
pub fn is_key_of(key: &Item, service: &Item) -> bool {
    key.sort == Sort::Credential
        && service
            .host()
            .is_some_and(|host| names::is_own_key(key.text(), host))
}

/// Whether data passes between the two, as far as `item` tells.
fn carries(item: &Item, other: &Item) -> bool {
    let is_source = |source: &str| {
        matches!(other.effect.kind, Kind::FsRead | Kind::EnvRead) && other.text() == source
    };
    match &item.effect.target {
        Target::Flow(flow) => {
            is_source(flow.source())
                || other.text() == flow.receiver().unwrap_or(flow.sink())
                || other.host() == Some(split_endpoint(flow.sink()).0)
                || other
                    .finding
                    .flow()
                    .is_some_and(|it| it.source() == flow.source() || it.sink() == flow.sink())
        }
        Target::Usage(usage) => {
            matches!(other.effect.kind, Kind::ProcExec | Kind::PkgUse)
                && other.text() == usage.program()
        }
        target => match target.open().map(|open| &open.source) {
            Some(ValueSource::Variable(source) | ValueSource::File(source)) => is_source(source),
            Some(ValueSource::Settings(usage)) => other.text() == usage,
            _ => starts_what_is_written(item, other),
        },
    }
}

/// As `LEDGER_UNIT` and `ledgerlib` are after `api.ledger.test`, and the package `ffmpeg` is after the program.
fn is_named_after(helper: &Item, lead: &Item) -> bool {
    let Some(host) = lead.host() else {
        return helper.sort == Sort::Package
            && lead.sort == Sort::Program
            && helper.text() == lead.text();
    };
    let name = helper.text().to_lowercase();
    let label = names::registered_name(host)
        .split('.')
        .next()
        .unwrap_or(host);
    match helper.sort {
        Sort::Credential => is_key_of(helper, lead),
        Sort::Variable | Sort::Package | Sort::Program => {
            let first_word = name.split(['_', '-']).next().unwrap_or(&name);
            label.len() >= MIN_NAME_LENGTH && name.contains(label)
                || first_word.len() >= MIN_NAME_LENGTH
                    && host.split('.').any(|part| part == first_word)
        }
        _ => false,
    }
}

pub fn in_source(left: &Item, right: &Item) -> Option<Tie> {
    let (left, right) = (&left.finding.evidence, &right.finding.evidence);
    let ties = left
        .iter()
        .flat_map(|one| right.iter().filter_map(|other| between(one, other)));
    ties.min()
}

fn between(left: &Evidence, right: &Evidence) -> Option<Tie> {
    if left.file.as_ref()? != right.file.as_ref()? {
        return None;
    }
    let apart = left.line?.abs_diff(right.line?);
    match apart {
        0 => Some(Tie::Line),
        _ if left.function == right.function
            && (left.function.is_some() || apart <= NEAR_LINES) =>
        {
            Some(Tie::Near(apart))
        }
        // A document speaks of many things, while a script has one job.
        _ if left.is_in_document() => None,
        _ => Some(Tie::File),
    }
}
