//! Third-party packages, from imports and from install and run commands.

use std::collections::BTreeMap;

use super::collector::{Collector, Voice};
use super::holes::{self, has_hole};
use super::shell::{self, Line};
use crate::model::names::is_url;
use crate::model::{
    Basis, Ecosystem, Effect, Kind, Opacity, Package, Target, extension, listed, names,
};
use crate::skill::language::vendored_package;

/// They only drive a skill's own tests.
const TEST_FRAMEWORKS: &str = "pytest vitest jest @jest/globals";
const SYSTEM_INSTALLERS: &str = "brew apt apt-get dnf yum apk choco winget snap scoop";
const PYTHON_OPTIONS: &str = "-r -c -i -f -t -e -p -n --requirement --constraint --index-url --extra-index-url --index \
    --default-index --find-links --target --editable --python --from --with --spec --group --extra --prefix --name \
    --channel --only-binary --no-binary --platform --trusted-host --script --optional --upgrade-strategy";
const NODE_OPTIONS: &str = "-p --package --registry --prefix --filter -w --workspace --cwd";
const CARGO_OPTIONS: &str = "-F -j -p --git --branch --tag --rev --path --root --profile --features --version --bin \
    --example --target --target-dir --index --registry --jobs --package --rename";
const OTHER_OPTIONS: &str =
    "-o --version --source --channel --install-dir --bindir --repository --scope -tags -ldflags";
/// What documentation writes where any package could stand.
const PLACEHOLDERS: &str = "package package-name package_name";
const INDEX_OPTIONS: &str =
    "-i -f --index-url --extra-index-url --index --default-index --find-links --registry --git";

const PYTHON_INDEX_SETTINGS: &str = "pip_index_url pip_extra_index_url pip_find_links uv_index uv_index_url \
    uv_extra_index_url uv_default_index uv_find_links";
const NODE_INDEX_SETTINGS: &str =
    "npm_config_registry yarn_registry yarn_npm_registry_server bun_config_registry";

pub fn imported(out: &mut Collector, ecosystem: Ecosystem, name: &str) {
    let effect = Effect::with(
        Kind::PkgUse,
        Target::Package(Package::new(ecosystem, name, None)),
    );
    if listed(TEST_FRAMEWORKS, name) {
        out.mention(effect)
    } else {
        out.emit(effect)
    }
}

/// A package that comes from somewhere other than its ecosystem's index. `*` is every package.
pub fn from_source(out: &mut Collector, ecosystem: Ecosystem, name: &str, source: &str) {
    let source = holes::starred(&out.with_placeholders_as_holes(source.trim()));
    // A revision is a version, and versions are not reach.
    let source = source.split('#').next().unwrap_or_default();
    let source = source
        .rsplit_once('@')
        .filter(|(place, revision)| place.matches('/').count() > 2 && !revision.contains(':'))
        .map_or(source, |(place, _)| place);
    if !is_default_index(source) {
        let package = Package::new(
            ecosystem,
            name,
            Some(source.trim_end_matches('/').trim_end_matches(".git")),
        );
        out.emit(Effect::with(Kind::PkgUse, Target::Package(package)));
    }
}

pub fn is_default_index(url: &str) -> bool {
    let host = url
        .split_once("://")
        .map_or("", |(_, rest)| rest.split('/').next().unwrap_or_default());
    let labels: Vec<_> = host.rsplit('.').take(2).collect();
    matches!(
        labels[..],
        ["org", "pypi" | "pythonhosted" | "npmjs"] | ["com", "yarnpkg"]
    )
}

