//! Where the links among a skill's files lead. No disk is looked at.

use skillgate_runner::{Node, Tree};

/// As in the kernel.
const MAX_HOPS: usize = 40;

/// Where `target`, written in the file `from`, leads. `None` if it leaves the skill.
pub fn resolve_link(from: &str, target: &str) -> Option<String> {
    if target.starts_with('/') {
        return None;
    }
    let mut parts: Vec<_> = from.split('/').collect();
    parts.pop();
    for part in target.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// `path` with every link on it followed. `None` if that goes above the top or never ends.
pub fn follow_links<'a>(
    path: &'a str,
    target_of: impl Fn(&str) -> Option<&'a String>,
) -> Option<String> {
    let (mut reached, mut rest, mut hops) = (Vec::new(), Vec::from_iter(path.rsplit('/')), 0);
    while let Some(part) = rest.pop() {
        match part {
            "" | "." => continue,
            ".." => drop(reached.pop()?),
            _ => reached.push(part),
        }
        if let Some(target) = target_of(&reached.join("/")) {
            hops += 1;
            if target.starts_with('/') || hops > MAX_HOPS {
                return None;
            }
            reached.pop();
            rest.extend(target.rsplit('/'));
        }
    }
    Some(reached.join("/"))
}

/// Whether the link at `path` leads out of `tree`, also by way of other links in it.
pub fn link_escapes(tree: &Tree, path: &str) -> bool {
    let target_of = |path: &str| match tree.get(path)? {
        Node::Link { target } => Some(target),
        _ => None,
    };
    follow_links(path, target_of).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_leaves_by_way_of_another_escapes() {
        let link = |target: &str| Node::Link {
            target: target.into(),
        };
        let tree = Tree::from([
            ("a/up".into(), link("..")),
            ("out".into(), link("a/up/../x")),
            ("in".into(), link("a/up/x")),
        ]);
        assert_eq!(
            ["a/up", "out", "in"].map(|path| link_escapes(&tree, path)),
            [false, true, false]
        );
    }
}
