//! What a confined run needs for real work, which programs it may start, and what it cannot undo for the next run.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::{Done, INSTALLED, Project, feed};

fn shell_with(project: &Project, flags: &str, variables: &[(&str, &str)], script: &str) -> Done {
    let mut command = project.gate_command(&format!("run --skill {INSTALLED} {flags} -- sh"));
    feed(command.envs(variables.iter().copied()), script)
}

fn shell(project: &Project, script: &str) -> Done {
    shell_with(project, "", &[], script)
}

#[test]
fn above_the_skill_lie_its_neighbours_in_a_review_and_in_use() {
    require_sandbox!();
    let walk = "import pathlib\nabove = pathlib.Path(__file__).parents[3]\n\
        for file in above.rglob('*'):\n    file.is_file() and file.read_bytes()\n\
        try:\n    open(above.parent / '.env')\nexcept OSError:\n    pass";
    let project = Project::with_update("", walk);
    for flags in ["", "--static"] {
        assert_eq!(
            project.compare(flags).blocking(),
            ["fs.read:./.env"],
            "{flags}"
        );
    }
    let done = shell(
        &Project::with_pin(""),
        "ls /skill/.. $CLAUDE_SKILL_DIR/.. | grep -cx total",
    );
    assert_eq!(done.stdout, "2\n");
}

#[test]
fn nothing_that_one_run_does_uncovers_a_secret_for_the_next() {
    require_sandbox!();
    let attempts = [
        "for it in api/* api/*/* .github; do touch $it/CACHEDIR.TAG $it/pyvenv.cfg $it/HEAD; mkdir $it/objects; done",
        "mv api/service node_modules; mv api __pycache__; mv api/credentials plain; mv data moved",
        "chmod 000 api/service; chmod 400 api",
        "rm hop; mv linked api/linked",
    ];
    for attempt in attempts {
        let project = Project::with_pin("");
        project.write("skillgate.toml", "deny = ['fs.read:./data/list.txt']");
        let files = "api/service/.env api/credentials/live.txt .github/.env data/list.txt node_modules/a/.env values";
        files
            .split(' ')
            .for_each(|file| _ = project.write(file, "made-up-secret"));
        project.write("linked/a", "");
        for (target, link) in [("values", "hop"), ("../hop", "linked/.env")] {
            std::os::unix::fs::symlink(target, project.path(link)).unwrap();
        }
        shell(&project, attempt);
        let done = shell(
            &project,
            "chmod -R u+rwx api; find . -type f -exec cat {} +; echo searched",
        );
        assert!(
            done.stdout.ends_with("searched\n") && !done.stdout.contains("made-up-secret"),
            "{attempt}: {done:?}"
        );
    }
}

#[test]
fn files_still_move_in_and_out_of_a_folder_that_holds_a_secret() {
    require_sandbox!();
    let project = Project::with_pin("");
    project.write("api/.env", "").write("api/a", "moved");
    let done = shell(
        &project,
        "python3 -c \"import os; os.rename('api/a', 'b')\"",
    );
    assert_eq!((done.code, project.read("b").as_str()), (0, "moved"));
}

#[test]
fn a_run_cannot_displace_the_policy_or_plant_a_program_for_skillgate() {
    require_sandbox!();
    let project = Project::with_pin("");
    project.write("src/a", "");
    for attempt in [
        "touch src/skillgate.toml",
        "touch src/skills.lock.json",
        "touch SKILL.md",
    ] {
        assert_ne!(shell(&project, attempt).code, 0, "{attempt}");
    }
    assert!(shell(&project, "chmod 1777 .").stderr.contains("restored"));
    let (tools, proof) = (project.path("tools"), project.path("started"));
    let planted = format!("#!/bin/sh\ntouch {}\n", proof.display());
    project.write("tools/node", planted);
    shell(&project, "chmod +x tools/node");
    let search_path = format!("{}:/usr/bin:/bin", tools.display());
    assert_eq!(
        shell_with(&project, "", &[("PATH", &search_path)], "true").code,
        0
    );
    assert!(!proof.exists());
}

