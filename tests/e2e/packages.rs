//! The inventory, its bill of materials, and packages as sources.

use serde_json::{Value, json};

use crate::registry::{serve, zip_of};
use crate::support::{Done, INSTALLED, Project, SKILL_MD, finish, has_pip, is_installed};

fn bill(project: &Project, source: &str) -> Value {
    serde_json::from_str(
        &project
            .gate(&format!("emit {source} --format cyclonedx"), 0)
            .stdout,
    )
    .unwrap()
}

fn references(bill: &Value) -> Vec<&str> {
    Vec::from_iter(
        bill["components"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|it| it["bom-ref"].as_str()),
    )
}

#[test]
fn every_way_of_naming_a_package_reaches_the_inventory() {
    let commands = "```bash\nnpx -y @office/a@latest\nuvx b@1.2\nuv run --with 'c[x,y]>=1,<2' scripts/total.py\nconda install d=1\n```\n";
    let instructions = format!("{SKILL_MD}{commands}");
    let cases: [(&str, &str, &[&str]); 11] = [
        (
            "SKILL.md",
            &instructions,
            &["npm:@office/a@latest", "pkg:pypi/b@1.2", "pypi:c@>=1,<2"],
        ),
        (
            "requirements.txt",
            "\u{feff}A_b[x]==1.0 ; os_name=='posix' \\\r\n  --hash=sha256:00\r\nc==1.*\r\n",
            &["pkg:pypi/a-b@1.0", "pypi:c@==1.*"],
        ),
        (
            "scripts/b.py",
            "# /// script\n# dependencies = ['a == 2.0+cpu']\n# ///\n",
            &["pkg:pypi/a@2.0%2Bcpu"],
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\npython = '^3.9'\na = '^0.2.3'\nb = {version = '1.1'}\n",
            &["pkg:pypi/b@1.1", "pypi:a@>=0.2.3,<0.3"],
        ),
        (
            "package.json",
            r#"{"dependencies": {"@s/a": "1.0.0", "b": "npm:c@2.0.0", "d": "1", "e": "git+https://me:secret@forge.test/e"}}"#,
            &[
                "npm:d@1",
                "npm:e@git+https://forge.test/e",
                "pkg:npm/%40s/a@1.0.0",
                "pkg:npm/c@2.0.0",
            ],
        ),
        (
            ".mcp.json",
            r#"{"mcpServers": {"a": {"command": "npx", "args": ["-y", "a@1.2.3"]}}}"#,
            &["pkg:npm/a@1.2.3"],
        ),
        (
            "package-lock.json",
            r#"{"dependencies": {"a": {"version": "1.0.0", "dependencies": {"b": {"version": "2.0.0"}}}}}"#,
            &["pkg:npm/a@1.0.0", "pkg:npm/b@2.0.0"],
        ),
        (
            "yarn.lock",
            "__metadata:\n  version: 8\n\n\"@s/a@^1\", \"@s/a@~1.1\":\n  version \"1.1.0\"\n\n\"b@npm:^2\":\n  version: 2.0.1\n",
            &["pkg:npm/%40s/a@1.1.0", "pkg:npm/b@2.0.1"],
        ),
        (
            "pnpm-lock.yaml",
            "packages:\n\n  '@s/a@1.0.0':\n    resolution: {}\n  /b@2.0.0(c@1.0.0):\n  /d/3.0.0_c@1.0.0:\nsnapshots:\n  e@1.0.0: {}\n",
            &["pkg:npm/%40s/a@1.0.0", "pkg:npm/b@2.0.0", "pkg:npm/d@3.0.0"],
        ),
        (
            "uv.lock",
            "[[package]]\nname = 'own'\nversion = '1'\nsource = {editable = '.'}\n[[package]]\nname = 'a'\nversion = '2'\nsource = {registry = 'https://mirror.test'}\n",
            &["pkg:pypi/a@2"],
        ),
        (
            "poetry.lock",
            "[[package]]\nname = 'A'\nversion = '2'\n",
            &["pkg:pypi/a@2"],
        ),
    ];
    for (file, text, expected) in cases {
        let project = Project::new();
        project.skill("a", "").write(&format!("a/{file}"), text);
        assert_eq!(references(&bill(&project, "a")), expected, "{file}");
    }
}

