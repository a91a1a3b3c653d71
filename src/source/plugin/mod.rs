//! Takes one plugin, whole, out of a source that is a plugin, holds some, or is a marketplace.

mod manifest;
mod place;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use skillgate_catalogue::layout::LAYOUT;

use self::place::Place;
use super::{Trust, open_origin};
use crate::model::matching::is_within;
use crate::model::text::enumerate;
use crate::skill::collection::{Collection, Member};
use crate::skill::plugin::{Entry, Marketplace, Plugin};
use crate::skill::{Origin, OriginKind, PluginOrigin, Skill};

/// The plugins that a source has to offer.
pub struct Offer<'a> {
    collection: &'a Collection,
    origin: Origin,
    marketplace: Option<Marketplace>,
}

/// A plugin that was found, and whose files are yet to be read.
pub struct Choice {
    plugin: Plugin,
    entry: Option<Entry>,
    place: Place,
    /// That of the source which offers it.
    origin: Origin,
}

/// `label` is how messages name the source.
pub fn take(collection: &Collection, label: &str, name: &str, trust: &Trust) -> Result<Skill> {
    let offer = Offer::of(collection).with_context(|| format!("cannot use {label}"))?;
    let cannot = || format!("cannot take the plugin {name} from {label}");
    let Some(choice) = offer.choose(name).with_context(cannot)? else {
        let names = offer.names()?;
        ensure!(
            !names.is_empty(),
            "{label} holds no plugin; leave out --plugin to add a skill"
        );
        let mut message = format!(
            "{label} holds no plugin {name}; it has {}",
            enumerate(names, 40)
        );
        for member in collection.members.iter().filter(|it| it.is_plugin()) {
            let flaw = offer.manifests_of(member)?.flaw_of_manifest();
            message.extend(flaw.map(|flaw| format!(". {flaw}")));
        }
        bail!(message);
    };
    let taken = match choice.repository() {
        Some(origin) => open_origin(origin, &origin.location, trust)
            .and_then(|elsewhere| choice.freeze(&elsewhere)),
        None => choice.freeze(collection),
    };
    taken.with_context(cannot)
}

impl<'a> Offer<'a> {
    pub fn of(collection: &'a Collection) -> Result<Self> {
        let file = &LAYOUT.plugins.marketplace;
        let top = collection.freeze_folder("", &|path| !is_within(file, path))?;
        let marketplace = top.text(file).map(|text| Marketplace::parse(&text));
        let local = || Origin::local(OriginKind::Folder, &top.source);
        Ok(Offer {
            collection,
            marketplace: marketplace.transpose().with_context(|| file.clone())?,
            origin: top.provenance.origin.clone().unwrap_or_else(local),
        })
    }

    pub fn names(&self) -> Result<BTreeSet<String>> {
        let listed = self.marketplace.iter().flat_map(|it| &it.entries);
        let mut names: BTreeSet<_> = listed.map(|entry| entry.name.clone()).collect();
        names.extend(self.unlisted()?.into_iter().map(|(name, _)| name));
        Ok(names)
    }

    /// `None` if it has none of this name.
    pub fn choose(&self, name: &str) -> Result<Option<Choice>> {
        let choice = |marketplace, entry, place| Choice {
            plugin: Plugin {
                name: name.into(),
                marketplace,
            },
            entry,
            place,
            origin: self.origin.clone(),
        };
        if let Some(marketplace) = &self.marketplace
            && let Some(entry) = marketplace.entry(name)?
        {
            let place = Place::of(entry, &self.origin)?;
            let listed_in = Some(marketplace.name.clone()).filter(|name| !name.is_empty());
            return Ok(Some(choice(listed_in, Some(entry.clone()), place)));
        }
        let mut named = self.unlisted()?;
        named.retain(|(own, _)| own == name);
        // A plugin at the top may keep copies of itself for other agents.
        match &named[..] {
            [] => Ok(None),
            [(_, folder), rest @ ..] if rest.is_empty() || folder.is_empty() => {
                Ok(Some(choice(None, None, Place::Within(folder.clone()))))
            }
            _ => bail!(
                "several folders hold a plugin of that name; name one of them: {}",
                enumerate(named.iter().map(|(_, folder)| folder), 8)
            ),
        }
    }

    /// The plugin that was taken from here before. One that the marketplace has withdrawn is not offered, even if a
    /// folder of its name is left: that lacks what the entry added, and may be another plugin.
    pub fn choose_again(&self, taken: &PluginOrigin) -> Result<Option<Choice>> {
        let needs_entry = taken.listed && self.marketplace.is_some();
        let choice = self.choose(&taken.name)?;
        Ok(choice.filter(|it| !needs_entry || it.entry.is_some()))
    }

