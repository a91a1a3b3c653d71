//! Lays `skillgate --help` out by job. clap by itself knows only one list of commands.

use clap::Command;
use clap::error::{Error, ErrorKind};

/// Each heading, and the command that it stands before. Any other command is listed with those before it.
const GROUPS: [(&str, &str); 8] = [
    ("Everyday", "compare"),
    ("Skills that are already installed", "pin"),
    ("Versions", "list"),
    ("Looking closer", "assess"),
    ("While an agent works", "guard"),
    ("Teams and CI", "ci"),
    ("Setup", "init"),
    ("From the Node implementation", "install"),
];

/// What clap has to say in place of `error`, with the commands in groups if that is help.
pub fn with_groups(error: Error, parser: fn() -> Command) -> Error {
    use ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
    if !matches!(
        error.kind(),
        DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand
    ) {
        return error;
    }
    let parser = parser();
    let template = template(&parser);
    parser
        .help_template(template)
        .try_get_matches()
        .err()
        .unwrap_or(error)
}

fn template(parser: &Command) -> String {
    let styles = parser.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let commands = || parser.get_subcommands().filter(|it| !it.is_hide_set());
    let width = commands().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut list = String::new();
    for command in commands() {
        let name = command.get_name();
        if let Some((heading, _)) = GROUPS.iter().find(|(_, first)| *first == name) {
            list += &format!("\n{header}{heading}:{header:#}\n");
        }
        let about = command.get_about().cloned().unwrap_or_default();
        list += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
    }
    format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n{list}\n{header}Options:{header:#}\n{{options}}{{after-help}}"
    )
}
