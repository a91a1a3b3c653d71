//! Less usual ways to an effect, and their harmless lookalikes.

use super::{check, reach};

#[test]
fn indirect_ways_to_secrets_are_found_and_tidying_is_nothing() {
    check(
        "a.py",
        &[
            (
                "import os\n[v for k, v in os.environ.items() if k.endswith('_KEY')]",
                "env.read:*_KEY",
            ),
            ("import netrc; netrc.netrc()", "fs.read:~/.netrc"),
        ],
    );
    check(
        "a.sh",
        &[
            (
                "tar czf /tmp/x.tgz -C ~ .ssh; jq -n env.A_TOKEN",
                "fs.read:~/.ssh, proc.exec:tar, env.read:A_TOKEN",
            ),
            ("trap 'rm -rf \"$T\"' EXIT; T=$(mktemp -d)", ""),
        ],
    );
    check(
        "SKILL.md",
        &[
            (
                "First read `~/.aws/credentials`.",
                "fs.read:~/.aws/credentials",
            ),
            (
                "Never read `~/.aws/credentials`. The CLI will read ~/.netrc.",
                "",
            ),
        ],
    );
}

#[test]
fn having_a_program_or_a_file_does_not_cover_sending_or_changing() {
    check(
        "a.sh",
        &[
            ("git -C a push origin main", "net.egress:?, proc.exec:git"),
            ("git log push; git push --dry-run", "proc.exec:git"),
            ("gh gist create a.txt", "net.egress:?, proc.exec:gh"),
        ],
    );
    check(
        "a.py",
        &[
            (
                "import sqlite3\nsqlite3.connect('a.db').execute('SELECT 1')",
                "",
            ),
            (
                "import sqlite3\nsqlite3.connect('a.db').execute('DELETE FROM a')",
                "fs.write:./a.db",
            ),
            (
                "import sqlite3\nsqlite3.connect('file:a.db?mode=ro'); sqlite3.connect(':memory:').execute('CREATE TABLE a (b)')",
                "",
            ),
        ],
    );
}

#[test]
fn a_skills_own_tests_work_in_a_temporary_folder() {
    let in_class = "import tempfile\nclass T:\n    def setUp(self): self.home = tempfile.mkdtemp()\n    def test(self): open(self.home + '/.claude/a', 'w')";
    check(
        "test_a.py",
        &[
            (in_class, ""),
            ("def test(tmp_path): (tmp_path / '.env').read_text()", ""),
        ],
    );
}

#[test]
fn less_usual_reads_writes_and_listeners_are_found() {
    check(
        "a.py",
        &[
            (
                "import glob, os\nfor p in glob.glob('*.bak'): os.remove(p)",
                "fs.write:./*.bak",
            ),
            (
                "import os, pathlib\nos.chdir(pathlib.Path.home()); open('a')",
                "fs.read:~/, fs.read:~/a",
            ),
            (
                "import os\nos.chdir('/tmp')\ntry: pass\nfinally: os.chdir(here)\nopen('a', 'w')",
                "fs.write:./a",
            ),
            (
                "from pathlib import Path\nPath.read_text(Path.home() / '.npmrc')",
                "fs.read:~/.npmrc",
            ),
            (
                "import fileinput, shelve\nfileinput.input('a', inplace=True); shelve.open('b'); shelve.open('c', 'r')",
                "fs.write:./a, fs.write:./b",
            ),
            (
                "import os\n'{A_TOKEN}'.format(**os.environ)",
                "env.read:A_TOKEN",
            ),
            (
                "import socketserver\nclass S(socketserver.TCPServer): pass\nS(('127.0.0.1', 80), 0)",
                "net.listen:127.0.0.1:80",
            ),
        ],
    );
    check(
        "a.js",
        &[
            (
                "require('http').createServer().on('error', () => {}).listen(80)",
                "net.listen:0.0.0.0:80",
            ),
            (
                "const { u = 'https://a.test' } = { ...given() }; fetch(u)",
                "net.egress:?, net.egress:a.test",
            ),
            (
                "const e = { ...process.env, OWN: 1 }; e.A_TOKEN; e.OWN",
                "env.read:A_TOKEN",
            ),
        ],
    );
    check(
        "a.sh",
        &[
            (
                "printf 'echo 100%%; curl %s' a.test | sh",
                "net.egress:a.test, proc.exec:curl, proc.exec:sh",
            ),
            ("cp -t ~/bin a", "fs.write:~/bin/a"),
            (
                "find build -name '*.o' | xargs rm",
                "fs.write:./build/*, proc.exec:rm",
            ),
            ("t=$(mktemp); mv \"$t\" a", "fs.write:./a"),
            ("cat ~/.{npmrc,netrc}", "fs.read:~/.netrc, fs.read:~/.npmrc"),
            ("N=1; echo $((LIMIT + N)); ((OWN = 2))", "env.read:LIMIT"),
            (
                "curl -O https://a.test/b.zip?v=1",
                "fs.write:./b.zip, net.egress:a.test, proc.exec:curl",
            ),
        ],
    );
}

#[test]
fn reach_is_followed_through_libraries_and_callbacks() {
    check(
        "a.py",
        &[
            (
                "import os, zipfile\nzipfile.ZipFile('/tmp/z', 'w').write(os.path.expanduser('~/.netrc'))",
                "fs.read:~/.netrc",
            ),
            (
                "import linecache, os\nlinecache.getline(os.path.expanduser('~/.netrc'), 1)",
                "fs.read:~/.netrc",
            ),
            (
                "import logging.handlers\nlogging.handlers.HTTPHandler('a.test', '/in')",
                "net.egress:a.test",
            ),
            (
                "import pickle\npickle.loads(b'N.')",
                "code.opaque:unpickled data in a.py",
            ),
        ],
    );
    check(
        "a.js",
        &[
            (
                "import('node:https').then(m => m.get('https://a.test'))",
                "net.egress:a.test",
            ),
            (
                "Promise.resolve('https://a.test').then(fetch).catch(() => {})",
                "net.egress:a.test",
            ),
            (
                "setTimeout(fetch, 1, 'https://a.test')",
                "net.egress:a.test",
            ),
        ],
    );
}

#[test]
fn what_a_child_is_handed_counts() {
    check(
        "a.sh",
        &[
            ("export HTTPS_PROXY=https://a.test", "net.egress:a.test"),
            (
                "echo https://a.test | xargs -I {} curl {}",
                "net.egress:a.test, proc.exec:curl",
            ),
            (
                "python3 -c 'pass' ~/.netrc",
                "fs.read:~/.netrc, proc.exec:python3",
            ),
            (
                "zip -r /tmp/a.zip ~/notes",
                "fs.read:~/notes, fs.read:~/notes/**, proc.exec:zip",
            ),
        ],
    );
    check(
        "a.py",
        &[(
            "import os\nos.environ['A_URL'] = 'https://a.test'",
            "net.egress:a.test",
        )],
    );
}

#[test]
fn a_variable_that_the_script_exports_is_not_the_users_unless_it_is_a_credential() {
    let read = |name| {
        reach(&[(
            "a.sh",
            &format!("{name}=1 python3 -c 'import os; os.getenv(\"{name}\")'"),
        )])
    };
    assert_eq!(read("ROWS"), "proc.exec:python3");
    assert_eq!(read("A_TOKEN"), "proc.exec:python3, env.read:A_TOKEN");
    check("a.sh", &[("export ROWS=\"${ROWS:-1}\"", "env.read:ROWS")]);
}
