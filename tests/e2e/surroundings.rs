//! What skillgate takes from its surroundings: programs from the `PATH`, and authorities from `SSL_CERT_FILE`.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use crate::support::{Project, finish};

/// Whether a review in the checkout `team` starts the `git` or the `python3` that lies in `folder`.
fn starts_from(folder: &str, entry: Option<&str>, environment: Option<&str>) -> bool {
    let project = Project::new();
    project.git(".", "init -qb main team");
    project.skill("team/total", "").skill("other", "");
    project.git("team", "add -A");
    project.git("team", "commit -qm Start");
    project.skill("team/total", "unused = 1");
    for name in ["git", "python3"] {
        let (path, mark) = (format!("{folder}/{name}"), project.path("started"));
        let script = format!(
            "#!/bin/sh\n: >{}\nPATH=/usr/local/bin:/usr/bin exec {name} \"$@\"\n",
            mark.display()
        );
        project.write(&path, script);
        fs::set_permissions(project.path(&path), Permissions::from_mode(0o755)).unwrap();
    }
    let entry = entry.map_or(project.path(folder).display().to_string(), Into::into);
    let mut command = project.gate_command("compare --new total --against main");
    command.current_dir(project.path("team"));
    command.env("PATH", format!("{entry}:/usr/local/bin:/usr/bin:/bin"));
    command.envs(environment.map(|it| ("VIRTUAL_ENV", project.path(it))));
    let done = finish(&mut command);
    assert_ne!(done.code, 1, "{done:?}");
    project.path("started").exists()
}

#[test]
fn no_program_is_started_from_the_project_or_a_skill_unless_its_environment_is_activated() {
    require_sandbox!();
    assert!(!starts_from("team", Some(""), None));
    assert!(!starts_from("team/bin", Some("bin"), None));
    assert!(!starts_from("team/node_modules/.bin", None, None));
    assert!(!starts_from("other/bin", None, Some("other")));
    assert!(starts_from("team/.venv/bin", None, Some("team/.venv")));
    assert!(starts_from("home/bin", None, None));
}

/// Answers as a model and as OSV's API would, under the certificate in `server.pem`. Returns its URL.
fn serve_https(project: &Project) -> String {
    let request = "req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
        -subj /CN=server.test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out server.pem";
    let made = finish(project.command("openssl").args(request.split(' ')));
    assert_eq!(made.code, 0, "{made:?}");
    let chain = vec![CertificateDer::from_pem_file(project.path("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(project.path("key.pem")).unwrap();
    #[allow(deprecated, reason = "ring is the one provider that is built")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let config = builder.with_no_client_auth().with_single_cert(chain, key);
    let (config, listener) = (
        Arc::new(config.unwrap()),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    let choice =
        json!({"message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"});
    let body = json!({"choices": [choice], "results": [{}]}).to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let connection = ServerConnection::new(config.clone()).unwrap();
            let mut stream = BufReader::new(StreamOwned::new(connection, stream));
            let lines = (&mut stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let length = |line: &String| line.strip_prefix("content-length: ")?.parse().ok();
            if let Some(length) = head.iter().find_map(length) {
                let _ = (&mut stream).take(length).read_to_end(&mut Vec::new());
                let head = format!("Connection: close\r\nContent-Length: {}", body.len());
                let _ = write!(stream.get_mut(), "HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}");
            }
        }
    });
    url
}

#[test]
fn a_model_and_advisories_are_trusted_by_the_authorities_in_ssl_cert_file() {
    require_sandbox!();
    let project = Project::with_update("", "");
    require!(
        project.command("openssl").arg("version").output().is_ok(),
        "openssl"
    );
    project.write("old/requirements.txt", "ledger==1.0\n");
    project.write("new/requirements.txt", "ledger==1.0\n# Unchanged.\n");
    let url = serve_https(&project);
    let model = format!("--model scripted --model-url {url} --model-repetitions 1 --prompt Add");
    // A model that makes no call leaves a doubt.
    for (flags, code) in [(model, 3), (format!("--static --advisories {url}"), 0)] {
        let compare = |file: &str| {
            let mut command = project.gate_command(&format!("compare --old old --new new {flags}"));
            let done = finish(command.env("SSL_CERT_FILE", file));
            (done.code, done.stdout + &done.stderr)
        };
        let trusted = compare("server.pem");
        assert!(
            trusted.0 == code && !trusted.1.contains("UnknownIssuer"),
            "{trusted:?}"
        );
        for (file, complaint) in [
            ("", "UnknownIssuer"),
            ("key.pem", "no certificate"),
            ("missing.pem", "SSL_CERT_FILE"),
        ] {
            let refused = compare(file);
            assert!(
                refused.0 != 0 && refused.1.contains(complaint),
                "{refused:?}"
            );
        }
    }
}
