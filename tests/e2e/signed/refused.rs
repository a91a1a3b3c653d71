//! Reviews that do not count.

use super::*;

#[test]
fn a_forged_truncated_or_oversized_review_does_not_count() {
    let teams = Teams::new(FETCH);
    let (writer, file) = (&teams.writer, teams.sign("--sign ana"));
    let signature_file = format!("{file}.sig");
    let (text, signature) = (writer.read(&file), writer.read(&signature_file));
    let cases = [
        (
            text.replace("read it", "loved it"),
            signature.clone(),
            "forged",
        ),
        (
            text[..text.len() / 2].into(),
            signature.clone(),
            "truncated",
        ),
        (text.clone(), signature[..100].into(), "truncated"),
        (
            text.clone() + &" ".repeat(1 << 20),
            signature.clone(),
            "larger than 1 MiB",
        ),
        (
            text.replace("\"reason\"", "\"only\""),
            signature.clone(),
            "unknown field",
        ),
    ];
    for (text, signature, warning) in cases {
        writer.write(&file, text).write(&signature_file, signature);
        teams.assert_held(warning);
    }
    fs::remove_file(writer.write(&file, &text).path(&signature_file)).unwrap();
    teams.assert_held(".sig file is missing");
    keygen(writer, &format!("-Y sign -n git -f ana {file}"));
    teams.assert_held("signed for another use");

    let as_on_windows = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    writer
        .write(&file, as_on_windows(&text))
        .write(&signature_file, as_on_windows(&signature));
    teams
        .reader
        .write("signers", as_on_windows(&teams.reader.read("signers")));
    teams.reader.gate(UPDATE, 0);
}

#[test]
fn a_review_replayed_for_other_content_does_not_count() {
    let teams = Teams::new(FETCH);
    let (writer, true_one) = (&teams.writer, teams.sign("--sign ana"));
    writer.skill("origin/total", &format!("{FETCH}{TOKEN}"));
    let replay = teams.sign("--sign eve");
    for ending in ["", ".sig"] {
        writer.write(
            &format!("{replay}{ending}"),
            writer.read(&format!("{true_one}{ending}")),
        );
    }
    teams.assert_held("replayed");
}

#[test]
fn only_a_current_key_among_the_signers_counts() {
    let teams = Teams::new(FETCH);
    let Teams { writer, reader } = &teams;
    teams.sign("--sign eve");
    teams.assert_held("not among the signers");
    for (options, warning) in [
        ("valid-before=\"20200101\"", "expired"),
        ("valid-after=\"29990101\"", "not valid yet"),
        ("namespaces=\"git\"", "not among the signers"),
    ] {
        reader.write("signers", signer_line(writer, "eve", options));
        teams.assert_held(warning);
    }
    let line = signer_line(writer, "eve", "");
    reader.write("signers", format!("# Ours\r{line}"));
    teams.assert_held("carriage return");
    fs::remove_file(reader.path("signers")).unwrap();
    teams.assert_held("could not be checked");
    reader.write(
        "skillgate.toml",
        reader
            .read("skillgate.toml")
            .replace("signers = 'signers'", ""),
    );
    teams.assert_held("trusts no key");
}

#[test]
fn a_revoked_key_is_not_lost_in_a_comment() {
    let teams = Teams::new(FETCH);
    let Teams { writer, reader } = &teams;
    teams.sign("--sign eve");
    let policy = reader.read("skillgate.toml") + "revoked_keys = 'revoked'\n";
    reader
        .write("skillgate.toml", policy)
        .write("signers", signer_line(writer, "eve", ""))
        .write("revoked", format!("# Lost\r{}", writer.read("eve.pub")));
    teams.assert_held("carriage return");
}
