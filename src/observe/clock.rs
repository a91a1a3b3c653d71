//! Masks the times and durations that a run may have taken from the clock. Two repetitions often agree on these by
//! luck. Those that the clock cannot explain are a script's own constants, and stay.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use regex::{Captures, Regex};

const MASK: &str = "TIME";
/// How long the output of a run may wait until it is compared.
const WAITING_MINUTES: i64 = 10;
/// Time zones differ by multiples of this, but for a few.
const ZONE_MINUTES: i64 = 30;

static READINGS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let now = Timestamp::now();
    let (year, epoch) = (now.strftime("%Y"), now.as_second() / 1_000_000);
    let pattern = format!(
        r"(?x-u) (?<hour>\d\d?):(?<minute>\d\d)(:(?<second>\d\d)([.,]\d+)?)?
        | {year}\d{{4}}[-_T]?\d{{4,}} | {year}-\d\d-\d\d[-_T]\d\d[-_]?\d\d([-_]?\d\d)? | \b{epoch}\d{{6,}}(\.\d+)?
        | \b(?<amount>\d+(\.\d+)?(e-\d+)?)\ ?(?<unit>ns|us|ms|s|secs?|seconds?|milliseconds)\b"
    );
    Regex::new(&pattern).ok()
});

#[derive(Clone, Copy)]
pub struct Clock {
    pub now: Timestamp,
    /// Of all the runs that are compared, so that both versions are masked alike.
    pub longest_run: Duration,
}

impl Clock {
    pub fn mask(self, text: &str) -> String {
        let mask = |reading: &Captures| self.explain(reading).unwrap_or_else(|| reading[0].into());
        READINGS.as_ref().map_or(text.into(), |readings| {
            readings.replace_all(text, mask).into()
        })
    }

    fn explain(self, reading: &Captures) -> Option<String> {
        let number = |name| {
            reading
                .name(name)
                .and_then(|digits| digits.as_str().parse::<i64>().ok())
        };
        if let Some((hour, minute)) = number("hour").zip(number("minute")) {
            let on_stopwatch = number("second")
                .into_iter()
                .fold(hour * 60 + minute, |minutes, rest| minutes * 60 + rest);
            return match self.could_measure(on_stopwatch as f64, 1.0) {
                true => Some(MASK.into()),
                false => self
                    .zone_of(hour * 60 + minute)
                    .map(|zone| format!("{MASK}{zone:+}").replace("+0", "")),
            };
        }
        let Some(unit) = reading.name("unit") else {
            return Some(MASK.into());
        };
        let seconds = match unit.as_str() {
            "ns" => 1e-9,
            "us" => 1e-6,
            "ms" | "milliseconds" => 1e-3,
            _ => 1.0,
        };
        self.could_measure(reading["amount"].parse().ok()?, seconds)
            .then(|| MASK.into())
    }

    /// A measurement may be rounded up to a whole unit.
    fn could_measure(self, amount: f64, unit_seconds: f64) -> bool {
        (amount - 1.0) * unit_seconds <= self.longest_run.as_secs_f64()
    }

    /// The offset, on a twelve-hour dial, of the zone in which `minutes` after midnight has just been.
    fn zone_of(self, minutes: i64) -> Option<i64> {
        let ahead = (minutes - self.now.as_second() / 60 - 1).rem_euclid(12 * 60);
        let zone = ahead / ZONE_MINUTES + 1;
        (zone * ZONE_MINUTES - ahead - 1 <= WAITING_MINUTES)
            .then_some(zone % (12 * 60 / ZONE_MINUTES))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        Clock {
            now: "2026-03-01T15:01:10Z".parse().unwrap(),
            longest_run: Duration::from_millis(300),
        }
        .mask(text)
    }

    #[test]
    fn what_the_clock_explains_is_masked() {
        assert_eq!(
            masked("at 14:59:58 to 3:01 in 0.21s, 212 ms, 0:00:00.2"),
            "at TIME to TIME in TIME, TIME, TIME"
        );
        assert_eq!(masked("20:29:59"), masked("20:31:00"));
    }

    #[test]
    fn constants_stay() {
        assert_eq!(
            masked("retry in 30s or 900 ms, at 12:45:00"),
            "retry in 30s or 900 ms, at 12:45:00"
        );
        assert_ne!(masked("09:00"), masked("17:00"));
    }
}
