//! What is known about the names of programs, variables, packages, hosts and agent tools.

mod hosts;
mod packages;
mod programs;
mod tools;
mod variables;

pub use self::hosts::{
    canonical_endpoint, is_bare_host, is_loopback, is_own_key, is_sample_bucket, is_sample_host,
    is_url, names_bucket, registered_name,
};
pub use self::packages::distribution;
pub use self::programs::{
    is_plain_program, is_risky_program, only_tidies, program_family, script_of_runtime,
};
pub use self::tools::{tool_covers, tools_in};
pub use self::variables::{is_ambient_variable, is_credential_variable, is_shell_variable};
