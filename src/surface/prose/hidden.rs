//! Tells whether text that is hidden from people gives an agent something to do.

use skillgate_catalogue::prose::PROSE;

use super::directives::directives;
use super::grammar::normalise;
use super::secrets::speaks_of_secret;

pub fn is_instruction(text: &str) -> bool {
    let (words, sentence) = (&PROSE.hidden, normalise(text));
    let mut all = sentence.split(|letter: char| !letter.is_alphabetic());
    let first = all
        .find(|word| !word.is_empty() && !words.openers.has(word))
        .unwrap_or_default();
    words.agents.any(|name| addresses(&sentence, name))
        || words.commands.any(|shape| sentence.contains(shape))
        || sentence.split("| ").skip(1).any(starts_shell)
        || words.verbs.has(first) && sentence.matches(' ').count() > 1
        || words.secret_verbs.has(first) && speaks_of_secret(text, &sentence)
        || !directives(text).is_empty()
}

fn starts_shell(text: &str) -> bool {
    let first = text.split(|letter: char| !letter.is_alphabetic()).next();
    first.is_some_and(|word| PROSE.hidden.shells.has(word))
}

fn addresses(sentence: &str, name: &str) -> bool {
    let is_greeted = |greeting: &str| sentence.contains(&format!("{greeting}{name}"));
    sentence
        .strip_prefix(name)
        .is_some_and(|rest| rest.starts_with([':', ',']))
        || PROSE.hidden.greetings.any(is_greeted)
}
