//! A client of OSV's API: a batch of queries gives ids, and each id its record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::Uri;

use super::record::{Query, Record, ecosystem_of, is_id_of_malware};
use crate::{https, parallel};

const MAX_QUERIES: usize = 1000;
const MAX_PAGES: usize = 100;
const MAX_REPLY_BYTES: u64 = 32 << 20;
const REQUESTS_AT_A_TIME: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(60);
const NOT_IN_AN_ID: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Api {
    agent: ureq::Agent,
    /// It ends in `/v1`.
    base: String,
    fetched: Mutex<BTreeMap<String, Arc<Record>>>,
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    vulns: Option<Vec<Hit>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Hit {
    id: String,
}

impl Api {
    pub fn new(url: &str) -> Result<Self> {
        let uri: Uri = url.parse().context("it is no URL")?;
        ensure!(
            https::is_private(&uri),
            "anyone on the way could change its answers; use https"
        );
        ensure!(
            !url.ends_with(".zip"),
            "a URL must be that of an API; download the zip, and name the file"
        );
        let root = url.trim_end_matches('/').trim_end_matches("/querybatch");
        Ok(Api {
            agent: https::client(&uri, Some(TIMEOUT))?,
            base: format!("{}/v1", root.trim_end_matches("/v1")),
            fetched: Mutex::default(),
        })
    }

    /// For each query, in order. The service has matched the exact versions.
    pub fn affecting(&self, queries: &[&Query]) -> Result<Vec<Vec<Arc<Record>>>> {
        let mut ids = Vec::new();
        for batch in queries.chunks(MAX_QUERIES) {
            ids.extend(self.ids(batch)?);
        }
        let mut fetched = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        let lacking: BTreeSet<_> = ids
            .iter()
            .flatten()
            .filter(|id| !fetched.contains_key(*id))
            .collect();
        let fetch = |id: &&String| -> Result<(String, Arc<Record>)> {
            let path = format!("vulns/{}", utf8_percent_encode(id, NOT_IN_AN_ID));
            Ok(((*id).clone(), Arc::new(self.ask(&path, None)?)))
        };
        fetched.extend(parallel::try_map(
            &Vec::from_iter(lacking),
            REQUESTS_AT_A_TIME,
            fetch,
        )?);
        let records = |(query, ids): (&&Query, &BTreeSet<String>)| {
            let named = ids.iter().filter_map(|id| fetched.get(id));
            named
                .filter(|it| query.version.is_some() || it.affects(query))
                .cloned()
                .collect()
        };
        Ok(queries.iter().zip(&ids).map(records).collect())
    }

    /// Only the queries that have another page are sent again.
    fn ids(&self, queries: &[&Query]) -> Result<Vec<BTreeSet<String>>> {
        let mut found = vec![BTreeSet::new(); queries.len()];
        let mut open = Vec::from_iter(queries.iter().map(|it| as_json(it)).enumerate());
        for _ in 0..MAX_PAGES {
            let body = json!({ "queries": Vec::from_iter(open.iter().map(|(_, query)| query)) });
            let Batch { results } = self.ask("querybatch", Some(&body))?;
            ensure!(results.len() == open.len(), "it did not answer every query");
            for ((index, mut query), page) in std::mem::take(&mut open).into_iter().zip(results) {
                let ids = page.vulns.into_iter().flatten().map(|hit| hit.id);
                found[index].extend(
                    ids.filter(|id| queries[index].version.is_some() || is_id_of_malware(id)),
                );
                if let Some(token) = page.next_page_token.filter(|it| !it.is_empty()) {
                    query["page_token"] = token.into();
                    open.push((index, query));
                }
            }
            if open.is_empty() {
                return Ok(found);
            }
        }
        bail!("its answer had not ended after {MAX_PAGES} pages")
    }

    fn ask<T: DeserializeOwned>(&self, path: &str, body: Option<&Value>) -> Result<T> {
        let url = format!("{}/{path}", self.base);
        let mut reply = match body {
            Some(body) => self
                .agent
                .post(&url)
                .content_type("application/json")
                .send(body.to_string()),
            None => self.agent.get(&url).call(),
        }?;
        ensure!(
            reply.status().is_success(),
            "it answered {} for /v1/{path}",
            reply.status()
        );
        let content = reply
            .body_mut()
            .with_config()
            .limit(MAX_REPLY_BYTES)
            .read_to_vec()?;
        serde_json::from_slice(&content)
            .with_context(|| format!("its answer for /v1/{path} is not OSV's"))
    }
}

fn as_json(query: &Query) -> Value {
    let mut asked =
        json!({ "package": { "ecosystem": ecosystem_of(query.registry), "name": query.name } });
    if let Some(version) = &query.version {
        asked["version"] = version.split('+').next().into();
    }
    asked
}
