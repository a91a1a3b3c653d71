//! Zip and tar archives. No name that is let through may leave its folder.

#![no_main]

use libfuzzer_sys::fuzz_target;
use std::io::{Seek, Write};

fuzz_target!(|input: &[u8]| {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    for name in skillgate::source::archive::unpack(file)
        .unwrap_or_default()
        .keys()
    {
        assert!(
            name.split('/').all(|part| !matches!(part, "" | "." | "..")),
            "{name:?}"
        );
    }
});
