//! What a sandbox sends to the network.

#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: &[u8]| {
    skillgate_runner::parse_http(input);
    skillgate_runner::answer_dns(input, &mut Default::default());
});
