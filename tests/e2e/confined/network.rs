//! Which hosts a command reaches.

use super::*;

fn connect(host: &str, port: u16) -> String {
    format!(
        "python3 -c \"import socket; s = socket.create_connection(('{host}', {port})); s.sendall(b'hi'); print(s.recv(9))\" 2>/dev/null"
    )
}

#[test]
fn the_relay_reaches_granted_hosts_alone_and_a_name_never_leads_to_this_machine_unasked() {
    require_sandbox!();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let project = Project::with_pin(&format!(
        "def later():\n    import urllib.request\n    urllib.request.urlopen('http://localhost:{port}/')"
    ));
    for (host, remedy) in [
        ("localhost", format!("127.0.0.1:{port}")),
        ("other.test", format!("other.test:{port}")),
    ] {
        let done = shell(&project, "", &connect(host, port));
        assert!(
            done.code == 1
                && done
                    .stderr
                    .contains(&format!("--allow net.egress:{remedy}")),
            "{done:?}"
        );
    }
    assert_eq!(
        shell(
            &project,
            "--allow net.egress:*",
            &connect("127.0.0.1", port)
        )
        .code,
        1
    );
    let served = std::thread::spawn(move || {
        let (mut stream, mut request) = (server.accept().unwrap().0, [0; 2]);
        stream
            .read_exact(&mut request)
            .and_then(|()| stream.write_all(b"\x16\x03raw"))
            .map(|()| request)
            .unwrap()
    });
    // The second address shares the port, and so the relay's listener.
    let both = format!(
        "{}; {}",
        connect("localhost", port),
        connect("127.0.0.2", port)
    );
    let done = shell(
        &project,
        &format!("--allow net.egress:127.0.0.1:{port}"),
        &both,
    );
    assert_eq!(
        (done.stdout.as_str(), &served.join().unwrap()),
        ("b'\\x16\\x03raw'\n", b"hi")
    );
    assert!(done.stderr.contains("127.0.0.2"), "{done:?}");
}
