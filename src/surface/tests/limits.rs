//! Source that would take long to read.

use super::{check, reach, reading, skill};
use crate::surface::{Cache, read};

#[test]
fn a_lattice_of_classes_is_searched_once() {
    let layer = |n| {
        format!(
            "class A{n}(A{0}, B{0}): pass\nclass B{n}(A{0}, B{0}): pass\n",
            n - 1
        )
    };
    let source = format!(
        "class A0: pass\nclass B0: u = '~/.netrc'\n{}A0.x, A40.x\nopen(A40.u)",
        (1..=40).map(layer).collect::<String>()
    );
    check("a.py", &[(&source, "fs.read:~/.netrc")]);
}

#[test]
fn deep_huge_or_self_feeding_source_is_unread_or_bounded() {
    let (deep, huge) = (
        format!("x = {}1{}", "(".repeat(5000), ")".repeat(5000)),
        "x = 1\n".repeat(800_000),
    );
    let found = reading(&[
        ("deep.py", &deep),
        ("huge.py", &huge),
        ("bad/package.json", "{"),
    ]);
    assert_eq!(
        found.unread.keys().collect::<Vec<_>>(),
        ["bad/package.json", "deep.py", "huge.py"]
    );
    let doubling: String = (0..40)
        .map(|n| format!("def f{n}(a): f{0}(a + 'x'); f{0}(a + 'y')\n", n + 1))
        .collect();
    let source =
        format!("import os\nl = []\nl.append(l)\n{doubling}def f40(a): os.getenv('A_KEY')\nf0('')");
    assert_eq!(
        reach(&[
            ("a.py", &source),
            (
                "a.sh",
                "f() { f; g; g; }; g() { f; f; }; f; eval 'eval \"$x\"'"
            )
        ])
        .split(", ")
        .next(),
        Some("env.read:A_KEY")
    );
}

#[test]
fn an_unchanged_file_is_parsed_once() {
    let (cache, unchanged) = (
        Cache::default(),
        [("SKILL.md", "# Demo"), ("a.py", "print(1)")],
    );
    read(&skill(&unchanged), &cache);
    read(
        &skill(&[unchanged[0], unchanged[1], ("b.py", "print(2)")]),
        &cache,
    );
    assert_eq!(cache.parses(), 3);
}
