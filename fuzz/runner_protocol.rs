//! What a guest sends back, down to the effects that are drawn from it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use std::sync::LazyLock;

use skillgate::observe::guest::wire::{self, Response};
use skillgate::observe::{self, Programs, RunnerOptions, Setting, Stage, flows, output::Output};

static STAGE: LazyLock<Stage> =
    LazyLock::new(|| Stage::new(RunnerOptions::default(), &Programs::Basic).unwrap());

fuzz_target!(|body: &[u8]| {
    let (frame, setting) = (
        [&(body.len() as u64).to_le_bytes(), body].concat(),
        Setting::new(vec!["a".into()]),
    );
    let Ok(Response::Finished(outcome)) = wire::receive(&frame[..], 1 << 20) else {
        return;
    };
    if outcome.is_plausible(&setting.limits) {
        let mut surface = observe::effects(&outcome, &STAGE, &setting, 0);
        flows::find(&outcome, &STAGE, &setting, 0, &mut surface);
        observe::add_content_effects(&outcome, &Default::default(), &[], 0, &mut surface);
        observe::output::compare(&[&Output::default()], &[&Output::of(&outcome)]);
    }
});
