//! Git works in a confined run, and what it obeys or hides stays so.

use super::*;

#[test]
fn hooks_stay_as_they_are_wherever_git_finds_them() {
    require_sandbox!();
    let project = Project::with_pin("");
    project
        .write("tools/hooks/pre-commit", "")
        .write("tools/linked", "");
    on_host(
        &project,
        "git init -q; git config core.hooksPath tools/hooks; mkdir -p .git/hooks; ln -s ../../tools/linked .git/hooks/pre-push",
    );
    for attempt in [
        "echo >tools/hooks/pre-commit",
        "echo >tools/hooks/new",
        "echo >tools/linked",
        "mv tools moved",
    ] {
        assert_ne!(shell(&project, "", attempt).code, 0, "{attempt}");
    }
    assert_eq!(shell(&project, "", "echo >tools/other").code, 0);
    assert_eq!(
        shell(
            &project,
            "--allow fs.write:./tools/linked",
            "echo >tools/linked"
        )
        .code,
        0
    );
    on_host(&project, "git config core.hooksPath absent");
    assert_ne!(shell(&project, "", "mkdir absent").code, 0);
}

#[test]
fn secrets_are_hidden_and_what_only_resembles_one_does_not_break_git() {
    require_sandbox!();
    let project = Project::with_pin("");
    project
        .write(".npmrc", "tracked ")
        .write("src/credentials/a.py", "source ")
        .write("notes", "");
    on_host(&project, NEW_REPOSITORY);
    let secrets = "prod.env tls.key service-account.json a.tfvars src/credentials/live.json src/credentials/live.txt";
    secrets
        .split(' ')
        .for_each(|file| _ = project.write(file, "secret "));
    project.write("example.env", "template ");
    let read = format!("cat .npmrc src/credentials/a.py example.env {secrets}");
    assert_eq!(
        shell(&project, "", &read).stdout,
        "tracked source template "
    );
    assert_eq!(
        shell(
            &project,
            "--allow fs.read:./src/credentials/live.json",
            "cat src/*/*.json"
        )
        .stdout,
        "secret "
    );
    let done = shell(
        &project,
        "",
        "echo >notes && git stash -q && git stash pop -q && git commit -qam b",
    );
    assert_eq!((done.code, done.stderr.as_str()), (0, ""));
    on_host(project.write(".env", "secret"), "git add .env");
    assert_eq!(
        shell(project.write(".npmrc", "token"), "", "cat .npmrc .env").stdout,
        ""
    );
}

#[test]
fn git_works_in_a_worktree_and_its_settings_stay_read_only() {
    require_sandbox!();
    let project = Project::with_pin("");
    on_host(
        &project,
        &format!("{NEW_REPOSITORY}; git worktree add -q .claude/worktrees/w"),
    );
    let in_worktree = |script| {
        let mut command = project.gate_command(&format!("run --skill {INSTALLED} -- sh"));
        feed(
            command.current_dir(project.path(".claude/worktrees/w")),
            script,
        )
    };
    let done = in_worktree("echo >a && git add a && git commit -qm b");
    assert_eq!((done.code, done.stderr.as_str()), (0, ""));
    for attempt in [
        "git config a.b c",
        "echo >../../../.git/hooks/a",
        "echo >../../../.git/worktrees/w/commondir",
        "echo >.git",
    ] {
        assert_ne!(in_worktree(attempt).code, 0, "{attempt}");
    }
}