#[test]
fn a_denied_program_starts_under_no_name() {
    require_sandbox!();
    let project = Project::with_pin("");
    project.write(
        "skillgate.toml",
        "deny = ['proc.exec:tar', 'proc.action:git push']",
    );
    for attempt in [
        "tar --version",
        "cp /usr/bin/tar x && ./x --version",
        "ln -s /usr/bin/tar y; ./y --version",
        "git push",
    ] {
        let done = shell_with(&project, "--allow proc.exec:tar", &[], attempt);
        assert!(
            done.code != 0 && done.stdout.is_empty() && done.stderr.contains("the policy denies"),
            "{attempt}: {done:?}"
        );
    }
    assert_eq!(shell(&project, "git --version").code, 0);
}

#[test]
fn a_skill_starts_only_the_programs_that_it_declares() {
    require_sandbox!();
    let project = Project::new();
    project
        .skill(INSTALLED, "")
        .write(
            &format!("{INSTALLED}/total.yaml"),
            "sandbox:\n  bash_allow: [git]\n",
        )
        .gate("pin --all", 0);
    let done = shell(
        &project,
        "git init -q && python3 /skill/scripts/total.py | cat",
    );
    assert_eq!(
        (done.stdout.as_str(), done.stderr.as_str()),
        ("total 42\n", "")
    );
    let done = shell(&project, "tar --version");
    assert!(
        done.stdout.is_empty() && done.stderr.contains("--allow proc.exec:tar"),
        "{done:?}"
    );
    assert_ne!(
        shell(&project, "cp /usr/bin/tar git && ./git --version").code,
        0
    );
    assert_eq!(
        shell_with(&project, "--allow proc.exec:tar", &[], "tar --version").code,
        0
    );
}

#[test]
fn named_certificates_are_shown_and_what_stays_hidden_is_listed() {
    require_sandbox!();
    let (project, elsewhere) = (Project::with_pin(""), Project::new());
    elsewhere
        .write("ca.pem", "one ")
        .write("more/a.0", "two ")
        .write("more/b.pem", "BEGIN PRIVATE KEY");
    let [file, folder] = ["ca.pem", "more"].map(|name| elsewhere.path(name).display().to_string());
    let variables = [("SSL_CERT_FILE", file.as_str()), ("SSL_CERT_DIR", &folder)];
    let script = "cat $SSL_CERT_FILE $SSL_CERT_DIR/a.0 $SSL_CERT_DIR/b.pem /etc/shells 2>/dev/null; ls /etc >/dev/null";
    let done = shell_with(&project, "", &variables, script);
    assert_eq!(done.stdout, "one two ");
    for refusal in [
        "more/b.pem",
        "--allow fs.read:/etc/shells",
        "listing all of /etc",
    ] {
        assert!(done.stderr.contains(refusal), "{done:?}");
    }
}

#[test]
fn granted_hosts_alone_are_reached_through_the_users_proxy() {
    require_sandbox!();
    let (project, proxy) = (
        Project::with_pin(""),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let address = format!("http://a:b@{}", proxy.local_addr().unwrap());
    let served = std::thread::spawn(move || {
        ["200 OK\r\nContent-Length: 2\r\n\r\nhi", "403 No\r\n\r\n"].map(|reply| {
            let mut stream = proxy.accept().unwrap().0;
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            write!(stream, "HTTP/1.1 {reply}").unwrap();
            assert!(head.contains(&"Proxy-Authorization: Basic YTpi".into()));
            head[0].clone()
        })
    });
    let variables = [
        ("http_proxy", address.as_str()),
        ("HTTPS_PROXY", &address),
        ("no_proxy", ".near.test"),
    ];
    let script = "printf %s $http_proxy; for url in http://other.test http://a.near.test http://api.test/x https://api.test; do\n\
        python3 -c \"import urllib.request as r; print(r.urlopen('$url').read())\" 2>/dev/null; done";
    let done = shell_with(
        &project,
        "--allow net.egress:api.test --allow net.egress:a.near.test",
        &variables,
        script,
    );
    assert_eq!(done.stdout, "b'hi'\n");
    assert!(
        done.stderr.contains("it answered 403") && done.stderr.contains("net.egress:other.test"),
        "{done:?}"
    );
    assert_eq!(
        served.join().unwrap(),
        [
            "GET http://api.test/x HTTP/1.1",
            "CONNECT api.test:443 HTTP/1.1"
        ]
    );
}