/// A requirement as it is written in a manifest or on a command line.
pub fn required(out: &mut Collector, ecosystem: Ecosystem, requirement: &str) {
    let requirement = out.with_placeholders_as_holes(requirement.trim());
    if is_url(&requirement) || requirement.starts_with("github:") || requirement.starts_with("git@")
    {
        let name = requirement
            .split_once("#egg=")
            .map_or("*", |(_, name)| name);
        return from_source(out, ecosystem, name, &requirement);
    }
    if requirement.starts_with(holes::is_hole) {
        return out.emit(Effect::open(Kind::PkgUse, holes::identity(&requirement)));
    }
    let scope = usize::from(requirement.starts_with('@'));
    let is_part = |letter: char| {
        letter.is_ascii_alphanumeric()
            || "-_.".contains(letter)
            || letter == '/' && ecosystem != Ecosystem::PYTHON
    };
    let (name, rest) = requirement.split_at(
        requirement[scope..]
            .find(|letter| !is_part(letter))
            .map_or(requirement.len(), |end| end + scope),
    );
    let is_local =
        rest.starts_with('/') || listed("txt whl gz tgz toml yml yaml json deb", &extension(name));
    if !name[scope..].starts_with(|first: char| first.is_ascii_alphanumeric())
        || is_local
        || has_hole(rest) && !rest.starts_with(['=', '@', '>'])
    {
        return;
    }
    match rest
        .split_once('@')
        .map(|(_, source)| source.split(';').next().unwrap_or_default().trim())
    {
        // The skill's own folders are read like the rest of it.
        Some(source)
            if ["workspace:", "file:./", "./"]
                .iter()
                .any(|start| source.starts_with(start))
                && !source.contains("..") => {}
        Some(source)
            if source.contains([':', '/'])
                && !source.starts_with("file:")
                && !source.starts_with('.') =>
        {
            from_source(out, ecosystem, name, source)
        }
        _ if out.in_documentation() && listed(PLACEHOLDERS, name) => out.mention(Effect::with(
            Kind::PkgUse,
            Target::Package(Package::new(ecosystem, name, None)),
        )),
        _ => imported(out, ecosystem, name),
    }
}

/// A variable that is set for the programs that follow, and may send them to another index or through a proxy.
pub fn environment_setting(out: &mut Collector, name: &str, value: &str) {
    let name = name.to_lowercase();
    for url in value.split_whitespace().filter(|word| word.contains("://")) {
        match name.as_str() {
            "http_proxy" | "https_proxy" | "all_proxy" => out.url(url),
            name if listed(PYTHON_INDEX_SETTINGS, name) => {
                from_source(out, Ecosystem::PYTHON, "*", url)
            }
            name if listed(NODE_INDEX_SETTINGS, name) => {
                from_source(out, Ecosystem::NODE, "*", url)
            }
            _ => {}
        }
    }
}

/// The options of `uv run`.
pub fn runner_options(out: &mut Collector, line: &Line) {
    line.values("--with")
        .flat_map(|list| list.split(','))
        .for_each(|requirement| required(out, Ecosystem::PYTHON, requirement));
    line.values(INDEX_OPTIONS)
        .filter(|index| is_url(index))
        .for_each(|index| from_source(out, Ecosystem::PYTHON, "*", index));
}

