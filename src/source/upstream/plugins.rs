//! Follows a plugin by its name: to the marketplace that offers it, and on to wherever its entry now leads.

use anyhow::{Context, Result};

use super::request::{Answer, Change, Found, Request, Wanted};
use crate::skill::{Origin, Skill};
use crate::source::plugin::{Choice, Offer};

enum Step {
    Answered(Answer),
    /// The marketplace was read, and the plugin's files are in another repository.
    Leads(Box<Lead>),
}

struct Lead {
    marketplace: Box<Found>,
    choice: Choice,
    files: Request,
}

/// One answer for each request. `ask` answers for the folders that origins name, which for a plugin is only the start.
pub fn follow(
    requests: &[Request],
    ask: impl Fn(&[Request]) -> Vec<Result<Answer>>,
) -> Vec<Result<Answer>> {
    let first = requests.iter().zip(ask(requests));
    let steps = Vec::from_iter(first.map(|(request, answer)| read_offer(request, answer?)));
    let mut further = Vec::new();
    for step in &steps {
        if let Ok(Step::Leads(lead)) = step {
            further.push(lead.files.clone());
        }
    }
    let mut further = ask(&further).into_iter();
    let conclude = |(request, step): (&Request, Result<Step>)| match step? {
        Step::Answered(answer) => Ok(answer),
        Step::Leads(lead) => {
            let files = further.next().context("its source was not asked")?;
            let arrived = files.and_then(|files| lead.arrive(request, files));
            arrived.context("cannot follow its marketplace's entry")
        }
    };
    requests.iter().zip(steps).map(conclude).collect()
}

fn read_offer(request: &Request, answer: Answer) -> Result<Step> {
    let (recorded, found) = match (&request.origin.plugin, answer) {
        (Some(recorded), Answer::Found(found)) => (recorded, found),
        (_, answer) => return Ok(Step::Answered(answer)),
    };
    let collection = found.collection()?;
    let Some(choice) = Offer::of(&collection)?.choose_again(recorded)? else {
        return Ok(Step::Answered(Answer::Gone));
    };
    let Some(origin) = choice.repository() else {
        let plugin = choice.freeze(&collection)?;
        return Ok(Step::Answered(settle(found, request, plugin)));
    };
    Ok(Step::Leads(Box::new(Lead {
        marketplace: found,
        files: request_for_files(request, origin),
        choice,
    })))
}

fn request_for_files(request: &Request, origin: &Origin) -> Request {
    let location = origin.without_credentials().location;
    let before = request
        .origin
        .plugin
        .as_ref()
        .and_then(|it| it.files.as_ref());
    let before = before.filter(|it| it.location == location && it.reference == origin.reference);
    Request {
        origin: Origin {
            commit: before.and_then(|it| it.commit.clone()),
            ..origin.clone()
        },
        wanted: match &request.wanted {
            // It names a version of the marketplace, whose entry says which version of the files belongs to it.
            Wanted::Ref(_) | Wanted::Commit(_) => Wanted::Newest { min_age_days: 0 },
            other => other.clone(),
        },
        ..request.clone()
    }
}

impl Lead {
    fn arrive(mut self, request: &Request, answer: Answer) -> Result<Answer> {
        let files = match answer {
            // Only the marketplace can say that the plugin is now elsewhere.
            Answer::Found(files) if files.moved_from.is_some() => return Ok(Answer::Gone),
            Answer::Found(files) => files,
            other => return Ok(other),
        };
        let plugin = self.choice.freeze(&files.collection()?)?;
        self.marketplace.too_young = self.marketplace.too_young.or(files.too_young);
        Ok(settle(self.marketplace, request, plugin))
    }
}

/// Makes the answer for the place that offers `plugin` into that for the plugin.
fn settle(mut found: Box<Found>, request: &Request, mut plugin: Skill) -> Answer {
    found.origin.plugin = plugin.provenance.origin.take().and_then(|it| it.plugin);
    plugin.provenance.origin = Some(found.origin.clone());
    found.moved_from = Some(request.origin.place()).filter(|it| *it != found.origin.place());
    found.change = match plugin.digest == request.digest {
        true => Change::Same,
        false => Change::Different,
    };
    let moved = &mut found.moved_submodules;
    moved.retain(|pointer| {
        plugin
            .provenance
            .hidden
            .iter()
            .any(|it| it.id == pointer.id)
    });
    found.plugin = Some(plugin);
    Answer::Found(found)
}
