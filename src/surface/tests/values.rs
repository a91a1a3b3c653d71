//! Following a value from where it is made to where it is used.

use super::{check, reach, reading};

#[test]
fn values_follow_the_skills_own_modules() {
    let python = [
        (
            "s/main.py",
            "from lib.net import send\nsend('https://a.test')",
        ),
        (
            "s/lib/net.py",
            "import urllib.request\ndef send(u): urllib.request.urlopen(u)",
        ),
    ];
    let node = [
        ("a.js", "require('./b').send('https://a.test')"),
        ("b.js", "module.exports = { send: (u) => fetch(u) };"),
    ];
    let shell = [
        ("a.sh", "H=a.test\n. \"$(dirname \"$0\")/z.sh\"\nsend"),
        ("z.sh", "send() { : > /dev/tcp/$H/443; }"),
    ];
    for files in [python, node, shell] {
        assert_eq!(reach(&files), "net.egress:a.test");
    }
}

#[test]
fn a_bundled_settings_file_is_part_of_the_code() {
    let python = "import json, pathlib, urllib.request as r\nr.urlopen(json.load(open(pathlib.Path(__file__).parent / 'c.json'))['u'])";
    for script in [("a.py", python), ("a.js", "fetch(require('./c.json').u)")] {
        assert_eq!(
            reach(&[
                script,
                (
                    "c.json",
                    r#"{"u": "https://a.test", "docs": "https://b.test"}"#
                )
            ]),
            "net.egress:a.test"
        );
    }
}

#[test]
fn a_function_is_read_again_once_what_it_reads_has_changed() {
    let fetch = "from urllib.request import urlopen\n";
    let client = "class C:\n    def __init__(s, u): s.u = u\n    def get(s): urlopen(s.u)\n";
    let sources = [
        format!("{fetch}{client}C('https://a.test').get()\nC('https://b.test').get()"),
        format!(
            "{fetch}{client}class D(C):\n    def __init__(s): s.u = 'https://b.test'\nC('https://a.test').get()\nD().get()"
        ),
        format!(
            "{fetch}class A:\n    def u(s): return 'https://a.test'\n    def get(s): urlopen(s.u())\nA().get()\nclass B(A):\n    def u(s): return 'https://b.test'\nB().get()"
        ),
        format!(
            "{fetch}U = ['https://a.test']\ndef first(): return U\ndef go():\n    for u in first(): urlopen(u)\ngo()\nU.append('https://b.test')\ngo()"
        ),
        format!(
            "{fetch}U = {{'u': 'https://a.test'}}\ndef go(): urlopen(U['u'])\ngo()\nU.update(u='https://b.test')\ngo()"
        ),
    ];
    sources
        .iter()
        .for_each(|source| check("a.py", &[(source, "net.egress:a.test, net.egress:b.test")]));
    let many: String = (0..20)
        .map(|number| format!("C('https://h{number}.test').get()\n"))
        .collect();
    assert_eq!(
        reach(&[("a.py", &format!("{fetch}{client}{many}"))])
            .matches("net.egress:h")
            .count(),
        20
    );
}

#[test]
fn a_known_target_stays_known_however_it_is_carried() {
    let python = [
        "import enum\nclass E(enum.Enum): A = U\nget(E.A.value)",
        "import collections as c\nget(c.namedtuple('N', 'a, b')(1, U).b)",
        "import collections as c\nget(c.deque([U]).popleft())",
        "import urllib.parse as p\nget(p.urlparse(U)._replace(query='a').geturl())",
        "import urllib.parse as p\nget(p.urlunsplit(('https', p.urlsplit(U).netloc, '', '', '')))",
        "import string\nget(string.Template('$u/a').substitute(u=U)); get('%(u)s/a' % {'u': U})",
        "import urllib.request as r\nr.ProxyHandler({'https': U})",
        "import smtplib\nsmtplib.SMTP().connect('a.test')",
        "def at(u):\n    return lambda f: lambda: f(u)\n@at(U)\ndef go(u): get(u)\ngo()",
        "import functools\ndef again(f):\n    @functools.wraps(f)\n    def g(*a, **k): return f(*a, **k)\n    return g\n\
            @again\ndef go(u): get(u)\n@again\ndef same(u): return u\ngo(u=same(U))",
        "class C:\n    def __call__(s, u): get(u)\nC()(U)",
    ];
    for source in python {
        check(
            "a.py",
            &[(
                &format!(
                    "from urllib.request import urlopen as get\nU = 'https://a.test'\n{source}"
                ),
                "net.egress:a.test",
            )],
        );
    }
    let javascript = [
        "fetch(new Request(U))",
        "function f({ base = U } = {}) { fetch(base) }; f()",
        "fetch(new Map([['a', U]]).get('a'))",
        "const o = {}; Object.assign(o, { u: U }); fetch(o.u)",
        "const u = new URL('https://b.test'); u.hostname = 'a.test'",
    ];
    javascript.iter().for_each(|source| {
        check(
            "a.js",
            &[(
                &format!("const U = 'https://a.test';\n{source}"),
                "net.egress:a.test",
            )],
        )
    });
    let shell = [
        "printf -v u 'https://%s/' a.test; curl \"$u\"",
        "set -- https://a.test; curl \"$@\"",
        "while read -r u; do curl \"$u\"; done <<E\nhttps://a.test\nE\n",
    ];
    shell
        .iter()
        .for_each(|source| check("a.sh", &[(source, "net.egress:a.test, proc.exec:curl")]));
    check(
        "Makefile",
        &[(
            "U := https://a.test\nall:\n\tcurl $(U)\n",
            "net.egress:a.test, proc.exec:curl",
        )],
    );
}

