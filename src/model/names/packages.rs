//! The names that a package goes by.

use skillgate_catalogue::conventions::CONVENTIONS;

/// One name for a package, however it is imported or declared.
pub fn distribution(package: &str) -> String {
    let name = package.to_lowercase().replace(['_', '.'], "-");
    CONVENTIONS
        .distributions
        .get(&name)
        .cloned()
        .unwrap_or(name)
}
