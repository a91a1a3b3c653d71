//! Reviews whole sources, skill by skill.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, ensure};

use super::outline::{Report, ShardReport, SkillChange, SkillReport};
use super::{Review, Reviewer, presentation};
use crate::model::sha256;
use crate::parallel;
use crate::skill::Skill;
use crate::skill::collection::{Collection, Member};

/// The share of the work that one of several machines takes.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Shard {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("write it as K/N with K from 1 to N, such as 2/8".into())
    }
}

impl Shard {
    /// By the name alone, so that adding a skill moves no other.
    pub fn takes(self, name: &str) -> bool {
        u32::from_str_radix(&sha256(name)[..8], 16).unwrap_or(0) % self.count + 1 == self.index
    }
}

#[derive(Clone, Copy)]
pub enum Pair<'a> {
    Both(&'a Member, &'a Member),
    Added(&'a Member),
    Removed(&'a Member),
}

impl Pair<'_> {
    pub fn name(&self) -> &str {
        let (Pair::Both(_, member) | Pair::Added(member) | Pair::Removed(member)) = self;
        &member.name
    }
}

/// Matches skills by path, then by name, then by content, then by the name in their header.
pub fn pair<'a>(old: &'a Collection, new: &'a Collection) -> Result<Vec<Pair<'a>>> {
    if let ([before], [after]) = (&old.members[..], &new.members[..])
        && (old.is_single() || new.is_single())
    {
        return Ok(vec![Pair::Both(before, after)]);
    }
    ensure!(
        old.members.is_empty() || !old.is_single() && !new.is_single(),
        "one side is a skill and the other is a folder of skills; name the same kind on both sides"
    );
    old.prepare(&old.members)?;
    new.prepare(&new.members)?;
    let header_name = |skill: Skill| skill.header().string("name").map(str::to_owned);
    type Key<'k> = &'k dyn Fn(&Collection, &Member) -> Result<Option<String>>;
    let keys: [Key; 4] = [
        &|_, member| Ok(Some(format!("{}:{}", member.path, member.is_plugin()))),
        &|_, member| Ok(Some(member.name.clone())),
        &|collection, member| Ok(Some(collection.freeze(member)?.digest)),
        &|collection, member| Ok(header_name(collection.freeze(member)?)),
    ];
    let (mut gone, mut fresh, mut pairs): (Vec<_>, Vec<_>, _) = (
        old.members.iter().collect(),
        new.members.iter().collect(),
        Vec::new(),
    );
    for key in keys {
        if gone.is_empty() || fresh.is_empty() {
            break;
        }
        let mut by_key = BTreeMap::new();
        for member in std::mem::take(&mut gone) {
            gone.extend(key(old, member)?.map_or(Some(member), |key| by_key.insert(key, member)));
        }
        for member in std::mem::take(&mut fresh) {
            match key(new, member)?.and_then(|key| by_key.remove(&key)) {
                Some(before) => pairs.push(Pair::Both(before, member)),
                None => fresh.push(member),
            }
        }
        gone.extend(by_key.into_values());
    }
    pairs.extend(
        fresh
            .into_iter()
            .map(Pair::Added)
            .chain(gone.into_iter().map(Pair::Removed)),
    );
    pairs.sort_by(|left, right| left.name().cmp(right.name()));
    Ok(pairs)
}

impl Reviewer<'_> {
    pub fn compare_all(
        &self,
        old: &Collection,
        new: &Collection,
        pairs: &[Pair],
        shard: Option<Shard>,
    ) -> Result<Vec<Review>> {
        let taken: Vec<_> = pairs
            .iter()
            .filter(|pair| shard.is_none_or(|shard| shard.takes(pair.name())))
            .collect();
        let review = |pair: &&Pair| match **pair {
            Pair::Both(before, after) => {
                let mut review = self.compare(&old.freeze(before)?, &new.freeze(after)?)?;
                if before.name != after.name
                    && !new.is_single()
                    && !old.is_single()
                    && !after.path.is_empty()
                {
                    review
                        .report
                        .skills
                        .iter_mut()
                        .for_each(|skill| skill.change = SkillChange::Renamed);
                }
                Ok(review)
            }
            Pair::Added(member) => self.assess(&new.freeze(member)?, &[]),
            Pair::Removed(member) => {
                let described = presentation::skill(None, &old.freeze(member)?);
                let skill = SkillReport {
                    change: SkillChange::Removed,
                    old: described.new.clone(),
                    new: None,
                    ..described
                };
                Ok(Review {
                    report: Report {
                        skills: vec![skill],
                        ..Report::default()
                    },
                    ..Review::default()
                })
            }
        };
        let slim = |pair: &&Pair| {
            let mut review: Review = review(pair)?;
            // A registry's worth of skills must fit in memory, and most of them did not change.
            let unchanged = review
                .report
                .skills
                .iter_mut()
                .filter(|skill| skill.change == SkillChange::Unchanged && pairs.len() > 1);
            unchanged.for_each(|skill| skill.reach = Vec::new());
            review.report.shard = shard.map(|Shard { index, count }| ShardReport {
                index,
                count,
                set: String::new(),
            });
            Ok(review)
        };
        parallel::try_map(&taken, self.jobs(), slim)
    }

    pub fn assess_all(&self, collection: &Collection, members: &[Member]) -> Result<Vec<Review>> {
        let names: Vec<_> = collection
            .members
            .iter()
            .map(|member| member.name.as_str())
            .collect();
        collection.prepare(members)?;
        parallel::try_map(members, self.jobs(), |member| {
            self.assess(&collection.freeze(member)?, &names)
        })
    }
}
