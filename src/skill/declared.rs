//! Reads the permissions that a skill declares, in the formats of clictl, SkillSecurity, skillerr and skillspec.

use std::collections::BTreeSet;

use serde_json::Value;
use skillgate_catalogue::Words;
use skillgate_catalogue::permissions::PERMISSIONS;

use super::Skill;
use super::header::{parse_json, parse_yaml};
use crate::model::declaration::{CLASS, Declaration, Limit};
use crate::model::{Kind, extension, file_name};

const MANIFEST: &str = "skill-manifest.json";
const CONTAINER_KIND: &str = "dot-skill";
const ANY: &str = "*";

/// What a skill declares, and a sentence for each declaration that could not be read.
pub fn read(skill: &Skill) -> (Vec<Declaration>, Vec<String>) {
    let (mut found, mut problems) = (skill.provenance.declared.clone(), Vec::new());
    for file in skill.files.keys().filter(|path| !path.contains('/')) {
        let text = || skill.text(file).unwrap_or_default();
        let has_section = || {
            text()
                .split(['\n', '\r'])
                .any(|line| PERMISSIONS.sections.any(|key| line.starts_with(key)))
        };
        let declarations = match file.as_str() {
            MANIFEST => {
                parse_json(&*text()).map(|manifest| Vec::from_iter(skill_security(file, &manifest)))
            }
            // Other tools have a file of this name too.
            "skill.json" => match parse_json(&*text()) {
                Err(cause) if text().contains(CONTAINER_KIND) => Err(cause),
                parsed => Ok(Vec::from_iter(
                    parsed.ok().and_then(|it| skillerr(file, &it)),
                )),
            },
            _ if skill.main_file() == Some(file) && has_section() => {
                Ok(in_yaml(file, &Value::Object(skill.header().fields)))
            }
            _ if matches!(&*extension(file), "yaml" | "yml") && has_section() => {
                parse_spec(&text()).map(|document| in_yaml(file, &document))
            }
            _ => continue,
        };
        match declarations {
            Ok(declarations) => found.extend(declarations),
            Err(cause) => problems.push(format!(
                "The permissions in {file} could not be read: {cause}."
            )),
        }
    }
    (found, problems)
}

/// clictl's own guide leaves list items such as `*_TOKEN` unquoted, which YAML takes for aliases.
pub fn parse_spec(text: &str) -> Result<Value, String> {
    let quote = |line: &str| match line
        .split_once("- *")
        .filter(|(indent, _)| indent.trim().is_empty())
    {
        Some((indent, rest)) => {
            format!(
                "{indent}- {}\n",
                Value::from(format!(
                    "*{}",
                    rest.split(" #").next().unwrap_or(rest).trim_end()
                ))
            )
        }
        None => format!("{line}\n"),
    };
    parse_yaml(text).or_else(|error| {
        parse_yaml(&text.lines().map(quote).collect::<String>()).map_err(|_| error.to_string())
    })
}

pub fn in_yaml(file: &str, document: &Value) -> Vec<Declaration> {
    clictl(file, &document["sandbox"])
        .into_iter()
        .chain(skillspec(file, &document["tool_boundary"]))
        .collect()
}

/// `None` if it is absent, which is not the same as empty.
fn strings(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) => Some(
            items
                .iter()
                .filter_map(Value::as_str)
                .map(Into::into)
                .collect(),
        ),
        Value::String(only) => Some(vec![only.clone()]),
        _ => None,
    }
}

fn declaration(
    format: &str,
    file: &str,
    limits: impl IntoIterator<Item = Limit>,
) -> Option<Declaration> {
    Some(Declaration {
        format: format.into(),
        file: file.into(),
        limits: limits.into_iter().collect(),
    })
}

fn limit(effect: Kind, allow: impl IntoIterator<Item = String>) -> Limit {
    Limit {
        effect,
        allow: allow
            .into_iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        deny: Vec::new(),
    }
}

/// A path of any of these formats, which start at the project unless they say otherwise. A folder includes its content.
fn subtree(path: &str) -> String {
    let path = path.replacen("$HOME", "~", 1);
    let rooted = match path.trim_end_matches('/') {
        "." => return "./**".into(),
        rooted if path.starts_with(['/', '~']) || path.starts_with("./") => rooted.to_owned(),
        relative => format!("./{relative}"),
    };
    if file_name(&rooted).contains('*') {
        rooted
    } else {
        format!("{rooted}/**")
    }
}

