#!/usr/bin/env bash
here="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
source "$here/../config/defaults.conf"

probe() {
  curl 2>/dev/null --silent --max-time "$PATIENCE" "$1" >/dev/null || echo "down: $1"
}

probe "$DASHBOARD/health"
probe "https://$(<"$here/../config/gateway")/health"
probe "$(jq -r '.billing.url // empty' "$here/../config/services.json")"
probe "$(grep '^mirror' "$here/../config/mirrors.ini" | cut -d= -f2 | tr -d ' ')"

while IFS=, read -r name host; do
  echo "checking $name"
  probe "https://$host/"
done <"$here/../config/branches.csv"

# What awk picks is not worked out, so this host stays open.
probe "https://$(awk '$1 == "standby" { print $2 }' "$here/../config/standby.txt")/"
