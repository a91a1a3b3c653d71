//! A skill that is over the size limit is refused before it is read, whichever way it comes in.

use std::fs::File;
use std::io::{Cursor, Write};
use std::process::Command;

use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::support::{BINARY, Done, INSTALLED, Project, SKILL_MD, feed, finish};

const MIB: u64 = 1 << 20;
/// Far less than reading any of these skills would take.
const MEMORY_CAP: u64 = 96 * MIB;
/// The hook's thread reserves its stack, which counts too.
const HOOK_CAP: u64 = MEMORY_CAP + 256 * MIB;
const PART_BYTES: u64 = 16 * MIB;
const PARTS: usize = 33;
const IN_ALL: &str = "more than 512 MiB in all";

fn capped(project: &Project, cap: u64, arguments: &str) -> Command {
    let mut command = project.command("prlimit");
    command.args([&format!("--data={cap}"), BINARY]);
    command.args(arguments.split(' '));
    command
}

#[track_caller]
fn assert_says(done: Done, code: i32, cause: &str) {
    assert!(done.code == code && done.stderr.contains(cause), "{done:?}");
}

#[track_caller]
fn assert_refused(project: &Project, arguments: &str, cause: &str) {
    assert_says(
        finish(&mut capped(project, MEMORY_CAP, arguments)),
        1,
        cause,
    );
}

fn sparse(project: &Project, path: &str, bytes: u64) {
    let file = File::create(project.write(path, "").path(path)).unwrap();
    file.set_len(bytes).unwrap();
}

/// No file is too large, and all together are.
fn swell(project: &Project, folder: &str) {
    for part in 0..PARTS {
        sparse(project, &format!("{folder}/{part}/part.bin"), PART_BYTES);
    }
}

/// It keeps an archive's ratio plausible.
fn noise() -> Vec<u8> {
    let mut noise = vec![0; 6 * MIB as usize];
    getrandom::fill(&mut noise).unwrap();
    noise
}

#[test]
fn a_folder_of_many_files_or_with_one_large_one() {
    let project = Project::with_update("", "");
    swell(&project, "new");
    for command in [
        "assess new --static",
        "compare --old old --new new --static",
        "add new --static",
        "pin --skill new",
    ] {
        assert_refused(&project, command, IN_ALL);
    }
    sparse(&project, "old/fits.bin", 120 * MIB);
    sparse(&project, "old/large.bin", 129 * MIB);
    let cause = "large.bin is larger than 128 MiB";
    assert_refused(&project, "assess old --static", cause);
}

#[test]
fn a_pinned_skill_that_has_grown() {
    let project = Project::with_pin("");
    let event = project.tool_call("Skill", json!({"skill": "total"}));
    let hook = || feed(&mut capped(&project, HOOK_CAP, "hook"), &event.to_string());
    assert_eq!(hook().code, 0);

    for name in ["a", "b", "c"] {
        sparse(&project, &format!("{INSTALLED}/{name}.bin"), 120 * MIB);
    }
    assert_says(hook(), 2, "not enough memory to read");

    swell(&project, INSTALLED);
    assert_says(hook(), 2, IN_ALL);
    assert_refused(&project, "verify", IN_ALL);
    assert_refused(&project, "pin --all", IN_ALL);
}

#[test]
fn a_commit_or_what_its_links_stand_for() {
    let project = Project::new();
    project
        .skill("origin/large", "")
        .skill("origin/linking", "");
    swell(&project, "origin/large/parts");
    std::os::unix::fs::symlink("../large/parts", project.path("origin/linking/parts")).unwrap();
    for words in ["init -qb main", "add -A", "commit -qm one"] {
        project.git("origin", words);
    }
    for command in [
        "assess origin#main:large --static",
        "assess origin#main:linking --static",
        "add origin/linking --static",
    ] {
        assert_refused(&project, command, IN_ALL);
    }
    std::fs::remove_dir_all(project.path("origin/large/parts")).unwrap();
    let against = "compare --new origin/large --against main --static";
    assert_refused(&project, against, IN_ALL);
}

fn zip_with(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    archive.start_file(name, options).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_zip_or_a_skill_container() {
    let part = zip_with("part", &vec![0; PART_BYTES as usize]);
    let mut part = ZipArchive::new(Cursor::new(part)).unwrap();
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in [("SKILL.md", SKILL_MD.into()), ("noise", noise())] {
        archive.start_file(name, stored).unwrap();
        archive.write_all(&content).unwrap();
    }
    for number in 0..PARTS {
        let (part, name) = (part.by_index_raw(0).unwrap(), format!("{number}.bin"));
        archive.raw_copy_file_rename(part, name).unwrap();
    }
    let (project, archive) = (Project::new(), archive.finish().unwrap().into_inner());
    for name in ["a.zip", "a.skill"] {
        project.write(name, &archive);
        let cause = format!("uncompressed_size_exceeded: there is {IN_ALL}");
        assert_refused(&project, &format!("assess {name} --static"), &cause);
    }
}

#[test]
fn a_zip_that_understates_a_size_is_damaged() {
    let mut archive = zip_with("SKILL.md", SKILL_MD.as_bytes());
    let listed = archive.windows(4).rposition(|it| it == b"PK\x01\x02");
    let size_at = listed.unwrap() + 24;
    archive[size_at..size_at + 4].copy_from_slice(&10_u32.to_le_bytes());
    let project = Project::new();
    project.write("a.zip", archive);
    assert_refused(&project, "assess a.zip --static", "inflate_error");
}

#[test]
fn a_tar_archive() {
    let project = Project::new();
    project.skill("total", "").write("total/a.bin", noise());
    sparse(&project, "total/fits.bin", 100 * MIB);
    sparse(&project, "total/large.bin", 129 * MIB);
    let pack = ["--sort=name", "-czf", "a.tar.gz", "total"];
    assert_eq!(finish(project.command("tar").args(pack)).code, 0);
    let cause = "uncompressed_size_exceeded: total/large.bin is larger than 128 MiB";
    assert_refused(&project, "assess a.tar.gz --static", cause);
}

#[test]
fn a_file_that_is_named_as_a_policy() {
    let project = Project::with_update("", "");
    sparse(&project, "large.toml", 300 * MIB);
    let command = "assess new --static --policy large.toml";
    assert_refused(&project, command, "large.toml is larger than 256 MiB");
}
