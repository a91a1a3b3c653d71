//! Lays a container out as the folder that an agent would get.

use anyhow::Result;
use serde_json::Value;
use skillgate_runner::{Node, Tree};

use super::members::member;

/// The container holds no `SKILL.md`. This one has all the prose that an agent could be given, the workflow's too.
pub fn as_skill(files: &Tree, manifest: &Value) -> Result<(String, Tree)> {
    let title = manifest["title"].as_str().unwrap_or("skill");
    let words: Vec<_> = title
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let name: String = if words.is_empty() {
        "skill".into()
    } else {
        words.join("-").to_lowercase().chars().take(64).collect()
    };
    let description = [
        &manifest["contract"]["intent"],
        &manifest["intent"],
        &manifest["description"],
    ]
    .into_iter()
    .find(|text| text.is_string());
    let extra = &manifest["extensions"]["agentskills"];
    let fields = [
        ("description", description.unwrap_or(&Value::Null)),
        ("license", &manifest["license"]),
        ("compatibility", &extra["compatibility"]),
        ("metadata", &extra["metadata"]),
        ("allowed-tools", &extra["allowed_tools"]),
    ];
    // JSON is YAML, so no value can break out of its key.
    let header: String = fields
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| format!("{key}: {value}\n"))
        .collect();
    let mut text = format!("---\nname: {name}\n{header}---\n\n# {title}\n");
    let mut exported = Tree::new();
    for (path, node) in files {
        if path.starts_with("knowledge/") {
            let item = member(files, path)?;
            text += &format!(
                "\n## {}\n\n{}\n",
                item["title"].as_str().unwrap_or_default(),
                item["body"].as_str().unwrap_or_default()
            );
        } else if let Some(kept) = path
            .strip_prefix("resources/")
            .or((path.starts_with("assets/") || path.starts_with("prompts/")).then_some(path))
        {
            // No digest covers a member's mode.
            exported.insert(
                kept.into(),
                Node::file(node.content().cloned().unwrap_or_default()),
            );
        }
    }
    let workflow = member(files, "workflow.json")?;
    let steps: String = workflow["steps"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|step| step["text"].as_str())
        .map(|step| format!("\n{step}\n"))
        .collect();
    if !steps.is_empty() {
        text += &format!("\n## Workflow\n{steps}");
    }
    exported.insert("SKILL.md".into(), Node::file(text));
    Ok((name, exported))
}
