//! The branches and tags that a repository advertises.

use std::collections::BTreeMap;

/// Where git looks for a short name, in its order.
const PREFIXES: [&str; 5] = ["", "refs/", TAGS, "refs/heads/", "refs/remotes/"];
const TAGS: &str = "refs/tags/";
const SHA256_DIGITS: usize = 64;

#[derive(Clone, Debug)]
pub struct Ref {
    /// What it names, which is the commit unless it is an annotated tag.
    pub object: String,
    pub commit: String,
}

pub struct Refs(BTreeMap<String, Ref>);

impl Refs {
    /// From the output of `git ls-remote`.
    pub fn parse(listing: &str) -> Self {
        let mut refs = BTreeMap::<String, Ref>::new();
        for (id, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            if !is_object_id(id) {
                continue;
            }
            if let Some(tag) = name.strip_suffix("^{}").and_then(|it| refs.get_mut(it)) {
                tag.commit = id.into();
            } else {
                let (object, commit) = (id.into(), id.into());
                refs.insert(name.into(), Ref { object, commit });
            }
        }
        Refs(refs)
    }

    fn find(&self, name: &str) -> Option<(&String, &Ref)> {
        let with = |prefix: &&str| self.0.get_key_value(&format!("{prefix}{name}"));
        PREFIXES.iter().find_map(with)
    }

    pub fn commit_of(&self, name: &str) -> Option<&str> {
        Some(&self.find(name)?.1.commit)
    }

    /// The tag that `name` means, with its short name, if it means one.
    pub fn tag(&self, name: &str) -> Option<(&str, &Ref)> {
        let (name, tag) = self.find(name)?;
        Some((name.strip_prefix(TAGS)?, tag))
    }

    pub fn tags(&self) -> impl Iterator<Item = (&str, &Ref)> {
        let refs = self.0.iter();
        refs.filter_map(|(name, tag)| Some((name.strip_prefix(TAGS)?, tag)))
    }

    /// A clone must be made with the same, or nothing can be fetched into it.
    pub fn object_format(&self) -> &'static str {
        match self.0.values().next().map(|it| it.object.len()) {
            Some(SHA256_DIGITS) => "sha256",
            _ => "sha1",
        }
    }
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | SHA256_DIGITS) && is_hexadecimal(text)
}

/// A commit's id as a person reads it. A name stays whole.
pub fn abbreviated(revision: &str) -> &str {
    match is_object_id(revision) {
        true => &revision[..12],
        false => revision,
    }
}

pub fn is_hexadecimal(text: &str) -> bool {
    text.chars().all(|digit| digit.is_ascii_hexdigit())
}
