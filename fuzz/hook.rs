//! An agent's events and commands, and the redaction of the log.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::guard::{event::Event, redaction};
use skillgate::surface::call::{self, Act};

fuzz_target!(|text: &str| {
    let acts =
        Event::parse(text.as_bytes()).map_or(vec![Act::Shell(text.into())], |event| event.acts);
    skillgate::parallel::on_large_stack(|| call::read(&acts, &Default::default(), "/workspace"));
    redaction::redact(text);
});
