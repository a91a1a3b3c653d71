//! How often something may happen, written as `3/60s`.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The time of each call in the window is kept, and read again for every call.
const MAX_CALLS: usize = 10_000;
const UNITS: [(char, u64); 4] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rate {
    pub calls: usize,
    pub window: Duration,
    written: String,
}

fn parts(text: &str) -> Option<(usize, Duration)> {
    let (calls, window) = text.split_once('/')?;
    let (length, unit) = UNITS
        .iter()
        .find_map(|(mark, seconds)| Some((window.trim().strip_suffix(*mark)?, seconds)))?;
    let length: u32 = length.parse().ok().filter(|length| *length > 0)?;
    let window = Duration::from_secs(u64::from(length) * unit);
    Some((calls.trim().parse().ok()?, window))
}

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        match parts(&written) {
            Some((calls @ 1..=MAX_CALLS, window)) => Ok(Rate {
                calls,
                window,
                written,
            }),
            Some((0, _)) => Err(format!("`{written}` allows no call; use `deny` for that")),
            Some(_) => Err(format!(
                "`{written}` counts more than {MAX_CALLS} calls; use a shorter time"
            )),
            None => Err(format!(
                "`{written}` is no rate; write calls, a slash and a time in s, m, h or d, such as `3/60s`"
            )),
        }
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> String {
        rate.written
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.written)
    }
}
