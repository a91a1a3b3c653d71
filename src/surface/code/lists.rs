//! Takes lists and dictionaries apart.

use super::value::Value;
use crate::surface::holes;

pub const MAX_LIST_ITEMS: usize = 2048;
const MAX_LEAVES: usize = 256;
const MAX_LEAF_DEPTH: usize = 4;

/// Any one element. Text stands for its own elements, since it may be a path that a generator yields.
pub fn elements(collection: &Value) -> Value {
    collection.map(|value| match value {
        Value::List(items) => Value::one_of(items.borrow().iter().cloned()),
        Value::Object(object) if object.class.is_none() => {
            Value::one_of(object.fields.borrow().keys().cloned().map(Value::Text))
        }
        // It is the text of a file.
        Value::Text(text) if text.contains('\n') => Value::from_texts(text.lines().map(Into::into)),
        Value::Environment => Value::hole(holes::ENVIRONMENT),
        other => other.clone(),
    })
}

/// As few lists as hold each element of `lists` once, with none cut off.
pub fn pooled(lists: &[Value]) -> Vec<Value> {
    let mut distinct: Vec<Value> = Vec::new();
    for list in lists {
        for element in elements(list).alternatives() {
            if !distinct.iter().any(|known| known.is(element)) {
                distinct.push(element.clone());
            }
        }
    }
    let pools = distinct.chunks(holes::MAX_ALTERNATIVES);
    pools.map(|pool| Value::list(pool.to_vec())).collect()
}

/// One list for several: each position holds what any of them has there.
pub fn aligned(lists: &Value) -> Vec<Value> {
    let lists: Vec<_> = lists.alternatives().iter().map(Value::items).collect();
    let length = lists
        .iter()
        .map(Vec::len)
        .max()
        .unwrap_or(0)
        .min(MAX_LIST_ITEMS);
    (0..length)
        .map(|position| Value::one_of(lists.iter().filter_map(|list| list.get(position).cloned())))
        .collect()
}

/// What a value holds that is no list or dictionary itself, the shallowest first.
pub fn leaves(value: &Value) -> Vec<Value> {
    let (mut found, mut level) = (Vec::new(), value.alternatives().to_vec());
    for _ in 0..MAX_LEAF_DEPTH {
        let mut beneath = Vec::new();
        for value in level {
            let room = MAX_LEAVES - beneath.len();
            match &value {
                Value::List(items) => {
                    let items = items.borrow();
                    let members = items.iter().take(MAX_LEAVES).flat_map(Value::alternatives);
                    beneath.extend(members.take(room).cloned());
                }
                Value::Object(object) if object.class.is_none() => {
                    let fields = object.fields.borrow();
                    let members = fields.values().flat_map(Value::alternatives);
                    beneath.extend(members.take(room).cloned());
                }
                _ => found.push(value),
            }
        }
        level = beneath;
    }
    found
}
