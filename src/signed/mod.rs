//! Signed statements about content: reviews that others can rely on, and their withdrawals.

mod files;
mod imports;
mod ledger;
mod problem;
mod ssh;
mod statement;
mod withdrawals;

pub use self::files::{FOLDER_NAME, SignedFile};
pub use self::imports::kept_reviews;
pub use self::ledger::{Found, Ledger, Trusted, files_of_trust};
pub use self::problem::{Flaw, Problem};
pub use self::ssh::Signer;
pub use self::statement::{Review, Statement, Withdrawal};
pub use self::withdrawals::{Admitted, Standing, digests_of, last_standing};
