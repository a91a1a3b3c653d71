//! Arranges what the page says of one skill, and ties its decisions to their lines.

use std::collections::BTreeSet;

use super::listing::Listing;
use crate::model::text::count;
use crate::model::{Decision, Evidence, Finding, Notable};
use crate::report::sections::Section;
use crate::review::Report;

/// Under a decision's title. Its findings link to all the others.
const MAX_LINKS: usize = 4;
/// In a folded row of a collection's table.
const MAX_TITLES: usize = 3;
/// Files start unfolded until they have filled this many rows.
const ROWS_UNFOLDED: usize = 300;

pub struct SkillView<'a> {
    pub anchor: String,
    pub section: Section<'a>,
    pub decisions: Vec<DecisionView<'a>>,
    /// Findings that are more than notes, and in no decision.
    pub others: Vec<&'a Finding>,
    /// The changed files, and then the excerpts.
    listings: Vec<Listing<'a>>,
}

pub struct DecisionView<'a> {
    /// From 1.
    pub number: usize,
    pub decision: &'a Decision,
    pub findings: Vec<&'a Finding>,
}

pub struct Link {
    pub anchor: String,
    pub label: String,
}

impl<'a> SkillView<'a> {
    pub fn new(report: &'a Report, section: Section<'a>, number: usize) -> Self {
        let (skill, anchor) = (section.skill, format!("s{number}"));
        let mut others = section.findings.clone();
        let mut decisions = Vec::new();
        for decision in report.decisions.iter().filter(|it| it.skill == skill.name) {
            let holds = decision.membership();
            decisions.push(DecisionView {
                number: decisions.len() + 1,
                decision,
                findings: others.extract_if(.., |it| holds(it)).collect(),
            });
        }
        let mut listings = Vec::new();
        for (file, number) in skill.files.iter().chain(&skill.cited).zip(1..) {
            listings.push(Listing::new(file, format!("{anchor}-f{number}")));
        }
        let mut view = SkillView {
            anchor,
            section,
            decisions,
            others,
            listings,
        };
        view.flag_lines();
        view
    }

    fn flag_lines(&mut self) {
        for decision in &self.decisions {
            for evidence in decision.evidence() {
                if let Some((listing, row)) = self.find(evidence) {
                    let row = &mut self.listings[listing].rows[row];
                    row.decision.get_or_insert(decision.number);
                }
            }
        }
    }

    /// The positions of the listing and of its row.
    fn find(&self, evidence: &Evidence) -> Option<(usize, usize)> {
        self.listings_of(evidence)
            .find_map(|(index, listing)| Some((index, listing.position(evidence)?)))
    }

    fn listings_of(&self, evidence: &Evidence) -> impl Iterator<Item = (usize, &Listing<'a>)> {
        let listings = self.listings.iter().enumerate();
        listings.filter(|(_, listing)| Some(&listing.file.file) == evidence.file.as_ref())
    }

    /// Of the line if the page shows it, or else of its file.
    pub fn anchor_of(&self, evidence: &Evidence) -> Option<String> {
        match self.find(evidence) {
            Some((listing, row)) => Some(format!("{}-{row}", self.listings[listing].anchor)),
            None => Some(self.listings_of(evidence).next()?.1.anchor.clone()),
        }
    }

    pub fn anchor_of_sentence(&self, sentence: &Notable) -> Option<String> {
        self.anchor_of(&Evidence::at(sentence.file.as_ref()?, sentence.line?, ""))
    }

    pub fn links(&self, decision: &DecisionView) -> Vec<Link> {
        let (mut links, mut seen) = (Vec::new(), BTreeSet::new());
        for evidence in decision.evidence() {
            if links.len() < MAX_LINKS
                && let Some(anchor) = self.anchor_of(evidence)
                && let Some(label) = evidence.location()
                && seen.insert(anchor.clone())
            {
                links.push(Link { anchor, label });
            }
        }
        links
    }

    /// Each with whether it starts unfolded.
    pub fn changed(&self) -> Vec<(&Listing<'a>, bool)> {
        let (mut files, mut room) = (Vec::new(), ROWS_UNFOLDED);
        for listing in &self.listings[..self.section.skill.files.len()] {
            let fits = (1..=room).contains(&listing.rows.len());
            if fits {
                room -= listing.rows.len();
            }
            files.push((listing, fits || listing.has_decision()));
        }
        files
    }

    /// Each with whether it starts unfolded, as those of decisions do, which come first.
    pub fn cited(&self) -> Vec<(&Listing<'a>, bool)> {
        let excerpts = self.listings[self.section.skill.files.len()..].iter();
        let mut excerpts: Vec<_> = excerpts.map(|it| (it, it.has_decision())).collect();
        excerpts.sort_by_key(|(_, is_open)| !is_open);
        excerpts
    }

    /// What a collection's table says of it while it is folded.
    pub fn gist(&self) -> String {
        let skill = self.section.skill;
        if !self.decisions.is_empty() {
            let worst = self.decisions.iter().take(MAX_TITLES);
            Vec::from_iter(worst.map(|it| it.decision.title.as_str())).join(" · ")
        } else if let Some(doubt) = skill.uncertainties.first() {
            doubt.clone()
        } else if skill.new.is_none() {
            "It is gone".into()
        } else if skill.old.is_none() {
            format!("{}, none that holds it", count(skill.reach.len(), "effect"))
        } else {
            format!("{} changed", count(skill.files.len(), "file"))
        }
    }

    /// Greater for a worse verdict.
    pub fn rank(&self) -> u8 {
        self.section.skill.status as u8
    }

    pub fn changed_lines(&self) -> usize {
        let files = self.section.changes.iter();
        files.flat_map(|file| file.lines.values()).sum()
    }
}

impl<'a> DecisionView<'a> {
    fn evidence(&self) -> impl Iterator<Item = &'a Evidence> {
        self.findings.iter().flat_map(|finding| &finding.evidence)
    }
}
