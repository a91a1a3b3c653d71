//! Parses many texts at once, for the threads that read them to share.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::parsing::{Syntax, parse};
use crate::model::account::Cause;
use crate::parallel;
use crate::skill::language::Language;
use crate::surface::document::Document;

/// A script that cannot be parsed in pieces takes some fifty times its size. So larger ones are parsed two at a time.
const MAX_PARALLEL_BYTES: usize = 1 << 20;
const MAX_THREADS: usize = 4;

/// A script in its language, or with none a document.
pub type Source<'a> = (Option<Language>, Cow<'a, str>);

pub(super) type Hash = [u8; 32];

#[derive(Default)]
pub struct Prepared {
    pub(super) scripts: HashMap<(Language, Hash), Result<Arc<Syntax>, Cause>>,
    pub(super) documents: HashMap<Hash, Arc<Document>>,
}

enum Done {
    Script(Language, Result<Arc<Syntax>, Cause>),
    Document(Arc<Document>),
}

impl Prepared {
    pub(in crate::surface) fn of<'a>(sources: impl Iterator<Item = Source<'a>>) -> Self {
        let keyed = sources.map(|(language, text)| ((language, hash(&text)), text));
        let mut distinct = Vec::from_iter(HashMap::<_, _>::from_iter(keyed));
        distinct.sort_by_key(|(_, text)| Reverse(text.len()));
        let large = distinct.partition_point(|(_, text)| text.len() > MAX_PARALLEL_BYTES);
        let work = |((language, _), text): &((Option<Language>, Hash), Cow<str>)| match language {
            Some(language) => Done::Script(language.clone(), parse(language, text).map(Arc::new)),
            None => Done::Document(Arc::new(Document::parse(text))),
        };
        let threads = skillgate_runner::usable_cpus().len().min(MAX_THREADS);
        let mut done = parallel::map(&distinct[..large], threads.min(2), work);
        done.extend(parallel::map(&distinct[large..], threads, work));

        let mut prepared = Prepared::default();
        for (((_, hash), _), done) in distinct.into_iter().zip(done) {
            match done {
                Done::Script(language, syntax) => {
                    _ = prepared.scripts.insert((language, hash), syntax)
                }
                Done::Document(document) => _ = prepared.documents.insert(hash, document),
            }
        }
        prepared
    }
}

pub(super) fn hash(text: &str) -> Hash {
    Sha256::digest(text).into()
}
