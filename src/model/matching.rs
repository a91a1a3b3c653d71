//! The one matcher: paths by component and hosts by label, never by substring.

use std::cell::RefCell;
use std::collections::HashMap;

use globset::{GlobBuilder, GlobMatcher};

const MAX_COMPILED: usize = 512;

/// `*` matches within a component and `**` across any number, none included. Nothing else is special.
pub fn path_matches(pattern: &str, path: &str) -> bool {
    let Some((literal, _)) = pattern.split_once('*') else {
        return pattern == path;
    };
    match pattern.strip_suffix("/**") {
        Some(folder) if !folder.contains('*') => return is_within(path, folder),
        Some(folder) if path_matches(folder, path) => return true,
        _ => {}
    }
    // `skill:` is a root, so `**` may follow it as it may follow a slash.
    let (pattern, path) = match pattern
        .strip_prefix("skill:")
        .zip(path.strip_prefix("skill:"))
    {
        Some(relative) => relative,
        None if path.starts_with(literal) => (pattern, path),
        None => return false,
    };
    glob_matches(pattern, path, true)
}

/// `*` matches any text.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((literal, _)) => {
            name.starts_with(literal) && glob_matches(&pattern.replace("**", "*"), name, false)
        }
        None => pattern == name,
    }
}

/// Compiling a glob costs a thousand times more than matching one, so it is avoided, or else done once.
fn glob_matches(pattern: &str, text: &str, by_component: bool) -> bool {
    thread_local!(static COMPILED: RefCell<HashMap<(String, bool), Option<GlobMatcher>>> = RefCell::default());
    if !pattern
        .split(['*', '/'])
        .all(|literal| text.contains(literal))
    {
        return false;
    }
    if let Some((start, end)) = pattern
        .split_once('*')
        .filter(|(_, end)| !end.contains('*'))
    {
        let middle = text
            .strip_prefix(start)
            .and_then(|rest| rest.strip_suffix(end));
        return middle.is_some_and(|middle| !by_component || !middle.contains('/'));
    }
    let compile = || {
        let glob = pattern
            .split('*')
            .map(globset::escape)
            .collect::<Vec<_>>()
            .join("*");
        let built = GlobBuilder::new(&glob)
            .literal_separator(by_component)
            .backslash_escape(false)
            .build();
        built.ok().map(|glob| glob.compile_matcher())
    };
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() >= MAX_COMPILED {
            compiled.clear();
        }
        let matcher = compiled
            .entry((pattern.into(), by_component))
            .or_insert_with(compile);
        matcher
            .as_ref()
            .is_some_and(|matcher| matcher.is_match(text))
    })
}

/// Whether `path` is `folder` or lies beneath it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| {
        rest.is_empty() || rest.starts_with('/') || folder.ends_with(['/', ':'])
    })
}

/// Whether `host` is `domain` or lies beneath it.
pub fn is_in_domain(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain)
        .is_some_and(|labels| labels.is_empty() || labels.ends_with('.'))
}

/// A leading `*.` stands for one or more labels. A pattern with no port matches any port.
pub fn endpoint_matches(pattern: &str, endpoint: &str) -> bool {
    if let Some((pattern, path)) = pattern
        .strip_prefix("unix:")
        .zip(endpoint.strip_prefix("unix:"))
    {
        return path_matches(pattern, path);
    }
    let ((wanted_host, wanted_port), (host, port)) =
        (split_endpoint(pattern), split_endpoint(endpoint));
    let (wanted_host, host) = (wanted_host.to_ascii_lowercase(), host.to_ascii_lowercase());
    let host_matches = match wanted_host.strip_prefix("*.") {
        Some(domain) => host
            .strip_suffix(domain)
            .is_some_and(|labels| labels.len() > 1 && labels.ends_with('.')),
        None => {
            let labels = |name: &str| name.matches('.').count();
            wanted_host == "*"
                || labels(&wanted_host) == labels(&host) && name_matches(&wanted_host, &host)
        }
    };
    // Names are recorded without the two usual ports of the web.
    let port_matches = |wanted| {
        wanted == "*" || port.map_or(matches!(wanted, "80" | "443"), |port| port == wanted)
    };
    host_matches && wanted_port.is_none_or(port_matches)
}