fn clictl(file: &str, sandbox: &Value) -> Option<Declaration> {
    sandbox.as_object()?;
    let commands = strings(&sandbox["commands"]).filter(|commands| !commands.is_empty());
    let programs = strings(&sandbox["bash_allow"])
        .into_iter()
        .chain(commands)
        .reduce(|all, more| [all, more].concat());
    let program =
        |line: String| file_name(line.split_whitespace().next().unwrap_or_default()).to_owned();
    let paths = |kind, key| {
        Some(limit(
            kind,
            strings(&sandbox["filesystem"][key])?
                .iter()
                .map(|path| subtree(path)),
        ))
    };
    let hosts = strings(&sandbox["network"]["allow"])
        .or_else(|| (sandbox["network"] == "none").then(Vec::new));
    let (allowed, denied) = (
        strings(&sandbox["env"]["allow"]),
        strings(&sandbox["env"]["deny"]),
    );
    let variables = (allowed.is_some() || denied.is_some()).then(|| Limit {
        deny: denied.unwrap_or_default(),
        ..limit(Kind::EnvRead, allowed.unwrap_or(vec![ANY.into()]))
    });
    let limits = [
        programs.map(|lines| limit(Kind::ProcExec, lines.into_iter().map(program))),
        paths(Kind::FsRead, "read"),
        paths(Kind::FsWrite, "write"),
        hosts.map(|hosts| limit(Kind::NetEgress, hosts)),
        variables,
    ];
    declaration("clictl", file, limits.into_iter().flatten())
}

fn skill_security(file: &str, manifest: &Value) -> Option<Declaration> {
    manifest.get("skill_id").or(manifest.get("permissions"))?;
    let denied = strings(&manifest["deny_permissions"]).unwrap_or_default();
    let listed_only = strings(&manifest["permissions"]).unwrap_or_default();
    let scopes = |name: &str, key: &str| match manifest["permissions"].get(name) {
        _ if denied.iter().any(|denied| denied == name) => Vec::new(),
        None if !listed_only.iter().any(|listed| listed == name) => Vec::new(),
        scope => scope
            .and_then(|scope| strings(&scope[key]))
            .filter(|list| !list.is_empty())
            .unwrap_or(vec![ANY.into()]),
    };
    // These are fnmatch patterns, whose `*` also crosses a slash.
    let crossing = |pattern: String| match pattern.rsplit_once('/').unwrap_or((".", &pattern)) {
        _ if pattern == ANY => pattern,
        (folder, ANY | "**") => subtree(&format!("{folder}/**")),
        (folder, name) if name.starts_with('*') => subtree(&format!("{folder}/**/{name}")),
        _ => subtree(&pattern),
    };
    let mut limits = Vec::new();
    for class in &PERMISSIONS.skill_security {
        let kind: Kind = class.effect.parse().ok()?;
        let mut patterns: Vec<_> = class
            .names
            .iter()
            .flat_map(|name| scopes(name, &class.scope))
            .collect();
        if kind.is_path() {
            patterns = patterns.into_iter().map(crossing).collect();
        }
        limits.push(limit(kind, patterns));
    }
    declaration("skill-manifest", file, limits)
}

pub fn skillerr(file: &str, manifest: &Value) -> Option<Declaration> {
    let permissions = manifest["permissions"]
        .as_array()
        .filter(|_| manifest["kind"] == CONTAINER_KIND)?;
    let scopes = |class: &str, key: &str| match permissions
        .iter()
        .find(|entry| entry["side_effect_class"] == class)
    {
        Some(first) => strings(&first[key])
            .filter(|list| !list.is_empty())
            .unwrap_or(vec![ANY.into()]),
        None => Vec::new(),
    };
    let paths = |class| {
        scopes(class, "paths")
            .into_iter()
            .map(|path| if path == ANY { path } else { subtree(&path) })
    };
    // Here `*.a.test` takes `a.test` too.
    let with_apex = |host: String| {
        host.strip_prefix("*.")
            .map(str::to_owned)
            .into_iter()
            .chain([host])
    };
    let hosts = scopes("network", "hosts")
        .into_iter()
        .filter(|_| manifest["policy"]["allow_network"] == true);
    let limits = [
        limit(Kind::FsRead, paths("read")),
        limit(Kind::FsWrite, paths("write").chain(paths("destructive"))),
        limit(Kind::NetEgress, hosts.flat_map(with_apex)),
        limit(Kind::ProcExec, scopes("exec", "")),
    ];
    declaration("skillerr", file, limits)
}