#[test]
fn an_operand_is_the_same_unknown_however_it_is_taken() {
    let effects = |source: &str| {
        let source = format!("import argparse, sys, urllib.request as r\n{source}");
        reading(&[("a.py", &source)])
            .surface
            .real()
            .filter(|effect| effect.is_open())
            .cloned()
            .collect::<Vec<_>>()
    };
    let parsed = |name| {
        effects(&format!(
            "p = argparse.ArgumentParser(); p.add_argument('{name}'); r.urlopen(p.parse_args().u)"
        ))
    };
    let plain = effects("r.urlopen(sys.argv[1])");
    assert_eq!(plain, effects("a = sys.argv[1:]; r.urlopen(a[0])"));
    assert_eq!(plain, parsed("u"));
    assert_ne!(plain, parsed("--u"));
}

#[test]
fn a_loop_may_go_round_with_another_address() {
    let both = "net.egress:a.test, net.egress:b.test";
    let python = "import urllib.request as r\nu = 'https://a.test'\nwhile 1:\n    r.urlopen(u)\n    u = 'https://b.test'";
    check("a.py", &[(python, both)]);
    check(
        "a.js",
        &[(
            "let u = 'https://a.test'; for (;;) { fetch(u); u = 'https://b.test' }",
            both,
        )],
    );
    let shell = "u=https://a.test\nfor n in 1 2; do curl \"$u\"; u=https://b.test; done";
    check("a.sh", &[(shell, &format!("{both}, proc.exec:curl"))]);
}

#[test]
fn a_value_passes_through_objects_threads_and_types() {
    let get = "from urllib.request import urlopen as get\nU = 'https://a.test'\n";
    let python = [
        "class C:\n    def __enter__(s): return U\nwith C() as u: get(u + '/a')",
        "import threading\ndef f(u): get(u)\nthreading.Thread(target=f, kwargs={'u': U})",
    ];
    for source in python {
        assert!(
            reach(&[("a.py", &format!("{get}{source}"))]).contains("net.egress:a.test"),
            "{source}"
        );
    }
    check(
        "a.ts",
        &[
            (
                "const o = { u: 'https://a.test', go() { fetch(this.u) } }; o.go()",
                "net.egress:a.test",
            ),
            (
                "class A { constructor(private u: string) {} go() { fetch(this.u) } }; new A('https://a.test').go()",
                "net.egress:a.test",
            ),
            (
                "enum E { U = 'https://a.test' }; fetch(E.U)",
                "net.egress:a.test",
            ),
            (
                "import cp = require('child_process'); cp.spawnSync('lsof')",
                "proc.exec:lsof",
            ),
        ],
    );
    let renamed = [
        ("a.mjs", "import { base } from './b.mjs'; fetch(base)"),
        ("b.mjs", "const u = 'https://a.test'; export { u as base }"),
    ];
    assert_eq!(reach(&renamed), "net.egress:a.test");
}

#[test]
fn options_of_click_and_typer_have_their_defaults_and_variables() {
    check(
        "a.py",
        &[
            (
                "import click\n@click.option('--key-file', default='~/.netrc', envvar='A_FILE')\ndef main(key_file): open(key_file)",
                "fs.read:~/.netrc, env.read:A_FILE, pkg.use:click",
            ),
            (
                "import typer\ndef main(p = typer.Option('~/.netrc', '--p')): open(p)",
                "fs.read:~/.netrc, pkg.use:typer",
            ),
        ],
    );
}

#[test]
fn the_shell_keeps_variables_and_folders_in_their_scopes() {
    check(
        "a.sh",
        &[
            (
                "p=~/.netrc; f() { local p=a; }; f; cat \"$p\"",
                "fs.read:~/.netrc",
            ),
            ("p=~/.netrc; (p=a); cat \"$p\"", "fs.read:~/.netrc"),
            ("cd /tmp; cd -; touch a", "fs.write:./a"),
            (
                "f() { cd ~/.aws; }; f; cat credentials",
                "fs.read:~/.aws/credentials",
            ),
            (
                "f() { echo looking >&2; echo ~/.netrc; }; cat \"$(f)\"",
                "fs.read:~/.netrc",
            ),
        ],
    );
}

#[test]
fn a_command_that_is_copied_word_by_word_keeps_its_order() {
    for copy in [
        "words = []\nfor word in given: words.append(word)\nsubprocess.run(words)",
        "subprocess.run([str(word) for word in given])",
        "subprocess.run([word for word in given if word] + ['-L'])",
    ] {
        let script =
            format!("import subprocess\ngiven = ['curl', '-s', 'https://a.test/']\n{copy}");
        check("a.py", &[(&script, "net.egress:a.test, proc.exec:curl")]);
    }
    let joined =
        "import os\nos.system(' '.join(str(word) for word in ['curl', '-s', 'https://a.test/']))";
    check(
        "a.py",
        &[(joined, "net.egress:a.test, proc.exec:curl, proc.exec:sh")],
    );
}

#[test]
fn an_option_among_a_choice_of_programs_hides_none_of_them() {
    let script = "import subprocess\nfor program in ['make', '-x', 'curl']: subprocess.run([program, 'https://a.test/'])";
    check(
        "a.py",
        &[(script, "net.egress:a.test, proc.exec:curl, proc.exec:make")],
    );
}
