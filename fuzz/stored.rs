//! What users type or commit: lockfiles, policies, addresses of sources, requirements and versions.

#![no_main]

use std::path::Path;

use libfuzzer_sys::fuzz_target;
use skillgate::lock::file::LockPath;
use skillgate::model::inventory::{Registry, Wanted};
use skillgate::model::version::Version;
use skillgate::{policy, source};

fuzz_target!(|text: &str| {
    let path = Path::new("/project/skills.lock.json");
    let _ = LockPath::locate(Some(path)).unwrap().parse(text);
    let _ = policy::file::parse(path, text);
    let _ = source::parse_address(text);
    let (first, second) = text.split_once('\n').unwrap_or((text, "1.0.0"));
    for registry in Registry::ALL {
        Wanted::parse(registry, first);
        let [first, second] = [first, second].map(|it| Version::parse(registry, it));
        assert_eq!(first.cmp(&second), second.cmp(&first).reverse());
    }
});
