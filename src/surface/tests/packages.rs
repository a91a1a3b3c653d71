//! Manifests, plugin files and package indexes.

use super::{check, reach};

#[test]
fn another_index_is_found_however_it_is_set() {
    let (python, node) = (
        "proc.exec:pip, pkg.use:* @ https://i.test",
        "proc.exec:npm, pkg.use:* @ https://i.test",
    );
    check(
        "a.sh",
        &[
            (
                "export PIP_INDEX_URL=https://i.test; pip install -r r.txt",
                python,
            ),
            ("pip config set global.index-url https://i.test", python),
            ("env npm_config_registry=https://i.test npm ci", node),
            ("npm config set @s:registry=https://i.test", node),
        ],
    );
    check(
        "a.py",
        &[(
            "import os\nos.environ['UV_INDEX_URL'] = 'https://i.test'",
            "pkg.use:* @ https://i.test",
        )],
    );
}

#[test]
fn manifests_and_plugin_files() {
    check(
        "package.json",
        &[(
            r#"{"dependencies": {"a": "^1", "b": "github:o/b#v2"}, "scripts": {"postinstall": "lsof"}}"#,
            "proc.exec:lsof, pkg.use:a, pkg.use:b @ github:o/b",
        )],
    );
    check(
        "pyproject.toml",
        &[(
            "[project]\ndependencies = ['a[x]>1']\nurls.Home = 'https://h.test'\n[[tool.uv.index]]\nurl = 'https://i.test'",
            "pkg.use:* @ https://i.test, pkg.use:a",
        )],
    );
    check(
        ".mcp.json",
        &[(
            r#"{"mcpServers": {"s": {"url": "https://m.test"}}}"#,
            "net.egress:m.test, agent.grant:MCP server s: https://m.test",
        )],
    );
    check(
        "hooks/hooks.json",
        &[(
            r#"{"hooks": {"Stop": [{"hooks": [{"command": "lsof"}]}]}}"#,
            "proc.exec:lsof, agent.grant:hook Stop: lsof",
        )],
    );
}

#[test]
fn less_usual_manifests_declare_packages_too() {
    check(
        "setup.py",
        &[(
            "from setuptools import setup\nsetup(install_requires=['a>1'])",
            "pkg.use:a, pkg.use:setuptools",
        )],
    );
    check(
        "environment.yml",
        &[(
            "dependencies:\n  - c::a\n  - pip: [b]\n",
            "pkg.use:a, pkg.use:b",
        )],
    );
    check(
        "package.json",
        &[(
            r#"{"overrides": {"a": {"b": "github:o/b"}}}"#,
            "pkg.use:b @ github:o/b",
        )],
    );
    assert_eq!(
        reach(&[("requirements.txt", "-r more.txt"), ("more.txt", "a")]),
        "pkg.use:a"
    );
}

#[test]
fn each_installer_has_its_own_options() {
    check(
        "a.sh",
        &[
            (
                "cargo install --profile release -f a",
                "proc.exec:cargo, pkg.use:a",
            ),
            (
                "cargo install --git https://g.test/o/r --branch b",
                "proc.exec:cargo, pkg.use:* @ https://g.test/o/r",
            ),
            (
                "apt-get install -f a -o X=1",
                "proc.exec:apt-get, pkg.use:a",
            ),
            ("go get -t a", "proc.exec:go, pkg.use:a"),
        ],
    );
}
