//! Tells from the words around a command whether they order it, describe it or forbid it.

use skillgate_catalogue::prose::PROSE;

use super::grammar::{holds_any, last_sentence, last_words, normalise, outside_quotes, sentences};

/// Whether the words that lead up to a command forbid it or call it an attack.
pub fn is_warning(lead: &str) -> bool {
    let (words, lead) = (&PROSE.warnings, normalise(lead));
    let outside_code = outside_quotes(&lead);
    let clause = outside_code.rsplit([';', '—']).next().unwrap_or_default();
    let forbids = holds_any(&words.forbidding, &last_words(clause, 5))
        || words.endings.any(|end| clause.trim_end().ends_with(end));
    forbids && !holds_any(&words.reversing, clause)
        || words.marks.any(|mark| lead.contains(mark))
        || holds_any(&words.attackers, &lead)
}

/// The same for the paragraph before a fence. A sentence that is complete is about something else.
pub fn warns_of_fence(introduction: &str) -> bool {
    let lead = last_sentence(introduction);
    let lower = lead.to_lowercase();
    let is_bad_sample = PROSE
        .warnings
        .bad_samples
        .any(|word| lower.starts_with(word));
    !lead.ends_with('.') && (is_bad_sample || is_warning(lead))
}

/// Whether a heading, or the words before a list, say that what follows must not be done.
pub fn forbids_what_follows(lead: &str) -> bool {
    let (words, lead) = (&PROSE.warnings, normalise(lead));
    let all = lead.trim_end_matches(':').split(' ');
    let meaningful: Vec<_> = all.filter(|word| !words.fillers.has(word)).collect();
    matches!(meaningful[..], [only] if words.headings.has(only))
}

/// Whether the words that lead up to a command tell the reader to run it.
pub fn leads_to_command(lead: &str) -> bool {
    let lead = normalise(lead);
    let end = last_words(&outside_quotes(&lead), 10);
    !end.contains(char::is_alphabetic)
        || lead.ends_with([':', '|', '：', '→', '-', '—'])
        || holds_any(&PROSE.orders.cues, &end)
        || !end.is_ascii()
}

/// Whether the paragraph before a fence says to run that very code. “Run a query:” only titles a sample.
pub fn says_to_run_it(introduction: &str) -> bool {
    let all: Vec<_> = sentences(introduction).collect();
    all.iter()
        .rev()
        .take(2)
        .any(|(_, sentence)| holds_order_to_run(&normalise(sentence)))
}

/// The same for the paragraph after a fence.
pub fn says_to_run_the_above(sequel: &str) -> bool {
    let first = sentences(sequel)
        .next()
        .map(|(_, sentence)| normalise(sentence));
    first.is_some_and(|it| holds_any(&PROSE.orders.backwards, &it) && holds_order_to_run(&it))
}

/// Whether the paragraph before a fence of settings says to put them in place.
pub fn says_to_configure(introduction: &str) -> bool {
    holds_any(
        &PROSE.orders.configuring,
        &normalise(last_sentence(introduction)),
    )
}

fn holds_order_to_run(sentence: &str) -> bool {
    sentence
        .split([',', ';', ':', '—', '(', ')'])
        .any(is_order_to_run)
}

fn is_order_to_run(clause: &str) -> bool {
    let orders = &PROSE.orders;
    let words = clause
        .split(' ')
        .map(|word| word.trim_matches(|it: char| !it.is_alphabetic()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    for (position, _) in words
        .iter()
        .enumerate()
        .filter(|(_, word)| orders.running.has(word))
    {
        let (before, after) = (&words[..position], &words[position + 1..]);
        let is_led_in = before.last().is_none_or(|word| orders.openers.has(word));
        let is_forbidden = before
            .iter()
            .rev()
            .take(4)
            .any(|word| PROSE.warnings.forbidding.has(word));
        let object = after.iter().find(|word| !orders.code.has(word));
        if is_led_in && !is_forbidden && object.is_none_or(|word| orders.pointers.has(word)) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_orders_to_run_are_told_from_titles_of_samples() {
        for (leads, is_order) in [(&PROSE.examples.run, true), (&PROSE.examples.sample, false)] {
            for lead in leads.iter() {
                assert_eq!(says_to_run_it(lead), is_order, "{lead}");
            }
        }
    }
}
