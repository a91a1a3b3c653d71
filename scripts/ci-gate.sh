#!/usr/bin/env bash
# Compares a checkout's skills with a base revision, for any CI system. It exits as `skillgate compare` does.
#
#   ci-gate.sh BASE [FOLDER [OUT [FLAG]...]]
#
# SKILLGATE names the binary. The policy is the base's, so a change cannot allow itself.
set -euo pipefail

base=${1:?usage: ci-gate.sh BASE [FOLDER [OUT [FLAG]...]]}
folder=${2:-.}
out=${3:-$(mktemp -d)}
shift $(($# < 3 ? $# : 3))

if ! git rev-parse --quiet --verify --end-of-options "$base^{commit}" >/dev/null; then
  git fetch --quiet --no-tags --depth=1 -- origin "$base" || exit 1
  base=FETCH_HEAD
fi
base=$(git rev-parse --verify --end-of-options "$base^{commit}")

policy=$(mktemp)
trap 'rm -f "$policy"' EXIT
for candidate in ./skillgate.toml skillgate.toml; do
  if git cat-file -e "$base:$candidate" 2>/dev/null; then
    git cat-file blob "$base:$candidate" >"$policy"
    break
  fi
done

# The old version is the base's files and never the lockfile's, so moving a pin hides nothing.
status=0
"${SKILLGATE:-skillgate}" compare --new "$folder" --against "$base" --policy "$policy" --out "$out" "$@" || status=$?

if [[ -f $out/report.md ]]; then
  moved=$(git diff --no-ext-diff --no-textconv --unified=0 "$base" -- ':/*skills.lock.json' |
    grep -E '^[-+] {6}"(sha256|basis|reason)"|^[-+] {8}"[a-z]+\.[a-z]+:|^\+ {10}"what"' | head -n 200 || true)
  if [[ -n $moved ]]; then
    printf '\n**This change moves a pin.** What the lockfile now accepts:\n\n~~~diff\n%s\n~~~\n' "$moved" >>"$out/report.md"
  fi
  [[ -z ${GITHUB_STEP_SUMMARY:-} ]] || cat "$out/report.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
