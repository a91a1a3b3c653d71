//! Puts a command's words back in order after a loop or a comprehension has copied them.

use super::value::Value;
use crate::model::names::is_url;

/// A list that was copied word by word has one item, which may be any of the words. It differs from a choice of
/// programs in that some of them are options or addresses. Gives the command in order, and the choice that remains.
pub fn restore(command: &Value) -> Value {
    let items = command.items();
    let Some((Value::OneOf(words), rest)) = items.split_first() else {
        return command.clone();
    };
    if is_operand(&words[0]) || !words.iter().any(is_operand) {
        return command.clone();
    }
    let programs = Value::one_of(words.iter().filter(|word| !is_operand(word)).cloned());
    Value::one_of(
        [&words[..], &[programs]].map(|start| Value::list(start.iter().chain(rest).cloned())),
    )
}

fn is_operand(word: &Value) -> bool {
    matches!(word, Value::Text(text) if text.starts_with('-') || is_url(text))
}
