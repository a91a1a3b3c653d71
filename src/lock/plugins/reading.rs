//! Reads a plugin whole: without what its agent added, and with its marketplace entry.

use anyhow::Result;
use skillgate_catalogue::layout::Cache;

use super::found::Installed;
use super::marketplaces::Listing;
use crate::lock::Pin;
use crate::skill::plugin::markers::{self, Packages};
use crate::skill::{Skill, folder};

impl Installed {
    /// Reads all of it, with its entry. Packages that the agent installed are left out only if `pin` was made without
    /// them.
    pub fn freeze(&self, pin: Option<&Pin>) -> Result<Skill> {
        let whole = match self.cache {
            Some(cache) => self.freeze_copy(cache, pin)?,
            None => folder::freeze(&self.folder)?,
        };

        let listing = self.listed_in.as_deref().map(Listing::read).transpose()?;
        let entry = match &listing {
            Some(listing) => listing.entry(&self.plugin.name)?,
            None => None,
        };
        Ok(whole.into_plugin(self.plugin.clone(), entry))
    }

    fn freeze_copy(&self, cache: &Cache, pin: Option<&Pin>) -> Result<Skill> {
        let read = |skip: &dyn Fn(&str) -> bool| {
            let is_marker = |path: &str, node: &_| markers::is_marker(cache, path, node);
            folder::freeze_without(&self.folder, skip, &is_marker)
        };
        if !self.has_packages() {
            return read(&|_| false);
        }
        let without_packages = || match Packages::of(&read(&Packages::may_hold)?) {
            Some(packages) => read(&|path| packages.account_for(path)),
            None => read(&|_| false),
        };
        match pin {
            Some(pin) if pin.covers_packages() => read(&|_| false),
            Some(_) => without_packages(),
            // They can be more than a pin may hold.
            None => read(&|_| false).or_else(|_| without_packages()),
        }
    }
}

impl Pin {
    pub fn covers_packages(&self) -> bool {
        self.files.unpack().into_keys().any(Packages::may_hold)
    }
}