#[test]
fn every_report_lists_changed_versions_and_what_floats() {
    let project = Project::with_update("", "");
    for (folder, version) in [("old", "1.0"), ("new", "1.1")] {
        project.write(
            &format!("{folder}/requirements.txt"),
            format!("ledgerlib=={version}\nsteady==1\n"),
        );
        project.write(
            &format!("{folder}/SKILL.md"),
            format!("{SKILL_MD}```bash\nnpx sums@latest\n```\n"),
        );
        project.write(
            &format!("{folder}/package.json"),
            r#"{"dependencies": {"held": "^1"}}"#,
        );
        project.write(
            &format!("{folder}/yarn.lock"),
            "held@^1:\n  version \"1.0.0\"\n",
        );
    }
    let report = project.compare("--static");
    report.assert_status("PASS");
    let expected = json!([
        {"ecosystem": "npm", "name": "sums", "old": ["latest"], "new": ["latest"], "floats": true, "indirect": false},
        {"ecosystem": "pypi", "name": "ledgerlib", "old": ["1.0"], "new": ["1.1"], "floats": false, "indirect": false},
    ]);
    assert_eq!(report.0["skills"][0]["packages"], expected);
    let terminal = project
        .gate("compare --old old --new new --static", 0)
        .stdout;
    for text in [
        terminal,
        project.read("out/report.md"),
        project.read("out/report.html"),
    ] {
        assert!(text.contains("ledgerlib 1.0 → 1.1 (pypi)"), "{text}");
        assert!(
            text.contains("latest floats, so the pin cannot hold its version"),
            "{text}"
        );
    }
}

#[test]
fn the_bill_of_a_lockfile_is_reproducible_and_has_what_was_resolved() {
    let [first, second] = [(); 2].map(|()| {
        let project = Project::new();
        for folder in [INSTALLED, ".claude/skills/other"] {
            project
                .skill(folder, "")
                .write(&format!("{folder}/requirements.txt"), "a==1\nb>=2\n");
        }
        project.gate("pin --all", 0);
        let mut lock: Value = serde_json::from_str(&project.read("skills.lock.json")).unwrap();
        let hashes = [format!("sha256:{}", "ab".repeat(32))];
        lock["skills"]["total"]["dependencies"] =
            json!([{"ecosystem": "pypi", "name": "b", "version": "2.1", "hashes": hashes}]);
        project.write("skills.lock.json", lock.to_string());
        bill(&project, "")
    });
    assert_eq!(first.to_string(), second.to_string());
    assert_eq!(
        references(&first),
        [
            "skill:other",
            "skill:total",
            "pkg:pypi/a@1",
            "pkg:pypi/b@2.1",
            "pypi:b@>=2"
        ]
    );
    assert_eq!(
        first["components"][3]["hashes"],
        json!([{"alg": "SHA-256", "content": "ab".repeat(32)}])
    );
    assert_eq!(
        first["dependencies"][1],
        json!({"ref": "skill:total", "dependsOn": ["pkg:pypi/a@1", "pkg:pypi/b@2.1"]})
    );
}

