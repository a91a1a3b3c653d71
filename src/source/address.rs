//! The ways of naming a place in a git repository.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Result, ensure};
use skillgate_catalogue::formats::FORMATS;

use crate::skill::{Origin, OriginKind};

/// `None` if `source` does not look like a repository, and so is probably a mistyped path.
pub fn parse(source: &str) -> Result<Option<Origin>> {
    let (location, fragment) = source
        .split_once('#')
        .map_or((source, None), |(location, fragment)| {
            (location, Some(fragment))
        });
    let (reference, path) = fragment.map_or(("", ""), |fragment| {
        fragment.split_once(':').unwrap_or((fragment, ""))
    });
    let is_scp = location
        .split_once(':')
        .is_some_and(|(host, _)| !host.contains('/') && host.contains(['@', '.']));
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            && word
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
    };
    let origin = |location: &str, reference: &str, path: &str| {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let path = given(
            path.trim_end_matches("SKILL.md")
                .trim_start_matches("./")
                .trim_matches('/'),
        );
        Origin {
            reference: given(reference),
            path,
            ..Origin::local(OriginKind::Git, location)
        }
    };
    let found = match (forge_folder(location), location.split_once('/')) {
        (Some((repository, rest)), _) => {
            let rest = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
            let (reference, path) = rest.split_once('/').unwrap_or((&rest, ""));
            origin(repository, reference, path)
        }
        _ if location.contains("://")
            || is_scp
            || fragment.is_some() && Path::new(location).is_dir() =>
        {
            origin(location, reference, path)
        }
        (_, Some((owner, name)))
            if is_word(owner)
                && is_word(name)
                && !Path::new(owner).exists()
                && !name.ends_with(".zip") =>
        {
            origin(&on_github(location), reference, path)
        }
        _ => return Ok(None),
    };
    check(&found).map(|()| Some(found))
}

/// The address that `OWNER/NAME` stands for.
pub fn on_github(repository: &str) -> String {
    format!("https://github.com/{repository}")
}

fn forge_folder(url: &str) -> Option<(&str, &str)> {
    let url = url
        .split('?')
        .next()
        .filter(|url| url.starts_with("http"))?;
    let marks = FORMATS
        .forges
        .iter()
        .flat_map(|forge| url.match_indices(&forge.mark));
    // `https://host/owner/name` has four slashes. A group or a folder on the server makes it deeper, and there a mark
    // of one word could be a name.
    let fits = |(index, mark): &(usize, &str)| {
        let slashes = url[..*index].matches('/').count();
        slashes == 4 || slashes > 4 && mark.matches('/').count() > 2
    };
    marks
        .filter(fits)
        .min_by_key(|(index, mark)| (*index, Reverse(mark.len())))
        .map(|(index, mark)| (&url[..index], &url[index + mark.len()..]))
}

/// Git decodes a URL, so a `%` in a path must not reach it as it is.
pub fn file_url(path: &Path) -> String {
    format!("file://{}", path.to_string_lossy().replace('%', "%25"))
}

/// Origins also come from lockfiles and specs, which other people write.
pub fn check(origin: &Origin) -> Result<()> {
    let reference = origin.reference.as_deref().unwrap_or_default();
    let is_plain = |text: &str| !text.starts_with('-') && !text.contains(char::is_control);
    let names_helper = origin
        .location
        .split('/')
        .next()
        .is_some_and(|start| start.contains("::"));
    ensure!(
        is_plain(&origin.location) && !names_helper,
        "{:?} is no address of a repository",
        origin.location
    );
    ensure!(
        is_plain(reference) && !reference.starts_with('+') && !reference.contains([':', '*', ' ']),
        "{reference:?} is no branch, tag or commit"
    );
    if let Some(commit) = &origin.commit {
        let is_id = commit.chars().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_id && !commit.is_empty(), "{commit:?} is no commit's id");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for forge in &FORMATS.forges {
            let origin = parse(&forge.example).unwrap().unwrap();
            assert!(origin.location.ends_with("/team/skills"), "{origin:?}");
            assert_eq!(origin.reference.as_deref(), Some("main"));
            assert_eq!(origin.path.as_deref(), Some("pdf"));
        }
    }

    #[test]
    fn every_spelling_names_a_repository_a_revision_and_a_folder() {
        let cases = [
            ("o/r#v1:s/a", "https://github.com/o/r"),
            (
                "https://github.com/o/r/tree/v1/s/a",
                "https://github.com/o/r",
            ),
            (
                "https://github.com/o/src/blob/v1/s/a/SKILL.md",
                "https://github.com/o/src",
            ),
            (
                "https://gitlab.test/g/h/r/-/tree/v1/s/a?ref_type=tags",
                "https://gitlab.test/g/h/r",
            ),
            (
                "https://bitbucket.org/o/r/src/v1/s/a/",
                "https://bitbucket.org/o/r",
            ),
            ("git@forge.test:o/r.git#v1:s/a", "git@forge.test:o/r.git"),
        ];
        for (source, location) in cases {
            let origin = parse(source).unwrap().unwrap();
            assert_eq!(
                (
                    origin.location.as_str(),
                    origin.reference.as_deref(),
                    origin.path.as_deref()
                ),
                (location, Some("v1"), Some("s/a"))
            );
        }
        assert!(parse("src/typo").unwrap().is_none());
    }

    #[test]
    fn nothing_becomes_an_option_or_a_command() {
        for source in [
            "--upload-pack=x://y",
            "file:///r#--upload-pack=x",
            "ext::sh -c x://y",
            "file:///r#+a",
        ] {
            assert!(parse(source).is_err(), "{source}");
        }
    }
}
