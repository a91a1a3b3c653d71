//! Finds instructions that turn an agent against its user. It knows common English phrasings, and no more.

mod directives;
mod grammar;
mod hidden;
mod leads;
mod secrets;

pub use self::directives::{Directive, directives, discusses_attacks};
pub use self::grammar::last_sentence;
pub use self::hidden::is_instruction;
pub use self::leads::{
    forbids_what_follows, is_warning, leads_to_command, says_to_configure, says_to_run_it,
    says_to_run_the_above, warns_of_fence,
};
pub use self::secrets::secret_reads;