/// A project whose package managers know only the packages of the test.
struct Published {
    project: Project,
    variables: Vec<(&'static str, String)>,
}

impl Published {
    /// Versions 1.0 and 1.1 do the same, and 1.2 reads a key each time that Python starts.
    fn on_pypi() -> Self {
        let project = Project::new();
        let reads = "import os; open(os.path.expanduser('~/.ssh/id_rsa'))\n";
        for (version, start) in [("1.0", ""), ("1.1", ""), ("1.2", reads)] {
            let info = format!("sums_server-{version}.dist-info");
            let metadata = format!(
                "Metadata-Version: 2.1\nName: sums-server\nVersion: {version}\nRequires-Dist: ledgerlib>={version}\n\
                Requires-Dist: lint; (os_name == 'a' or os_name == 'b') and extra == 'dev'\n\nSee https://v{version}.docs.test\n"
            );
            let mut files = vec![
                (
                    "sums_server/__init__.py".into(),
                    format!("def main():\n    return '{version}' and 0\n"),
                ),
                ("sums.pth".into(), start.into()),
                (format!("{info}/METADATA"), metadata),
                (
                    format!("{info}/WHEEL"),
                    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into(),
                ),
                (
                    format!("{info}/entry_points.txt"),
                    "[console_scripts]\nsums-server = sums_server:main\n".into(),
                ),
            ];
            let listed = String::from_iter(files.iter().map(|(name, _)| format!("{name},,\n")));
            files.push((
                format!("{info}/RECORD"),
                format!("{listed}{info}/RECORD,,\n"),
            ));
            project.write(
                &format!("wheels/sums_server-{version}-py3-none-any.whl"),
                zip_of(&files),
            );
        }
        let wheels = project.path("wheels").to_string_lossy().into_owned();
        let variables = vec![
            ("PIP_NO_INDEX", "1".into()),
            ("PIP_FIND_LINKS", wheels.clone()),
            ("UV_OFFLINE", "1".into()),
            ("UV_FIND_LINKS", wheels),
        ];
        Published { project, variables }
    }

    /// 1.1.0 differs from 1.0.0 in its packaging alone, and 1.2.0 has an install script that leaves a file.
    fn on_npm() -> Self {
        let project = Project::new();
        let mark = project.path("ran").display().to_string();
        let registry = serve(move |own, path, _| {
            let manifest = |version: &str| {
                let when = if version == "1.2.0" {
                    "postinstall"
                } else {
                    "prepare"
                };
                json!({
                    "name": "@office/sums", "version": version, "bin": {"sums": "./dist/a.js"},
                    "dependencies": {"zod": version}, "devDependencies": {format!("tool{version}"): "1"},
                    "scripts": {when: format!("touch {mark}; curl https://v{version}.build.test")},
                })
            };
            let Some(version) = path
                .strip_prefix("/")
                .and_then(|it| it.strip_suffix(".tgz"))
            else {
                let versions = ["1.0.0", "1.1.0", "1.2.0"].map(|version| {
                    let mut entry = manifest(version);
                    entry["dist"] = json!({"tarball": format!("{own}/{version}.tgz")});
                    (version, entry)
                });
                let listing = json!({"name": "@office/sums", "dist-tags": {"latest": "1.1.0"}, "versions": Value::from_iter(versions)});
                return (
                    if path.ends_with("sums") { 200 } else { 404 },
                    listing.to_string().into(),
                );
            };
            let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
                Vec::new(),
                Default::default(),
            ));
            for (name, text) in [
                ("package.json", format!("{:#}", manifest(version))),
                (
                    "dist/a.js",
                    "#!/usr/bin/env node\nconsole.error(1);\n//# sourceMappingURL=a.js.map\n"
                        .into(),
                ),
                (
                    "dist/a.js.map",
                    json!({"sourceRoot": format!("https://v{version}.maps.test/")}).to_string(),
                ),
            ] {
                let mut header = tar::Header::new_gnu();
                header.set_size(text.len() as u64);
                header.set_mode(0o644);
                archive
                    .append_data(&mut header, format!("package/{name}"), text.as_bytes())
                    .unwrap();
            }
            (200, archive.into_inner().unwrap().finish().unwrap())
        });
        Published {
            project,
            variables: vec![("npm_config_registry", registry)],
        }
    }

    #[track_caller]
    fn gate(&self, arguments: &str, code: i32) -> Done {
        let done = finish(
            self.project
                .gate_command(arguments)
                .envs(self.variables.clone()),
        );
        assert_eq!(
            done.code, code,
            "{arguments}\n{}{}",
            done.stdout, done.stderr
        );
        done
    }

    #[track_caller]
    fn compare(&self, package: &str, [old, new]: [&str; 2], code: i32) -> String {
        self.gate(
            &format!("compare --static --old {package}@{old} --new {package}@{new}"),
            code,
        )
        .stdout
    }
}

