//! The reach that a pin withholds, in the form in which it is refused.

use super::{Approval, Pin};
use crate::model::{Effect, Flow, Kind, Pattern, Target};

#[derive(Default)]
pub struct Withheld(Vec<Ban>);

pub struct Ban {
    pub reach: Pattern,
    /// What was withheld, which is `reach` or a use of it.
    pub entry: Approval,
    /// The parts of `reach` that the pin grants by name.
    exceptions: Vec<Pattern>,
}

impl Withheld {
    /// For the hook, which sees single requests, actions and flows. An open target grants nothing, and bans nothing.
    pub fn of(pin: &Pin) -> Self {
        let mut bans = Vec::new();
        for entry in &pin.withheld {
            let Some(effect) = entry.effect().filter(Effect::is_definite) else {
                continue;
            };
            let (kind, reach) = (effect.kind, Pattern(effect));
            let parts = pin
                .effects(kind)
                .filter(|it| reach.includes(kind, it.text()));
            bans.push(Ban {
                exceptions: parts.map(Pattern).collect(),
                entry: entry.clone(),
                reach,
            });
        }
        Withheld(bans)
    }

    /// For what grants whole hosts, programs and secrets: it can refuse one use of them only by refusing them all.
    pub fn in_whole_grants(pin: &Pin) -> Self {
        let mut withheld = Withheld::of(pin);
        let mut wider = Vec::new();
        for ban in &withheld.0 {
            let wholes = match &ban.reach.0.target {
                Target::Flow(flow) if !withheld.closes_sink_of(flow) => {
                    vec![Effect::new(flow.source_kind(), flow.source())]
                }
                _ => ban.reach.0.wider(),
            };
            wider.extend(
                wholes
                    .into_iter()
                    .filter(Effect::is_definite)
                    .map(|whole| Ban {
                        reach: Pattern(whole),
                        entry: ban.entry.clone(),
                        exceptions: Vec::new(),
                    }),
            );
        }
        withheld.0.extend(wider);
        withheld
    }

    fn closes_sink_of(&self, flow: &Flow) -> bool {
        [Kind::NetEgress, Kind::FsWrite]
            .into_iter()
            .any(|kind| self.refusing(kind, flow.sink()).is_some())
    }

    pub fn bans(&self) -> &[Ban] {
        &self.0
    }

    pub fn refusing(&self, kind: Kind, target: &str) -> Option<&Ban> {
        let includes = |pattern: &Pattern| pattern.includes(kind, target);
        let mut bans = self.0.iter();
        bans.find(|ban| includes(&ban.reach) && !ban.exceptions.iter().any(includes))
    }
}