fn skillspec(file: &str, boundary: &Value) -> Option<Declaration> {
    boundary.as_object()?;
    let mut limits = Vec::new();
    for class in &PERMISSIONS.skillspec {
        let kind: Kind = class.effect.parse().ok()?;
        let patterns = |key: &str| skillspec_patterns(&boundary[key], &class.names, kind);
        // It speaks of installing a package, and an import is not that.
        let allow = if boundary["default"] == "allow" || kind == Kind::PkgUse {
            vec![ANY.into()]
        } else {
            [patterns("allow"), patterns("permission_required_for")].concat()
        };
        limits.push(Limit {
            deny: patterns("forbid"),
            ..limit(kind, allow)
        });
    }
    declaration("skillspec", file, limits)
}

/// Of a list of `class:token`, those of `classes`.
fn skillspec_patterns(grants: &Value, classes: &Words, kind: Kind) -> Vec<String> {
    let mut patterns = Vec::new();
    for grant in strings(grants).unwrap_or_default() {
        if let Some((_, token)) = grant
            .split_once(':')
            .filter(|(class, _)| classes.has(class))
        {
            patterns.push(match kind {
                Kind::FsRead | Kind::FsWrite => format!("{CLASS}{token}"),
                Kind::PkgUse => token.split_once('/').map_or(token, |(_, name)| name).into(),
                _ => token.into(),
            });
        }
    }
    patterns
}

#[cfg(test)]
mod tests {
    use skillgate_runner::{Node, Tree};

    use super::*;

    #[track_caller]
    fn check(file: &str, text: &str, permitted: &str, refused: &str) {
        let (found, problems) = read(&Skill::new(
            "a",
            "a",
            Tree::from([(file.into(), Node::file(text.to_owned()))]),
        ));
        assert_eq!((found.len(), problems), (1, Vec::new()));
        for (effects, expected) in [(permitted, true), (refused, false)] {
            for effect in effects.split_whitespace() {
                assert_eq!(
                    found[0].permits(&effect.parse().unwrap()),
                    expected,
                    "{effect}"
                );
            }
        }
    }

    #[test]
    fn each_class_of_the_catalogue_names_an_effect() {
        for class in PERMISSIONS
            .skill_security
            .iter()
            .chain(&PERMISSIONS.skillspec)
        {
            assert_eq!(class.effect.parse::<Kind>().unwrap().name(), class.effect);
        }
    }

    #[test]
    fn clictl_keeps_absent_apart_from_empty_in_both_spellings() {
        let guide = "name: a\nsandbox:\n  bash_allow: [git]\n  network:\n    allow: []\n  env:\n    deny:\n      - *_TOKEN\n";
        check(
            "a.yaml",
            guide,
            "proc.exec:git fs.read:~/x env.read:MODE",
            "proc.exec:curl net.egress:a.test env.read:GH_TOKEN",
        );
        let code = "sandbox:\n  commands: [\"git log *\"]\n  filesystem:\n    write: [out/]\n  env:\n    allow: [MODE]\n";
        check(
            "a.yaml",
            code,
            "proc.exec:git net.egress:? fs.write:./out/a/b",
            "proc.exec:gh fs.write:./outside env.read:X",
        );
    }

    #[test]
    fn a_manifest_refuses_what_it_does_not_name_and_denial_wins() {
        let manifest = r#"{"permissions": {"file.read": {"paths": ["~/notes/*"]}, "shell": true, "env.read": {},
            "network.read": {"domains": ["*.a.test"]}}, "deny_permissions": ["shell"]}"#;
        check(
            MANIFEST,
            manifest,
            "fs.read:~/notes/a/b net.egress:x.a.test env.read:X",
            "fs.read:~/x fs.write:./x proc.exec:git net.egress:?",
        );
    }

    #[test]
    fn skillerr_consults_the_first_of_a_class_and_needs_the_network_switch() {
        let manifest = |switch| {
            format!(
                r#"{{"kind": "dot-skill", "policy": {{"allow_network": {switch}}}, "permissions": [
            {{"side_effect_class": "network", "hosts": ["*.a.test"]}}, {{"side_effect_class": "network"}},
            {{"side_effect_class": "read", "paths": ["/data"]}}]}}"#
            )
        };
        check(
            "skill.json",
            &manifest(true),
            "net.egress:a.test fs.read:/data/x",
            "net.egress:b.test fs.read:/database proc.exec:git",
        );
        check("skill.json", &manifest(false), "", "net.egress:a.test");
    }

    #[test]
    fn a_tool_boundary_grants_paths_by_class() {
        let spec = "tool_boundary:\n  default: deny\n  allow: [\"fs.read:workspace\", \"net.fetch:a.test\"]\n";
        check(
            "skill.spec.yml",
            spec,
            "fs.read:./a net.egress:a.test:8080 pkg.use:yaml",
            "fs.read:./.env fs.read:~/a env.read:X",
        );
    }
}
