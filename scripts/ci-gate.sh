#!/usr/bin/env bash
# Runs `skillgate ci` with its arguments in a row, and exits as that does. SKILLGATE names the binary.
#
#   ci-gate.sh BASE [FOLDER [OUT [FLAG]...]]
set -euo pipefail

base=${1:?usage: ci-gate.sh BASE [FOLDER [OUT [FLAG]...]]}
exec "${SKILLGATE:-skillgate}" ci --base="$base" --path="${2:-.}" --out="${3:-$(mktemp -d)}" "${@:4}"
