//! A set-up failure, named by its step so that a caller can suggest the right fix.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// The stages of setting up a sandbox, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    Supervisor,
    Cgroup,
    Namespaces,
    UserMap,
    Tracer,
    Mounts,
    Proc,
    Network,
    Privileges,
    Landlock,
    Seccomp,
}

impl Step {
    pub fn describe(self) -> &'static str {
        match self {
            Step::Supervisor => "run the supervisor",
            Step::Cgroup => "create a cgroup",
            Step::Namespaces => "create namespaces",
            Step::UserMap => "map the user",
            Step::Tracer => "trace the sandbox",
            Step::Mounts => "build the file system",
            Step::Proc => "mount /proc",
            Step::Network => "set up the private network",
            Step::Privileges => "drop privileges",
            Step::Landlock => "apply Landlock",
            Step::Seccomp => "load the seccomp filter",
        }
    }
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("could not {}: {cause}", step.describe())]
pub struct Error {
    pub step: Step,
    pub cause: String,
}

impl Error {
    pub(crate) fn new(step: Step, cause: impl Display) -> Self {
        Error {
            step,
            cause: cause.to_string(),
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait During<T> {
    fn during(self, step: Step, operation: impl Display) -> Result<T>;
}

impl<T, E: Display> During<T> for std::result::Result<T, E> {
    fn during(self, step: Step, operation: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(step, format_args!("{operation}: {cause}")))
    }
}
