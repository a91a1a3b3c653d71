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

#[test]
fn a_retry_through_a_callback_leaves_steps_for_the_rest_of_its_file() {
    let source = format!(
        "function get(url) {{ fetch(url); }}
        function poll(round) {{
            link.on('error', () => poll(round + 1));
            link.on('close', () => poll(round * 2));
        }}
        poll(Date.now());
        get('https://first.test/');
        {}get('https://last.test/'){}",
        "link.on('data', () => ".repeat(30),
        ")".repeat(30)
    );
    let expected = "net.egress:first.test, net.egress:last.test";
    check("a.js", &[(&source, expected)]);
}

#[test]
fn every_call_of_a_function_to_itself_is_read_with_its_callbacks() {
    let calls = String::from_iter((0..9).map(|n| format!("get('https://h{n}.test/');")));
    let source = format!(
        "function get(url, again) {{ if (again) {{ {calls} }} link.on('open', () => fetch(url)); }}
        get('https://h.test/', true);"
    );
    let found = reach(&[("a.js", &source)]);
    assert_eq!(found.matches("net.egress:h").count(), 10, "{found}");
}

#[test]
fn a_callback_on_many_lists_sees_every_element() {
    let list = |n: usize| {
        let hosts = (0..20).map(|m| format!("'https://h{}.test/',", 20 * n + m));
        format!("if (c{n}) l = [{}];\n", String::from_iter(hosts))
    };
    let lists = String::from_iter((0..6).map(list));
    let source = format!("let l; {lists} l.filter(Boolean).forEach((url) => fetch(url));");
    let found = reach(&[("a.js", &source)]);
    assert_eq!(found.matches("net.egress:h").count(), 120, "{found}");
}

#[test]
fn bounds_on_calls_and_lists_spare_code_that_only_looks_alike() {
    let chained = "function get(url, next) { fetch(url); link.on('end', () => next && next()); }"
        .to_owned()
        + &String::from_iter((0..20).map(|n| {
            format!("get('https://h{n}a.test/', () => get('https://h{n}b.test/', () => get('https://h{n}c.test/')));")
        }));
    let branch = |n| format!("if (c{n}) l = [job('h{n}.test')];");
    let closures = format!(
        "const job = (host) => (scheme) => fetch(scheme + host); let l; {} l.forEach((f) => f('https://'));",
        String::from_iter((0..6).map(branch))
    );
    let defaults = format!(
        "function get(again, url = 'https://h.test/') {{ fetch(url); if (again) {{ {} get(0); }} }} get(1, 'https://h0.test/');",
        String::from_iter((1..7).map(|n| format!("get(0, 'https://h{n}.test/');")))
    );
    for (source, hosts) in [(chained, 60), (closures, 6), (defaults, 8)] {
        let found = reach(&[("a.js", &source)]);
        assert_eq!(found.matches("net.egress:h").count(), hosts, "{found}");
    }
}
