//! Patterns. The first line is one, and the rest is a target.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::model::{Effect, Pattern, Rule, Target};

fuzz_target!(|text: &str| {
    let Some((Ok(pattern), target)) = text
        .split_once('\n')
        .map(|(first, rest)| (first.parse::<Pattern>(), rest))
    else {
        return;
    };
    assert_eq!(pattern.to_string().parse(), Ok(pattern.clone()));
    let effect = Effect::new(pattern.0.kind, target);
    let is_pattern = matches!(
        effect.target,
        Target::Path(_) | Target::Host(_) | Target::Variable(_) | Target::Tool(_)
    );
    assert!(is_pattern || effect.covers(&effect));
    let _ = (
        pattern.matches(effect.kind, target),
        pattern.0.covers(&effect),
        Rule::of(&effect),
    );
});