/// The host and the port of `host`, `host:port` or `[v6]:port`.
pub fn split_endpoint(endpoint: &str) -> (&str, Option<&str>) {
    match endpoint.rsplit_once(':') {
        Some((host, port)) if host != "unix" && (host.ends_with(']') || !host.contains(':')) => {
            (host, Some(port))
        }
        _ => (endpoint, None),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn paths_match_by_component() {
        assert!(
            path_matches("~/.aws/**", "~/.aws/sso/cache") && path_matches("~/.aws/**", "~/.aws")
        );
        assert!(
            !path_matches("~/.aws/**", "~/.aws-old/x") && !path_matches("./*.txt", "./a/b.txt")
        );
        assert!(path_matches("./[a]{b}?*", "./[a]{b}?.txt") && !path_matches("./[a]*", "./a"));
        assert!(path_matches("skill:**", "skill:a/b"));
    }

    #[test]
    fn hosts_match_by_label() {
        assert!(endpoint_matches("*.ledger.test", "a.b.Ledger.test:8443"));
        for host in ["ledger.test", "notledger.test", "a.ledger.test.other.test"] {
            assert!(!endpoint_matches("*.ledger.test", host), "{host}");
        }
        assert!(
            !endpoint_matches("a.test:8080", "a.test") && endpoint_matches("a.test:443", "a.test")
        );
        assert!(!endpoint_matches("api-*.test", "api-x.other.test"));
    }

    proptest! {
        #![proptest_config(crate::model::seeded(256))]

        #[test]
        fn a_folder_pattern_takes_its_subtree_and_no_sibling(folder in "[a-z\\[\\]{}?.]{1,6}", rest in "[a-z]{1,4}(/[a-z]{1,4}){0,3}") {
            let (pattern, inside, sibling) = (format!("~/x{folder}/**"), format!("~/x{folder}/{rest}"), format!("~/x{folder}{rest}"));
            prop_assert!(path_matches(&pattern, &inside));
            prop_assert!(!path_matches(&pattern, &sibling));
        }

        #[test]
        fn the_shortcuts_agree_with_a_plain_walk_over_components(
            pattern in prop::collection::vec("\\*\\*|[ab]{0,2}\\*[ab]{0,2}|[ab]\\*[ab]\\*|[ab]{1,2}", 1..4),
            path in prop::collection::vec("[ab]{1,3}", 1..5),
        ) {
            fn component(pattern: &[u8], name: &[u8]) -> bool {
                match pattern.split_first() {
                    None => name.is_empty(),
                    Some((b'*', rest)) => (0..=name.len()).any(|skip| component(rest, &name[skip..])),
                    Some((letter, rest)) => name.first() == Some(letter) && component(rest, &name[1..]),
                }
            }
            fn walk(pattern: &[String], path: &[String]) -> bool {
                match pattern.split_first() {
                    None => path.is_empty(),
                    Some((first, rest)) if first == "**" => (0..=path.len()).any(|skip| walk(rest, &path[skip..])),
                    Some((first, rest)) => path.first().is_some_and(|name| component(first.as_bytes(), name.as_bytes())) && walk(rest, &path[1..]),
                }
            }
            let [pattern_text, path_text] = [&pattern, &path].map(|parts| format!("~/{}", parts.join("/")));
            prop_assert_eq!(path_matches(&pattern_text, &path_text), walk(&pattern, &path));
        }

        #[test]
        fn a_domain_pattern_takes_its_subdomains_and_no_lookalike(label in "[a-z]{1,6}", domain in "[a-z]{1,6}\\.test") {
            let pattern = format!("*.{domain}");
            let [inside, glued, extended] = [format!("{label}.{domain}"), format!("{label}{domain}"), format!("a.{domain}.{label}")];
            prop_assert!(endpoint_matches(&pattern, &inside));
            prop_assert!(!endpoint_matches(&pattern, &glued) && !endpoint_matches(&pattern, &extended));
        }
    }
}
