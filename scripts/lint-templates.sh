#!/usr/bin/env bash
# Lints our workflows, the GitHub templates, the action as they use it, and the shell scripts that users run.
# It needs actionlint and shellcheck.
set -euo pipefail
cd "$(dirname "$0")/.."
shellcheck scripts/ci-gate.sh packaging/deb/{postinst,prerm}

# actionlint checks an action and its inputs only where a workflow names it by a path.
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
mkdir "$project/.git"
cp -r .github action.yml "$project"
for template in examples/ci/skillgate*.yml; do
  sed 's|OWNER/skillgate@COMMIT|./|' "$template" >"$project/.github/workflows/${template##*/}"
done
cd "$project"
actionlint
