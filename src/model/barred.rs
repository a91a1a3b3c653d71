//! Content that may not be used whatever its review says. It is a verdict, and travels as an error so that no caller
//! can go on past it.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Barred {
    pub bar: Bar,
    /// What is barred, by whom, and how to go on.
    pub explanation: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bar {
    /// The policy does not allow its source.
    NotAllowed,
    /// A trusted signer has withdrawn it.
    Revoked,
}

impl Bar {
    pub fn status(self) -> &'static str {
        match self {
            Bar::NotAllowed => "NOT_ALLOWED",
            Bar::Revoked => "REVOKED",
        }
    }
}

impl Barred {
    /// What `error` comes down to, if it is no failure.
    pub fn behind(error: &anyhow::Error) -> Option<&Barred> {
        error.downcast_ref()
    }
}

impl fmt::Display for Barred {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.explanation)
    }
}

impl std::error::Error for Barred {}