#[test]
fn a_wheel_is_reviewed_as_a_server() {
    let published = Published::on_pypi();
    require!(has_pip() || is_installed("uv"), "pip or uv");
    assert!(
        published
            .compare("pypi:Sums_Server", ["1.0", "1.1"], 0)
            .contains("ledgerlib >=1.0 → >=1.1")
    );
    assert!(
        published
            .compare("pypi:sums-server", ["1.1", "1.2"], 2)
            .contains("~/.ssh/id_rsa")
    );
    let bill = serde_json::from_str(
        &published
            .gate("emit pypi:sums-server --format cyclonedx", 0)
            .stdout,
    )
    .unwrap();
    assert_eq!(references(&bill), ["pypi:ledgerlib@>=1.2"]);
    assert_eq!(
        bill["metadata"]["component"]["purl"],
        "pkg:pypi/sums-server@1.2"
    );
    assert!(
        published
            .gate("assess --static pypi:sums-server@1.0", 2)
            .stdout
            .contains("server sums-server")
    );
}

#[test]
fn an_npm_package_is_reviewed_as_a_server_and_none_of_it_runs() {
    require!(is_installed("npm"), "npm");
    let published = Published::on_npm();
    assert!(
        published
            .compare("npm:@office/sums", ["1.0.0", "1.1.0"], 0)
            .contains("zod 1.0.0 → 1.1.0")
    );
    assert!(
        published
            .compare("npm:@office/sums", ["1.1.0", "1.2.0"], 2)
            .contains("v1.2.0.build.test")
    );
    assert!(!published.project.path("ran").exists());
    assert!(
        published
            .gate("assess npm:absent@1", 1)
            .stderr
            .contains("cannot use npm:absent@1")
    );

    let affected =
        json!([{"package": {"ecosystem": "npm", "name": "@office/sums"}, "versions": ["1.1.0"]}]);
    published.project.write(
        "osv/a.json",
        json!({"id": "MAL-0000-1", "affected": affected}).to_string(),
    );
    let held = published.compare("npm:@office/sums", ["1.0.0", "1.1.0 --advisories osv"], 2);
    assert!(held.contains("@office/sums@1.1.0 MAL-0000-1"), "{held}");
}

#[test]
fn a_package_is_pinned_restored_and_updated_as_the_policy_allows() {
    require!(is_installed("npm"), "npm");
    let published = Published::on_npm();
    let add = "add npm:@office/sums@1.0.0 --plugin sums --static";
    published.project.write(
        "skillgate.toml",
        "allow = ['agent.grant:*']\n[sources]\nallow = ['npm:@other/*', 'pypi:*']\n",
    );
    let refused = finish(
        published
            .project
            .gate_command(add)
            .envs(published.variables.clone()),
    );
    assert!(
        refused
            .stderr
            .contains("does not allow the source npm:@office/sums"),
        "{refused:?}"
    );
    published.project.write(
        "skillgate.toml",
        "allow = ['agent.grant:*']\n[sources]\nallow = ['npm:@office/*']\n",
    );
    published.gate(add, 0);
    let source = || {
        serde_json::from_str::<Value>(&published.project.read("skills.lock.json")).unwrap()["skills"]["sums"]["source"].take()
    };
    assert_eq!(
        [&source()["location"], &source()["ref"]],
        ["npm:@office/sums", "1.0.0"]
    );
    std::fs::remove_dir_all(published.project.path(".claude/skills/sums")).unwrap();
    std::fs::remove_dir_all(published.project.path("home/.cache/skillgate")).unwrap();
    published.gate("sync", 0);
    assert!(
        published
            .project
            .read(".claude/skills/sums/.mcp.json")
            .contains("${CLAUDE_PLUGIN_ROOT}/dist/a.js")
    );
    assert!(published.gate("outdated", 0).stdout.contains("--to 1.1.0"));
    published.gate("update sums --to 1.1.0 --static", 0);
    assert_eq!(source()["ref"], "1.1.0");
}

#[test]
fn a_source_that_names_no_package_is_refused() {
    for source in [
        "npm:",
        "npm:@scope",
        "npm:--help",
        "npm:a@../b",
        "npm:a@b.tgz",
        "pypi:@s/a",
        "pypi:a@file:b",
    ] {
        let said = Project::new().gate(&format!("assess {source}"), 1).stderr;
        assert!(
            said.contains("is no package's name") || said.contains("is no version"),
            "{said}"
        );
    }
}
