//! What is said afterwards of a run that lacked something.

use super::*;

#[test]
fn what_went_wrong_is_explained_and_what_did_not_is_not() {
    require_sandbox!();
    let project = Project::with_pin("");
    assert!(
        project
            .gate(&format!("run --skill {INSTALLED} sh -c true"), 125)
            .stderr
            .contains("-- sh -c true")
    );
    let lost = format!("/tmp/skillgate-lost-{}", std::process::id());
    assert!(
        project
            .gate(
                &format!("run --skill {INSTALLED} -- sh -c 'echo >{lost}'"),
                0
            )
            .stderr
            .contains("discarded")
    );
    assert!(
        shell(&project, "", "sleep 20 &")
            .stderr
            .contains("`wait` for it")
    );

    on_host(
        project.write("home/bin/own-tool", "#!/bin/sh\n"),
        "chmod +x home/bin/own-tool",
    );
    let with_tool = |flags: &str| {
        let mut command = project.gate_command(&format!(
            "run --skill {INSTALLED} {flags} -- sh -c own-tool"
        ));
        finish(command.env(
            "PATH",
            format!("{}:/usr/bin:/bin", project.path("home/bin").display()),
        ))
    };
    assert!(with_tool("").stderr.contains("--allow proc.exec:own-tool"));
    assert_eq!(with_tool("--allow proc.exec:own-tool").code, 0);

    let serve =
        "python3 -c \"import socket; to = ('127.0.0.1', 8123); s = socket.create_server(to)\"";
    assert!(
        shell(&project, "", serve)
            .stderr
            .contains("serving port 8123")
    );
    let early = serve.replace("s = ", "socket.socket().connect_ex(to); s = ");
    assert_eq!(shell(&project, "", &early).stderr, "");
}
