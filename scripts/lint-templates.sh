#!/usr/bin/env bash
# Lints the GitHub templates, the action as they use it, and ci-gate.sh. It needs actionlint and shellcheck.
set -euo pipefail
cd "$(dirname "$0")/.."
shellcheck scripts/ci-gate.sh

# actionlint checks an action and its inputs only where a workflow names it by a path.
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
mkdir -p "$project"/{.git,.github/workflows}
cp action.yml "$project"
for template in examples/ci/skillgate*.yml; do
  sed 's|OWNER/skillgate@COMMIT|./|' "$template" >"$project/.github/workflows/${template##*/}"
done
cd "$project"
actionlint