    /// The member, with no other files.
    fn manifests_of(&self, member: &Member) -> Result<Skill> {
        let manifests = &LAYOUT.plugins.manifests;
        let is_other = |path: &str| !manifests.any(|manifest| is_within(manifest, path));
        Ok(Skill {
            name: member.folder_name().into(),
            ..self.collection.freeze_folder(&member.path, &is_other)?
        })
    }

    /// The name and the folder of each plugin that no entry speaks for, the top first.
    fn unlisted(&self) -> Result<Vec<(String, String)>> {
        let manifests = &LAYOUT.plugins.manifests;
        let mut found = Vec::new();
        for member in &self.collection.members {
            let mut entries = self.marketplace.iter().flat_map(|it| &it.entries);
            if entries.any(|entry| entry.folder.as_ref() == Some(&member.path)) {
                continue;
            }
            // A skill can be a plugin too, and is then named as the source itself.
            if !member.is_plugin() && !member.path.is_empty() {
                continue;
            }
            let files = self.manifests_of(member)?;
            let manifest = manifests.iter().find(|file| files.content(file).is_some());
            let is_list_alone = member.path.is_empty() && self.marketplace.is_some();
            if manifest.is_none() && (is_list_alone || !member.is_plugin()) {
                continue;
            }
            let keys = manifest.and_then(|file| files.json(file));
            let own = keys.as_ref().and_then(|keys| keys["name"].as_str());
            let name = own.unwrap_or(member.folder_name());
            found.push((name.into(), member.path.clone()));
        }
        Ok(found)
    }
}

impl Choice {
    /// Where its files are, if that is not the source which offers it.
    pub fn repository(&self) -> Option<&Origin> {
        match &self.place {
            Place::Within(_) => None,
            Place::Repository(origin) => Some(origin),
        }
    }

    /// `collection` is its [`Choice::repository`], or else the source which offers it.
    pub fn freeze(&self, collection: &Collection) -> Result<Skill> {
        let folder = match &self.place {
            Place::Within(folder) => folder,
            Place::Repository(_) => "",
        };
        let unlisted = self.unlisted_skills(collection);
        let is_left_out = |path: &str| {
            let top = path.split('/').next().unwrap_or_default();
            // The manifest takes in this plugin's entry, and the others are no part of it.
            path == LAYOUT.plugins.marketplace
                || LAYOUT.plugins.never_parts.has(top)
                || unlisted.iter().any(|skill| is_within(path, skill))
        };
        self.ensure_within_source(folder)?;
        let files = collection.freeze_folder(folder, &is_left_out)?;
        ensure!(
            !files.files.is_empty(),
            "its folder {folder:?} is missing or empty; tell the marketplace's owner"
        );
        let whole = manifest::complete(files, &self.plugin.name, self.entry.as_ref())?;
        let mut whole = whole.into_plugin(self.plugin.clone(), None);
        let elsewhere = self.repository().and(whole.provenance.origin.take());
        if elsewhere.is_some() {
            // A pin's commit is the marketplace's, which this history does not hold.
            whole.provenance.history = None;
        }
        whole.provenance.origin = Some(Origin {
            plugin: Some(Box::new(PluginOrigin {
                name: self.plugin.name.clone(),
                listed: self.entry.is_some(),
                folder: (!folder.is_empty()).then(|| folder.into()),
                files: elsewhere.map(|files| Origin {
                    plugin: None,
                    ..files
                }),
            })),
            ..self.origin.clone()
        });
        Ok(whole)
    }

    /// Plugins that lie at a marketplace's top share its skills, and each has only those that its entry lists.
    fn unlisted_skills<'a>(&self, collection: &'a Collection) -> Vec<&'a str> {
        let entry = self.entry.as_ref();
        let at_top = entry.filter(|entry| entry.folder.as_deref() == Some(""));
        let listed = at_top.map(manifest::listed_skills).unwrap_or_default();
        let is_listed = |skill: &str| {
            let overlaps =
                |it: &String| it.is_empty() || is_within(skill, it) || is_within(it, skill);
            listed.is_empty() || skill.is_empty() || listed.iter().any(overlaps)
        };
        let skills = collection.skills().map(|skill| skill.path.as_str());
        skills.filter(|skill| !is_listed(skill)).collect()
    }

    /// In a folder of this machine, the way to the plugin can lead through links.
    fn ensure_within_source(&self, folder: &str) -> Result<()> {
        let top = Path::new(&self.origin.location);
        if self.origin.kind == OriginKind::Folder
            && let Ok(real) = top.join(folder).canonicalize()
        {
            ensure!(
                real.starts_with(top.canonicalize()?),
                "{folder} is a link that leaves the source; name {} itself",
                real.display()
            );
        }
        Ok(())
    }
}
