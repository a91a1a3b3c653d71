//! What the name of an environment variable says.

use skillgate_catalogue::Words;
use skillgate_catalogue::variables::VARIABLES;

use crate::model::matching::name_matches;

fn is_among(patterns: &Words, name: &str) -> bool {
    patterns.any(|pattern| name_matches(pattern, name))
}

/// Variables of the locale, the terminal and the surroundings, which every program may read.
pub fn is_ambient_variable(name: &str) -> bool {
    is_among(&VARIABLES.ambient, name)
}

/// Variables that a shell sets itself.
pub fn is_shell_variable(name: &str) -> bool {
    is_among(&VARIABLES.set_by_shell, name)
}

pub fn is_credential_variable(name: &str) -> bool {
    let (name, credentials) = (name.to_ascii_uppercase(), &VARIABLES.credentials);
    credentials.names.has(&name)
        || !is_among(&credentials.except, &name)
            && name.split('_').any(|word| credentials.words.has(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for (list, names) in &VARIABLES.examples {
            for name in names.iter() {
                let found = [
                    is_ambient_variable(name),
                    is_shell_variable(name),
                    is_credential_variable(name),
                ];
                assert_eq!(
                    found,
                    ["ambient", "set_by_shell", "credential"].map(|known| known == list),
                    "{name}"
                );
            }
        }
    }
}
