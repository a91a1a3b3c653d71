//! A planner's messages, and tool plans.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::exercise::adapters::{ToolPlan, agent};

fuzz_target!(|line: &[u8]| {
    if let Err(reason) = agent::parse(line) {
        assert!(!reason.contains(char::is_control), "{reason:?}");
    }
    let _ = ToolPlan::parse("tools.json".as_ref(), &String::from_utf8_lossy(line));
});
