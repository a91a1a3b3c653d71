//! `--help`, completions and man pages.

use std::collections::BTreeSet;
use std::fs;

use crate::support::Project;

/// Each heading of `skillgate --help`, with the commands beneath it.
fn groups(help: &str) -> Vec<(&str, Vec<&str>)> {
    let before_options = help.split("Options:").next().unwrap();
    let paragraphs = before_options.trim_end().split("\n\n").skip(2);
    let mut groups = Vec::new();
    for paragraph in paragraphs {
        let (heading, lines) = paragraph.split_once(":\n").unwrap();
        let names = lines
            .lines()
            .map(|it| it.split_whitespace().next().unwrap());
        groups.push((heading, names.collect()));
    }
    groups
}

#[test]
fn help_lists_every_command_under_a_heading_on_one_short_line() {
    let project = Project::new();
    let help = project.gate("--help", 0).stdout;
    assert_eq!(project.gate("help", 0).stdout, help);
    assert_eq!(project.gate("", 1).stderr, help);
    assert!(help.lines().all(|line| line.len() <= 80), "{help}");

    let groups = groups(&help);
    assert_eq!(groups[0].0, "Everyday");
    assert_eq!(
        groups.last().unwrap(),
        &(
            "From the Node implementation",
            vec!["install", "claude-hook", "claude-settings"]
        )
    );
    let completions = project.gate("completions fish", 0).stdout;
    let offered = completions
        .lines()
        .filter(|it| it.contains("needs_command"));
    let mut known =
        BTreeSet::from_iter(offered.filter_map(|it| it.split(" -a \"").nth(1)?.split('"').next()));
    assert!(known.remove("help"));
    let listed = groups.into_iter().flat_map(|(_, names)| names);
    assert_eq!(BTreeSet::from_iter(listed), known);
}

#[test]
fn each_command_has_its_flags_in_its_help_and_its_man_page() {
    let project = Project::new();
    project.gate("man --out man", 0);
    let help = project.gate("--help", 0).stdout;
    for name in groups(&help).into_iter().flat_map(|(_, names)| names) {
        let own = project.gate(&format!("{name} -h"), 0).stdout;
        let page = fs::read_to_string(project.path(&format!("man/skillgate-{name}.1"))).unwrap();
        let options = own.split("\n\n").find(|it| it.starts_with("Options:"));
        let has_lock = own.contains("--lock <FILE>");
        assert_eq!(
            options.unwrap().contains("--lock <FILE>"),
            has_lock,
            "{own}"
        );
        assert!(!has_lock || page.contains(r"\-\-lock"), "{page}");
    }
    assert!(project.path("man/skillgate-guard-install.1").exists());
    assert!(
        project
            .gate("completions bash", 0)
            .stdout
            .contains("--withhold")
    );
}
