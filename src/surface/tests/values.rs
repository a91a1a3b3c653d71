//! Following a value from where it is made to where it is used.

use super::{check, reach, reading};

#[test]
fn values_follow_a_sourced_script() {
    let files = [
        ("a.sh", "H=a.test\n. \"$(dirname \"$0\")/z.sh\"\nsend"),
        ("z.sh", "send() { : > /dev/tcp/$H/443; }"),
    ];
    assert_eq!(reach(&files), "net.egress:a.test");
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
fn an_unknown_that_is_made_from_another_host_is_another_unknown() {
    let effects = |host: &str| {
        let source =
            format!("import re, urllib.request as r\nr.urlopen(re.match('.*', '{host}').group(0))");
        reading(&[("a.py", &source)])
            .surface
            .real()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(effects("https://a.test/one"), effects("https://a.test/two"));
    assert_ne!(effects("https://a.test/one"), effects("https://b.test/one"));
}

#[test]
fn a_data_file_is_not_followed_if_its_values_are_lost_on_the_way_to_a_package() {
    let is_followed = |value: &str| {
        let source = format!(
            "import csv, lib, os\nfile = open(os.path.dirname(__file__) + '/a.csv')\nlib.go({value})"
        );
        reading(&[("a.py", &source), ("a.csv", "one,two\n")])
            .followed
            .contains("a.csv")
    };
    assert!(is_followed("file.read().split(',')"));
    assert!(!is_followed("next(csv.reader(file))"));
}

#[test]
fn a_function_that_is_handed_on_may_be_called_with_anything() {
    let python = "from urllib.request import urlopen\ndef get(u): urlopen(u)\nget('https://a.test')\ninput().each(get)";
    let node = "const get = (u) => fetch(u); get('https://a.test'); process.on('message', get)";
    for script in [("a.py", python), ("a.js", node)] {
        assert_eq!(reach(&[script]), "net.egress:?, net.egress:a.test");
    }
}

#[test]
fn the_handler_of_a_subcommand_gets_the_defaults_of_its_options() {
    let script = "import argparse\ndef show(args): open(args.file)\np = argparse.ArgumentParser()\n\
        p.add_argument('--file', default='~/a'); p.set_defaults(func=show)\nargs = p.parse_args(); args.func(args)";
    check("a.py", &[(script, "fs.read:~/a")]);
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
    let shell = "u=https://a.test\nfor n in 1 2; do curl \"$u\"; u=https://b.test; done";
    check("a.sh", &[(shell, &format!("{both}, proc.exec:curl"))]);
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
