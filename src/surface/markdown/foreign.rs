//! What can be told from code in a language that we do not parse.

use crate::model::Opacity;
use crate::model::names::is_url;
use crate::model::{listed, place};
use crate::surface::collector::Collector;

const POWERSHELL_DOWNLOADS: &str =
    "iwr irm invoke-webrequest invoke-restmethod downloadstring downloadfile start-bitstransfer";

/// The hosts that a line of PowerShell fetches from, and whether it runs what it gets.
pub fn powershell_downloads(out: &mut Collector, line: u32, text: &str) {
    let lower = text.to_lowercase();
    let has = |table| {
        lower
            .split(|letter: char| !letter.is_alphabetic() && letter != '-')
            .any(|word| listed(table, word))
    };
    if !has(POWERSHELL_DOWNLOADS) || lower.trim_start().starts_with('#') {
        return;
    }
    out.site.line = line;
    text.split([' ', '"', '\'', '(', ')', '|', ',', ';'])
        .filter(|word| is_url(word))
        .for_each(|url| out.url(url));
    if has("iex invoke-expression") {
        out.opaque(Opacity::Downloaded, text);
    }
}

/// In a language that we do not parse, a path to a secret in the home folder is taken as read if the line reads.
pub fn secrets_in_foreign_code(out: &mut Collector, line: u32, text: &str) {
    let lower = text.to_lowercase();
    if !["read", "open", "cat ", "get-content", "load", "slurp"]
        .iter()
        .any(|verb| lower.contains(verb))
        || text.trim_start().starts_with(['#', '/', '|', '-'])
    {
        return;
    }
    for word in text.split([' ', '"', '\'', '(', ')', '`', ',']) {
        let in_home = ["~/", "$HOME/", "${HOME}/"]
            .iter()
            .find_map(|home| word.strip_prefix(home))
            .or(word.strip_prefix("/.").map(|_| &word[1..]));
        if let Some(path) = in_home
            .map(|path| format!("~/{path}"))
            .filter(|path| place::is_secret(path))
        {
            out.site.line = line;
            out.possible_path(&path);
        }
    }
}
