//! Runs the steps of a workflow as GitHub's runner does, with a bare repository and mocks in the place of the service.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::branches::Team;
use crate::support::{BINARY, checkout, finish};

/// Stands in for the build, and counts it.
const CARGO: &str = r#"#!/bin/bash
while [[ $1 != --root ]]; do shift; done
mkdir -p "$2/bin" && ln -sf BINARY "$2/bin/skillgate" && echo built >>~/builds
"#;

/// Keeps pull requests in `~/requests.json`.
const GH: &str = r#"#!/bin/bash
set -eu
[[ -n $GH_TOKEN ]]
verb="$1 $2" && shift 2
[[ $verb != "pr edit" ]] || { number=$1 && shift; }
fields={}
while (($#)); do
  [[ $1 == --body-file ]] && key=body value=$(cat) || key=${1#--} value=$2
  fields=$(jq --arg key "$key" --arg value "$value" '.[$key] = $value' <<<"$fields") && shift 2
done
change() { jq --argjson given "$fields" "$1" ~/requests.json >~/next && mv ~/next ~/requests.json; }
case $verb in
"auth setup-git") ;;
"pr list") jq --argjson given "$fields" 'map(select(.head == $given.head))' ~/requests.json ;;
"pr edit") change ".[$number - 1] += \$given" ;;
"pr create")
  git ls-remote --exit-code origin "refs/heads/$(jq -r .head <<<"$fields")" >/dev/null
  change '. + [$given + {number: (length + 1), state: "OPEN", isCrossRepository: false}]' ;;
*) exit 1 ;;
esac
"#;

pub fn read_yaml(path: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(checkout(path)).unwrap()).unwrap()
}

