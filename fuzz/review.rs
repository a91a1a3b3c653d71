//! Signed statements, which are parsed before their signature is checked.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::signed::Statement;

fuzz_target!(|text: &str| {
    let Ok(statement) = Statement::parse(text) else {
        return;
    };
    let written = statement.to_json().unwrap();
    assert_eq!(Statement::parse(&written).unwrap(), statement);
    if let Statement::Review(review) = &statement {
        for item in &review.approved {
            assert!(review.approves(item, review.from.as_deref()));
        }
    }
});
