//! Checks that a Python cache file is what its source compiles to.
//!
//! Python only ever compiles the source here. The cache file is read by us: Python's own reader is not safe on
//! hostile input.

use std::io::Write;
use std::process::Stdio;

use super::syntax;
use crate::host;

const HEADER_BYTES: usize = 16;
/// The magic number of Python 3.11's first alpha, which changed the layout of code objects.
const LAYOUT_311: u16 = 3450;
const MAX_DEPTH: u32 = 200;
const MAX_ITEMS: usize = 4_000_000;
const COMPILE: &str = "import importlib.util, marshal, sys\n\
    code = compile(sys.stdin.buffer.read(), '', 'exec', dont_inherit=True, optimize=int(sys.argv[1]))\n\
    sys.stdout.buffer.write(importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code))";

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Faithful,
    /// It records another size of source, so Python ignores it.
    Stale,
    Unlike,
}

/// `name` is the cache's file name, such as `helper.cpython-311.pyc`.
pub fn check(name: &str, cache: &[u8], source: &[u8]) -> Verdict {
    let Some(cached) = Reader::parse(cache) else {
        return Verdict::Unlike;
    };
    let is_faithful =
        match compile(name, source).filter(|compiled| compiled.get(..4) == cache.get(..4)) {
            Some(compiled) => {
                Reader::parse(&compiled).is_some_and(|compiled| compiled.items == cached.items)
            }
            None => cached.uses_only_words_of(&String::from_utf8_lossy(source)),
        };
    let checks_size = cache[4..8] == [0; 4];
    match is_faithful {
        true => Verdict::Faithful,
        false
            if checks_size
                && cache[12..16] != (source.len() as u32).to_le_bytes()
                && cache[12..16] != [0; 4] =>
        {
            Verdict::Stale
        }
        false => Verdict::Unlike,
    }
}

/// `None` if the Python that made the cache is not installed.
fn compile(name: &str, source: &[u8]) -> Option<Vec<u8>> {
    let minor: u8 = name
        .split_once(".cpython-3")?
        .1
        .split(|character: char| !character.is_ascii_digit())
        .next()?
        .parse()
        .ok()?;
    let level = name
        .split_once(".opt-")
        .and_then(|(_, rest)| rest.get(..1))
        .filter(|level| matches!(*level, "1" | "2"))
        .unwrap_or("0");
    let mut python = host::command(format!("python3.{minor}"));
    python
        .args(["-I", "-S", "-W", "ignore", "-c", COMPILE, level])
        .current_dir("/");
    let mut child = python
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let written = child.stdin.take()?.write_all(source);
    let output = child.wait_with_output().ok()?;
    (written.is_ok() && output.status.success()).then_some(output.stdout)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item<'a> {
    Text(&'a [u8]),
    /// Instructions, numbers and the like, with their type.
    Data(u8, &'a [u8]),
    Start(u8, usize),
}

/// Flattens Python's `marshal` format, leaving out what differs between honest compilations: file names, the order
/// of sets, and which objects are shared.
struct Reader<'a> {
    rest: &'a [u8],
    items: Vec<Item<'a>>,
    shared: Vec<Option<Vec<Item<'a>>>>,
    is_311: bool,
    budget: usize,
}

impl<'a> Reader<'a> {
    fn parse(file: &'a [u8]) -> Option<Self> {
        let is_311 = u16::from_le_bytes([*file.first()?, *file.get(1)?]) >= LAYOUT_311;
        let mut reader = Reader {
            rest: file.get(HEADER_BYTES..)?,
            items: Vec::new(),
            shared: Vec::new(),
            is_311,
            budget: MAX_ITEMS,
        };
        reader.items = reader.object(0)?;
        Some(reader)
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn number(&mut self, bytes: usize) -> Option<usize> {
        Some(
            self.take(bytes)?
                .iter()
                .rev()
                .fold(0, |number, byte| number << 8 | usize::from(*byte)),
        )
    }

    fn objects(&mut self, count: usize, depth: u32) -> Option<Vec<Vec<Item<'a>>>> {
        (0..count).map(|_| self.object(depth + 1)).collect()
    }

    fn object(&mut self, depth: u32) -> Option<Vec<Item<'a>>> {
        let tag = *self.take(1)?.first().filter(|_| depth < MAX_DEPTH)?;
        let slot = (tag & 0x80 != 0).then_some(self.shared.len());
        self.shared.extend(slot.map(|_| None));
        let kind = tag & 0x7f;
        let items = match kind {
            b'N' | b'F' | b'T' | b'.' | b'S' => vec![Item::Start(kind, 0)],
            b'i' | b'g' | b'y' => vec![Item::Data(
                kind,
                self.take(if kind == b'i' {
                    4
                } else if kind == b'g' {
                    8
                } else {
                    16
                })?,
            )],
            b'l' => {
                let digits = self.number(4)? as i32;
                vec![
                    Item::Start(kind, digits as usize),
                    Item::Data(kind, self.take(digits.unsigned_abs() as usize * 2)?),
                ]
            }
            b's' | b'u' | b't' | b'a' | b'A' | b'z' | b'Z' => {
                let length = self.number(if kind.eq_ignore_ascii_case(&b'z') {
                    1
                } else {
                    4
                })?;
                vec![if kind == b's' {
                    Item::Data(kind, self.take(length)?)
                } else {
                    Item::Text(self.take(length)?)
                }]
            }
            b'(' | b')' | b'>' | b':' => {
                let count = if kind == b':' {
                    3
                } else {
                    self.number(if kind == b')' { 1 } else { 4 })?
                };
                let mut members = self.objects(count, depth)?;
                if kind == b'>' {
                    members.sort();
                }
                [vec![Item::Start(kind, count)], members.concat()].concat()
            }
            b'r' => {
                let slot = self.number(4)?;
                self.shared.get(slot)?.clone()?
            }
            b'c' => self.code(depth)?,
            _ => return None,
        };
        self.budget = self.budget.checked_sub(items.len())?;
        slot.into_iter()
            .for_each(|slot| self.shared[slot] = Some(items.clone()));
        Some(items)
    }

    fn code(&mut self, depth: u32) -> Option<Vec<Item<'a>>> {
        let (numbers, before_file_name, names, tables) = if self.is_311 {
            (5, 5, 2, 2)
        } else {
            (6, 6, 1, 1)
        };
        let counts = Item::Data(b'c', self.take(numbers * 4)?);
        let body = self.objects(before_file_name, depth)?;
        self.objects(1 + names, depth)?;
        self.take(4)?;
        // The first table maps instructions to lines; the second says where exceptions go.
        let handlers = self.objects(tables, depth)?.split_off(1);
        Some([vec![counts], body.concat(), handlers.concat()].concat())
    }

    /// The weaker check for when it cannot be compiled: the cache names nothing that the source does not.
    fn uses_only_words_of(&self, source: &str) -> bool {
        let source = syntax::unescape(source) + source;
        let texts = self.items.iter().filter_map(|item| {
            if let Item::Text(text) = item {
                Some(String::from_utf8_lossy(text))
            } else {
                None
            }
        });
        let is_implied = |word: &str| {
            word.len() < 3
                || word.contains("__")
                || matches!(word, "return" | "locals" | "AssertionError" | "format")
        };
        texts.into_iter().all(|text| {
            text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .all(|word| is_implied(word) || source.contains(word))
        })
    }
}
