//! What became of one pin in an update.

use std::fmt;

use crate::cli::exit_codes::{DRIFT, ERROR};
use crate::cli::pins::moving::Fate;
use crate::model::Bar;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Current,
    Paused,
    Gone,
    TooYoung,
    RolledBack,
    Barred(Bar),
    Drift,
    Conflict,
    Reviewed(Fate),
    Error,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        use Status::*;
        match self {
            Current | Paused | Gone | TooYoung | RolledBack => 0,
            Barred(_) | Drift | Conflict => DRIFT,
            Reviewed(fate) => fate.exit_code(),
            Error => ERROR,
        }
    }

    /// Whether nothing was offered, so that the pin is at the version that it had.
    pub fn stays(self) -> bool {
        use Status::*;
        matches!(
            self,
            Current | Paused | Gone | TooYoung | RolledBack | Barred(_)
        )
    }

    /// As the terminal shows it.
    pub fn words(self) -> String {
        self.to_string().replace('_', " ")
    }
}

/// As JSON has it.
impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Status::Current => "MATCH",
            Status::Paused => "PAUSED",
            Status::Gone => "GONE",
            Status::TooYoung => "TOO_YOUNG",
            Status::RolledBack => "ROLLED_BACK",
            Status::Barred(bar) => bar.status(),
            Status::Drift => "DRIFT",
            Status::Conflict => "CONFLICT",
            Status::Reviewed(Fate::Accepted) => "ACCEPTED",
            Status::Reviewed(Fate::Left(verdict)) => return verdict.fmt(out),
            Status::Error => "ERROR",
        })
    }
}
