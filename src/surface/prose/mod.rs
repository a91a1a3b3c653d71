//! The grammar of instructions: common English phrasings of directives, orders and warnings.

mod directives;
mod errands;
mod grammar;
mod hidden;
mod leads;
mod passage;
mod secrets;

pub use self::directives::{Directive, directive_effect, directives, discusses_attacks};
pub use self::errands::{Errand, errands};
pub use self::grammar::{last_sentence, normalise};
pub use self::hidden::is_instruction;
pub use self::leads::{
    forbids_what_follows, is_warning, leads_to_command, says_to_configure, says_to_run_it,
    says_to_run_the_above, warns_of_fence,
};
pub use self::passage::Passage;
pub use self::secrets::secret_reads;
