#!/usr/bin/env bash
# Usage: scripts/fuzz.sh SECONDS [TARGET]...   Needs cargo-fuzz. With no target, it runs each in turn.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:?give the seconds for each target}
shift
options=(--fuzz-dir fuzz/.package)
# shellcheck disable=SC2046 # The names hold no blank.
(($#)) || set -- $(cargo fuzz list "${options[@]}")
for target; do
  corpus=target/fuzz/corpus/$target
  mkdir -p "$corpus"
  # All our parsers are safe Rust, and a sanitizer would need a nightly toolchain.
  cargo fuzz run "${options[@]}" --sanitizer none --target-dir target/fuzz "$target" "$corpus" "fuzz/seeds/$target" -- \
    -max_total_time="$seconds" -max_len=8192 -timeout=30 -artifact_prefix="target/fuzz/$target-" -print_final_stats=1
done
