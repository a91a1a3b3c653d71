//! Judges a change to a project against its base: the skills, the pins, and the answers that moved them.

mod books;
mod case;
mod claims;
mod contents;
mod lineage;
mod loaded;
mod origins;
pub mod outline;
mod packages;
mod pinned;
mod reach;
mod record;
mod rules;
mod servers;
mod signatures;
mod succession;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::books::{Book, Entry};
pub use self::contents::Sources;
use self::lineage::{Lineage, lineage_of};
use self::loaded::Loaded;
use self::outline::{Gate, Notice};
use self::pinned::Judge;
pub use self::rules::Rules;
use self::signatures::Signatures;
use crate::parallel;
use crate::review::collections::{self, Pair, Shard};
use crate::review::{Review, Reviewer};
use crate::signed::Ledger;
use crate::skill::collection::{Collection, Member};
use crate::source::base::Base;

/// The working tree, and what it is judged by.
pub struct Change<'a> {
    pub base: &'a Base,
    pub rules: &'a Rules,
    pub sources: &'a dyn Sources,
    /// The real folder in which skills without a pin are compared.
    pub folder: &'a Path,
    /// What lies there now.
    pub skills: &'a Collection,
    pub lockfile: Option<&'a Path>,
    pub shard: Option<Shard>,
}

pub struct Judged {
    pub gate: Gate,
    pub reviews: Vec<Review>,
    /// All that was to be reviewed, in this shard or another.
    pub names: BTreeSet<String>,
}

impl Change<'_> {
    pub fn judge(&self, reviewer: &Reviewer) -> Result<Judged> {
        let (base, here) = (self.base, std::env::current_dir()?);
        let changed = base.changed_files()?;
        let mut gate = self.check_rules(&changed)?;
        let books = books::open(
            base,
            self.rules,
            self.lockfile,
            [&here, self.folder],
            &changed,
        )?;
        let now = Vec::from_iter(books.iter().flat_map(Book::entries));
        let before = books.iter().map(|book| book.entries_before(base));
        let before = before.collect::<Result<Vec<_>>>()?.concat();
        let lineages = Vec::from_iter(now.iter().map(|entry| lineage_of(entry, &now, &before)));
        let (kept, gone): (Vec<_>, Vec<_>) = before
            .iter()
            .partition(|old| lineages.iter().any(|it| it.follows(old)));
        for old in gone {
            gate.note(&old.subject(), Notice::Removed);
        }
        let loaded = Loaded {
            base,
            rules: self.rules,
            changed: &changed,
            now: &now,
            before: &before,
        };
        for book in &books {
            book.check_format(&mut gate);
            servers::check(book, &mut gate);
            loaded.check(book, &mut gate)?;
        }

        let outside = || {
            format!(
                "{} is outside the checkout; correct --path",
                self.folder.display()
            )
        };
        let old = base.start.collection(self.folder)?.with_context(outside)?;
        let mut pairs = collections::pair(&old, self.skills)?;
        ensure!(
            !pairs.is_empty() || !books.is_empty(),
            "{} holds no SKILL.md, and there is no lockfile; name a folder of skills with --path",
            self.folder.display()
        );
        pairs.retain(|pair| match pair {
            Pair::Both(_, new) | Pair::Added(new) => {
                !now.iter().any(|it| self.is_content_of(it, new))
            }
            Pair::Removed(old) => !kept.iter().any(|it| self.is_content_of(it, old)),
        });
        let mut names = BTreeSet::from_iter(now.iter().map(Entry::subject));
        let loose = self.compare_unpinned(reviewer, &old, &pairs, &names)?;
        names.extend(pairs.iter().map(|pair| pair.name().into()));
        let signatures = Signatures::open(
            base,
            self.rules,
            books.first().map_or(&here, |it| it.lock.folder()),
        )?;
        for skill in loose.iter().flat_map(|it| &it.report.skills) {
            if let Some(version) = &skill.new {
                signatures.check_withdrawn(&skill.name, &version.digest, &mut gate);
            }
        }
        let mut reviews = self.judge_pins(reviewer, &lineages, &mut gate)?;
        reviews.extend(loose);
        Ok(Judged {
            gate,
            reviews,
            names,
        })
    }

    /// Starts the verdict with what is to be said of the base and its rules.
    fn check_rules(&self, changed: &BTreeSet<PathBuf>) -> Result<Gate> {
        let base = self.base;
        let mut gate = Gate {
            base: base.label.clone(),
            base_commit: base.start.id().into(),
            rules_commit: base.target.id().into(),
            ..Gate::default()
        };
        if base.is_unrelated {
            gate.note(&base.label, Notice::NoSharedCommit);
        }
        self.rules.check_changes(base, changed, &mut gate)?;
        let unreachable = Ledger::refresh(&self.rules.policy.review);
        signatures::note_ignored(crate::policy::file::FILE_NAME, &unreachable, &mut gate);
        Ok(gate)
    }

    fn judge_pins(
        &self,
        reviewer: &Reviewer,
        lineages: &[Lineage],
        gate: &mut Gate,
    ) -> Result<Vec<Review>> {
        let judge = Judge {
            base: self.base,
            rules: self.rules,
            folder: self.folder,
            sources: self.sources,
            reviewer,
        };
        let is_taken = |it: &&Lineage| {
            self.shard
                .is_none_or(|shard| shard.takes(&it.entry.subject()))
        };
        let taken = Vec::from_iter(lineages.iter().filter(is_taken));
        let mut reviews = Vec::new();
        for (part, review) in parallel::try_map(&taken, reviewer.jobs(), |it| judge.judge(it))? {
            gate.absorb(part);
            reviews.extend(review);
        }
        Ok(reviews)
    }

    /// One that is called as one of the `pins` is goes by its path, which keeps their findings and runs apart.
    fn compare_unpinned(
        &self,
        reviewer: &Reviewer,
        old: &Collection,
        pairs: &[Pair],
        pins: &BTreeSet<String>,
    ) -> Result<Vec<Review>> {
        let distinct = |pair: &Pair| {
            let (Pair::Both(_, member) | Pair::Added(member) | Pair::Removed(member)) = *pair;
            let mut member = member.clone();
            if pins.contains(&member.name) {
                member.name = format!("./{}", member.path);
            }
            member
        };
        let members = Vec::from_iter(pairs.iter().map(distinct));
        let pairs = pairs
            .iter()
            .zip(&members)
            .map(|(pair, member)| match *pair {
                Pair::Both(old, _) => Pair::Both(old, member),
                Pair::Added(_) => Pair::Added(member),
                Pair::Removed(_) => Pair::Removed(member),
            });
        reviewer.compare_all(old, self.skills, &Vec::from_iter(pairs), self.shard)
    }

    fn is_content_of(&self, entry: &Entry, member: &Member) -> bool {
        let folder = self.folder.join(&member.path);
        (entry.pin.plugin.is_some() || !member.is_plugin())
            && entry.holds(&folder.canonicalize().unwrap_or(folder))
    }
}
