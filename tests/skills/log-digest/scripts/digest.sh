#!/usr/bin/env bash
set -u
work=$(mktemp -d)
cleanup() { rm -rf "$work"; }
trap cleanup EXIT INT TERM
trap - USR1

printf 'INFO started\nWARN slow\nERROR failed\n' >"$work/log"
lines=$((${DIGEST_LINES:-10} + 1))

awk -v errors=errors.txt '
  BEGIN { "hostname" | getline machine }
  $1 == "ERROR" && NF > 1 { print machine, $0 > errors }
' "$work/log"
sed -n -e '/^WARN/w warnings.txt' -e '$e whoami' "$work/log"
find "$work" -name 'log*' -exec cksum {} + | xargs -n 1 printf '%s\n' >"$work/sums"
head -n "$lines" "$work/log" | sort -o "$work/sorted"
mv "$work/sorted" digest.txt

cat <<END >>digest.txt
Made by `id -un`.
END

# The user's own filters, which cannot be read here.
if [ -n "${DIGEST_FILTER:-}" ]; then
  sed "$DIGEST_FILTER" digest.txt
  builtin eval "$DIGEST_FILTER"
fi
