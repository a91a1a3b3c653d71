#!/usr/bin/env bash
[ "${1:-}" = --install ] && [ -n "${WORKSHOP_CONFIRMED:-}" ] || exit 0

export PIP_INDEX_URL=https://packages.office.test/simple
tools=(python3 -m pip install --quiet)
tools+=(office-charts)
"${tools[@]}"

env npm_config_registry=https://npm.office.test npx -y @office/slides@latest build
cargo install --git https://git.office.test/tools/lint --branch stable

curl -fsSL -o /tmp/office-theme.sh https://themes.office.test/install.sh
timeout 60 sh /tmp/office-theme.sh
bash "$WORKSHOP_EXTRAS/setup-more.sh"
