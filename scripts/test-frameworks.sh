#!/usr/bin/env bash
# Tests and type-checks the Python adapters against the real frameworks. Needs uv, unshare and ip.
# Usage: scripts/test-frameworks.sh [BINARY [FOLDER_FOR_ENVIRONMENTS]]
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
binary=$(realpath "${1:-$root/target/debug/skillgate}")
environments=$(realpath --canonicalize-missing "${2:-$root/target/frameworks}")
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cd "$root/python"

# Each has an environment of its own, since their requirements conflict.
try() {
  local name=$1 python=$environments/$1/bin/python
  [[ -x $python ]] || uv venv --quiet "$environments/$name"
  uv pip install --quiet --python "$python" --reinstall-package skillgate "$2" "$(grep ^mypy ../.ci/requirements.txt)" .
  # Telemetry is off, and there is no network but loopback for it to use.
  (cd tests && env -i PATH="$PATH" HOME="$home" SKILLGATE_BIN="$binary" CREWAI_DISABLE_TELEMETRY=true \
    CREWAI_TRACING_ENABLED=false OTEL_SDK_DISABLED=true OPENAI_AGENTS_DISABLE_TRACING=1 LANGSMITH_TRACING=false \
    unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' - "$python" -B -m unittest --buffer "test_$name" </dev/null)
  "$python" -m mypy --strict --cache-dir "$environments/$name/mypy" "skillgate/$name.py"
}

try langchain langchain==1.7.1
try openai_agents openai-agents==0.30.0
try crewai crewai==1.15.44
