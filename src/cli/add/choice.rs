//! Picks the skills to add among those that a source offers.

use anyhow::{Result, bail, ensure};

use crate::cli::console_io::{ask, can_ask, inform};
use crate::model::text::enumerate;
use crate::skill::collection::{Collection, Member};

/// Those that `only` names, or the only one there is, or those that the person at the terminal picks.
pub fn choose<'a>(
    collection: &'a Collection,
    source: &str,
    only: &[String],
    may_ask: bool,
) -> Result<Vec<&'a Member>> {
    let mut offered: Vec<_> = collection.skills().collect();
    if only.is_empty() && offered.len() == 1 {
        return Ok(offered);
    }
    let names = enumerate(offered.iter().map(|member| &member.name), 40);
    let mut wanted = only.to_vec();
    if wanted.is_empty() {
        ensure!(
            may_ask && can_ask() && !offered.is_empty(),
            "{source} holds {} skills; choose with --only NAME: {names}",
            offered.len()
        );
        wanted = ask_which(&offered)?;
    }
    let is_named = |member: &Member, name: &String| {
        name == "*" || *name == member.name || *name == member.path
    };
    for name in &wanted {
        if !offered.iter().any(|member| is_named(member, name)) {
            bail!("{source} holds no skill {name}; it has {names}");
        }
    }
    offered.retain(|member| wanted.iter().any(|name| is_named(member, name)));
    Ok(offered)
}

fn ask_which(offered: &[&Member]) -> Result<Vec<String>> {
    for (number, member) in (1..).zip(offered) {
        inform(&format!("{number:4}  {}", member.name));
    }
    let by_number = |word: &str| {
        let member = word
            .parse::<usize>()
            .ok()
            .and_then(|number| offered.get(number.wrapping_sub(1)));
        member.map_or(word.into(), |member| member.name.clone())
    };
    let reply = ask("Which? Give numbers or names:")?;
    let words = reply.split([' ', ',']).filter(|word| !word.is_empty());
    let wanted: Vec<String> = words.map(by_number).collect();
    ensure!(!wanted.is_empty(), "nothing was chosen");
    Ok(wanted)
}