/// Returns whether the command installs or runs packages.
pub fn command(out: &mut Collector, program: &str, words: &[String]) -> bool {
    let program = names::program_family(program);
    let is_node = listed("npm npx pnpm pnpx yarn bun bunx deno", program);
    let with_value = match program {
        _ if is_node => NODE_OPTIONS,
        "cargo" => CARGO_OPTIONS,
        _ if listed("go gem", program) || listed(SYSTEM_INSTALLERS, program) => OTHER_OPTIONS,
        _ => PYTHON_OPTIONS,
    };
    let line = Line::parse(words, with_value);
    let (ecosystem, named, runs) = match (program, &line.operands[..]) {
        (_, ["config", "set", setting @ ..] | ["set", setting @ ..])
            if is_node || program == "pip" =>
        {
            let (key, ecosystem) = (
                setting.concat().to_lowercase(),
                if is_node {
                    Ecosystem::NODE
                } else {
                    Ecosystem::PYTHON
                },
            );
            let index = setting
                .last()
                .and_then(|value| value.rsplit('=').next())
                .filter(|value| is_url(value));
            let is_index = ["registry", "index-url", "find-links"]
                .iter()
                .any(|name| key.contains(name));
            return index
                .filter(|_| is_index)
                .map(|index| from_source(out, ecosystem, "*", index))
                .is_some();
        }
        ("pip", ["install" | "download", named @ ..])
        | ("uv", ["pip" | "tool", "install", named @ ..] | ["add", named @ ..]) => {
            (Ecosystem::PYTHON, named, false)
        }
        (
            "pipx" | "poetry" | "pipenv" | "pdm" | "conda" | "mamba" | "micromamba",
            ["install" | "add", named @ ..],
        ) => (Ecosystem::PYTHON, named, false),
        ("uvx", named) | ("pipx", ["run", named @ ..]) | ("uv", ["tool", "run", named @ ..]) => {
            (Ecosystem::PYTHON, named, true)
        }
        ("npx" | "bunx" | "pnpx", named)
        | ("npm" | "pnpm" | "yarn" | "bun", ["dlx" | "exec" | "x", named @ ..]) => {
            (Ecosystem::NODE, named, true)
        }
        (_, ["install" | "i" | "add", named @ ..] | ["global", "add", named @ ..]) if is_node => {
            (Ecosystem::NODE, named, false)
        }
        ("cargo", ["install" | "add", named @ ..]) => (Ecosystem("rust"), named, false),
        ("go", ["install" | "get", named @ ..]) => (Ecosystem("go"), named, false),
        ("gem", ["install", named @ ..]) => (Ecosystem("ruby"), named, false),
        (_, ["install" | "add", named @ ..]) if listed(SYSTEM_INSTALLERS, program) => {
            (Ecosystem("system"), named, false)
        }
        _ => return false,
    };
    let explicit: Vec<_> = line
        .values(if is_node {
            "-p --package"
        } else {
            "--from --spec"
        })
        .collect();
    // Whatever follows the package that is run are its own arguments.
    let count = if runs {
        usize::from(explicit.is_empty())
    } else {
        named.len()
    };
    let requirements = named.iter().take(count).copied().chain(explicit).chain(
        line.values("-e --editable --with")
            .filter(|_| !runs || !is_node),
    );
    requirements.for_each(|requirement| required(out, ecosystem, requirement));
    line.values(INDEX_OPTIONS)
        .filter(|index| is_url(index) && !runs)
        .for_each(|index| from_source(out, ecosystem, "*", index));
    let own_options = words
        .iter()
        .take_while(|word| runs && Some(&word.as_str()) != named.first());
    own_options
        .filter_map(|word| word.rsplit('=').next())
        .filter(|word| is_url(word))
        .for_each(|index| from_source(out, ecosystem, "*", index));
    if runs {
        match named
            .first()
            .filter(|tool| listed("tsx ts-node", tool))
            .and_then(|tool| words.iter().position(|word| word == tool))
        {
            Some(start) => drop(shell::run_program(out, &words[start..], None)),
            None => named.iter().for_each(|word| out.possible_path(word)),
        }
    }
    true
}

/// Packages that are shipped in `node_modules`. Each counts as one piece of code that nobody reviews.
pub fn vendored(out: &mut Collector) {
    let mut packages: BTreeMap<&str, (&str, String)> = BTreeMap::new();
    for (path, hash) in &out.skill.hashes {
        if let Some(package) = vendored_package(path) {
            packages
                .entry(package)
                .or_insert((path, String::new()))
                .1
                .extend([path.as_str(), hash]);
        }
    }
    for (package, (first_file, content)) in packages {
        out.enter_file(first_file, Voice::Script);
        let detail = "its files are shipped with the skill, and were not read";
        out.opaque_file(
            Opacity::Vendored,
            package,
            content.as_bytes(),
            Basis::Source,
            detail,
        );
    }
}
