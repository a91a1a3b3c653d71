//! Links to a repository's pages on its forge.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use skillgate_catalogue::formats::{FORMATS, Site};

const ESCAPED_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub struct Forge {
    /// The repository's home page. It is built from checked parts, so it holds no user name, token or query.
    home: String,
    site: &'static Site,
}

impl Forge {
    /// `None` for a path, and for an ssh host that is not known to serve pages.
    pub fn of(address: &str) -> Option<Forge> {
        let address = address.split(['?', '#']).next()?;
        let (scheme, (authority, path)) = match address.split_once("://") {
            Some((scheme, rest)) => (scheme, rest.split_once('/')?),
            None => ("ssh", address.split_once(':')?),
        };
        let host_and_port = authority.rsplit('@').next()?.to_ascii_lowercase();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".-:".contains(letter);
        // With a slash in a password, what looks like the host would be the start of the credentials.
        if path.contains('@') || host_and_port.is_empty() || !host_and_port.chars().all(is_plain) {
            return None;
        }
        let host = host_and_port.split(':').next()?;
        let is_named = |site: &&Site| host.split('.').any(|label| site.labels.has(label));
        let named = FORMATS.sites.iter().find(is_named);
        let (server, site) = match scheme {
            "http" | "https" => (
                format!("{scheme}://{host_and_port}"),
                named.or(FORMATS.sites.first())?,
            ),
            "ssh" | "git" => (format!("https://{host}"), named?),
            _ => return None,
        };
        let path = percent_decode_str(path.trim_matches('/')).decode_utf8_lossy();
        let path = utf8_percent_encode(path.trim_end_matches(".git"), ESCAPED_IN_A_PATH);
        Some(Forge {
            home: format!("{server}/{path}"),
            site,
        })
    }

    pub fn comparison(&self, old: &str, new: &str) -> String {
        self.page(&self.site.compare, new).replace("{old}", old)
    }

    pub fn commit(&self, commit: &str) -> String {
        self.page(&self.site.commit, commit)
    }

    pub fn folder(&self, commit: &str, folder: &str) -> String {
        let folder = utf8_percent_encode(folder, ESCAPED_IN_A_PATH).to_string();
        self.page(&self.site.folder, commit)
            .replace("{folder}", &folder)
    }

    fn page(&self, shape: &str, commit: &str) -> String {
        shape
            .replace("{repository}", &self.home)
            .replace("{new}", commit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for (address, page) in FORMATS.sites.iter().map(|site| &site.example) {
            assert_eq!(&Forge::of(address).unwrap().comparison("a1", "b2"), page);
        }
    }

    #[test]
    fn a_link_is_a_web_address_without_credentials() {
        let forge = Forge::of("https://me:s3cret@forge.test:8443/a b/\"c.git?token=s3cret");
        assert_eq!(
            forge.unwrap().folder("b2", "x/#y"),
            "https://forge.test:8443/a%20b/%22c/tree/b2/x/%23y"
        );
        for address in [
            "/srv/github/skills",
            "file:///srv/skills",
            "https://me:s3/cret@forge.test/team/skills",
            "git@forge.test:team/skills",
            "javascript://github.com/%0Aalert(1)",
            "https://github.com\"x/team/skills",
        ] {
            assert!(Forge::of(address).is_none(), "{address}");
        }
    }
}