/// Gives `work` the bare repository `forge.git` as its origin.
pub fn host(team: &Team) {
    team.sh(
        ".",
        "git clone -q --bare work forge.git && git -C work remote add origin ../forge.git",
    );
    team.0.write("home/requests.json", "[]");
    for (name, script) in [("bin/cargo", CARGO), ("bin/gh", GH)] {
        team.0.write(name, script.replace("BINARY", BINARY));
        fs::set_permissions(team.0.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

pub struct Job<'a> {
    team: &'a Team,
    reference: &'a str,
    /// What expressions name, such as `steps.compare.outputs.status`.
    values: BTreeMap<String, String>,
    pub log: String,
    pub has_passed: bool,
}

impl<'a> Job<'a> {
    /// Runs the one job of `workflow` on the forge's `reference`.
    pub fn run(team: &'a Team, workflow: &Value, reference: &'a str, event: &Value) -> Self {
        team.sh(
            ".",
            "rm -rf job && mkdir -p job/temp job/checkout && : >job/path",
        );
        team.0.write("job/event.json", event.to_string());
        let target = event["pull_request"]["base"]["ref"].as_str();
        let known = [
            ("github.base_ref", target.unwrap_or_default().into()),
            (
                "github.sha",
                team.sh("forge.git", &format!("git rev-parse {reference}")),
            ),
            ("github.action_path", checkout("").display().to_string()),
            ("github.token", "made-up".into()),
            ("runner.temp", team.0.path("job/temp").display().to_string()),
        ];
        let mut job = Job {
            team,
            reference,
            values: known.map(|(key, value)| (key.into(), value)).into(),
            log: String::new(),
            has_passed: false,
        };
        let jobs = workflow["jobs"].as_object().unwrap();
        job.has_passed = job.steps(&jobs.values().next().unwrap()["steps"]);
        job
    }

    fn steps(&mut self, steps: &Value) -> bool {
        steps.as_array().unwrap().iter().all(|step| {
            let is_skipped = step["if"].as_str().is_some_and(|it| !self.holds(it));
            is_skipped || self.step(step) || step["continue-on-error"] == true
        })
    }

    pub fn value(&self, name: &str) -> String {
        self.values.get(name.trim()).cloned().unwrap_or_default()
    }

    fn holds(&self, condition: &str) -> bool {
        condition.split(" && ").all(|test| {
            let [name, operator, text] = Vec::from_iter(test.split(' '))[..] else {
                panic!("{test}")
            };
            (self.value(name) == text.trim_matches('\'')) == (operator == "==")
        })
    }

    fn expand(&self, value: &Value) -> String {
        let text = value.as_str().map_or(value.to_string(), Into::into);
        let expression = regex::Regex::new(r"\$\{\{(.*?)\}\}").unwrap();
        let first_set = |found: &regex::Captures| {
            let mut values = found[1].split("||").map(|name| self.value(name));
            values.find(|it| !it.is_empty()).unwrap_or_default()
        };
        expression.replace_all(&text, first_set).into()
    }

    fn step(&mut self, step: &Value) -> bool {
        let with = |key: &str| self.expand(&step["with"][key]);
        let script = match step["uses"].as_str().and_then(|it| it.split('@').next()) {
            None => step["run"].as_str().unwrap().into(),
            Some(name) if name.ends_with("/skillgate") => {
                return self.action(&step["with"]);
            }
            Some("actions/checkout") => {
                let (depth, branches) = match step["with"]["fetch-depth"].as_u64().unwrap_or(1) {
                    0 => (String::new(), "'refs/heads/*:refs/remotes/origin/*'"),
                    depth => (format!("--depth={depth}"), ""),
                };
                format!(
                    "git init -q && git remote add origin file://{} && git fetch -q {depth} origin {} {branches} && git checkout -q FETCH_HEAD",
                    self.team.0.path("forge.git").display(),
                    self.reference
                )
            }
            Some("actions/cache/restore") => format!(
                "if cp -a ~/{} {}; then echo cache-hit=true >$GITHUB_OUTPUT; fi",
                with("key"),
                with("path")
            ),
            Some("actions/cache/save") => format!("cp -a {} ~/{}", with("path"), with("key")),
            Some("actions/upload-artifact") => {
                format!("mkdir ../{0} && cp {1} ../{0}", with("name"), with("path"))
            }
            // As in a private repository without code scanning.
            Some("github/codeql-action/upload-sarif") => {
                format!("cp {} ../refused.sarif; false", with("sarif_file"))
            }
            Some(other) => panic!("{other}"),
        };
        self.script(step, &script)
    }

    fn action(&mut self, given: &Value) -> bool {
        let action = read_yaml("action.yml");
        let inputs = action["inputs"].as_object().unwrap();
        for name in given.as_object().into_iter().flat_map(|it| it.keys()) {
            assert!(inputs.contains_key(name), "{name}");
        }
        for (name, input) in inputs {
            let value = self.expand(given.get(name).unwrap_or(&input["default"]));
            self.values.insert(format!("inputs.{name}"), value);
        }
        self.steps(&action["runs"]["steps"])
    }

    fn script(&mut self, step: &Value, script: &str) -> bool {
        let project = &self.team.0;
        project.write("job/output", "");
        let mut shell = self.team.shell("job/checkout", script);
        if let Some(folder) = step.get("working-directory") {
            shell.current_dir(self.expand(folder));
        }
        // Only the action can put the binary within reach.
        let added = project.read("job/path").replace('\n', ":");
        let mocks = project.path("bin");
        shell.env("PATH", format!("{added}{}:/usr/bin:/bin", mocks.display()));
        for (name, file) in [
            ("GITHUB_OUTPUT", "output"),
            ("GITHUB_PATH", "path"),
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_STEP_SUMMARY", "summary"),
            ("RUNNER_TEMP", "temp"),
        ] {
            shell.env(name, project.path("job").join(file));
        }
        shell.env("GITHUB_ACTION_PATH", checkout(""));
        shell.env("GITHUB_REF_NAME", self.reference);
        shell.env("GITHUB_REF", self.reference);
        shell.env("GITHUB_SHA", self.value("github.sha"));
        shell.env("GITHUB_BASE_REF", self.value("github.base_ref"));
        for (name, value) in step.get("env").unwrap_or(&json!({})).as_object().unwrap() {
            shell.env(name, self.expand(value));
        }
        let done = finish(&mut shell);
        self.log += &format!("== {}\n{}{}", step["name"], done.stdout, done.stderr);
        let (id, outputs) = (
            step["id"].as_str().unwrap_or_default(),
            project.read("job/output"),
        );
        for (name, value) in outputs.lines().filter_map(|it| it.split_once('=')) {
            self.values
                .insert(format!("steps.{id}.outputs.{name}"), value.into());
        }
        done.code == 0
    }
}
