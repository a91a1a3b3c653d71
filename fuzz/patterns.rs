//! Patterns. The first line is one, and the rest is a target.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::model::{Effect, Pattern, Rule};

fuzz_target!(|text: &str| {
    let Some((Ok(pattern), target)) = text
        .split_once('\n')
        .map(|(first, rest)| (first.parse::<Pattern>(), rest))
    else {
        return;
    };
    assert_eq!(pattern.to_string().parse(), Ok(pattern.clone()));
    let effect = Effect::new(pattern.0.kind, target);
    assert!(effect.is_wide() || effect.covers(&effect));
    let _ = (
        pattern.matches(effect.kind, target),
        pattern.0.covers(&effect),
        Rule::of(&effect),
    );
});
