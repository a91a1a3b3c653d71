//! Holds the long lists of a pin in one buffer each. The hook reads every pin on every call, and a `String` for each
//! file and effect would take most of its time.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// In JSON, a list of strings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PackedList {
    text: String,
    ends: Vec<usize>,
}

impl PackedList {
    fn push(&mut self, entry: &str) {
        self.text.push_str(entry);
        self.ends.push(self.text.len());
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(start, end)| &self.text[*start..*end])
    }
}

impl<T: AsRef<str>> FromIterator<T> for PackedList {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        let mut list = PackedList::default();
        for entry in entries {
            list.push(entry.as_ref());
        }
        list
    }
}

/// In JSON, an object whose values are strings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PackedMap {
    /// Each key, followed by its value.
    entries: PackedList,
}

impl PackedMap {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn unpack(&self) -> BTreeMap<&str, &str> {
        let mut entries = self.entries.iter();
        let mut map = BTreeMap::new();
        while let (Some(key), Some(value)) = (entries.next(), entries.next()) {
            map.insert(key, value);
        }
        map
    }

    pub fn insert(&mut self, key: &str, value: &str) {
        self.entries.push(key);
        self.entries.push(value);
    }
}

impl Serialize for PackedList {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_seq(self.iter())
    }
}

impl Serialize for PackedMap {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        self.unpack().serialize(writer)
    }
}

/// Reads one string onto the end of a list.
struct Append<'a>(&'a mut PackedList);

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_str(self)
    }
}

impl Visitor<'_> for Append<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E>(self, entry: &str) -> Result<(), E> {
        self.0.push(entry);
        Ok(())
    }
}

impl<'de> Visitor<'de> for PackedList {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element_seed(Append(&mut self))?.is_some() {}
        Ok(self)
    }
}

impl<'de> Visitor<'de> for PackedMap {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while map.next_key_seed(Append(&mut self.entries))?.is_some() {
            map.next_value_seed(Append(&mut self.entries))?;
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for PackedList {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_seq(PackedList::default())
    }
}

impl<'de> Deserialize<'de> for PackedMap {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_map(PackedMap::default())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_str, to_string};

    use super::*;

    #[test]
    fn they_are_read_and_written_as_plain_lists_and_maps_are() {
        let list = r#"["b","","é\n"]"#;
        assert_eq!(
            to_string(&from_str::<PackedList>(list).unwrap()).unwrap(),
            list
        );
        let map: PackedMap = from_str(r#"{"b":"1","a\"":"","b":"2"}"#).unwrap();
        assert_eq!(to_string(&map).unwrap(), r#"{"a\"":"","b":"2"}"#);
        assert!(from_str::<PackedList>("[1]").is_err());
        assert!(from_str::<PackedMap>(r#"{"a":null}"#).is_err());
    }
}
