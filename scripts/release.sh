#!/usr/bin/env bash
# Builds the release archive for this machine's architecture, in the given folder or else in target/dist.
set -euo pipefail
out=$(realpath -m "${1:-$(dirname "$0")/../target/dist}")
cd "$(dirname "$0")/.."
cargo build --release --locked
binary=${CARGO_TARGET_DIR:-target}/release/skillgate
name=skillgate-$("$binary" --version | cut -d' ' -f2)-$(uname -m)-linux

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
top=$work/$name
mkdir -p "$out" "$top"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,skillgate,doc/skillgate}}
strip -o "$top/bin/skillgate" "$binary"
"$binary" completions bash >"$top/share/bash-completion/completions/skillgate"
"$binary" completions zsh >"$top/share/zsh/site-functions/_skillgate"
"$binary" completions fish >"$top/share/fish/vendor_completions.d/skillgate.fish"
"$binary" man --out "$top/share/man/man1"
"$binary" doctor --apparmor-profile /usr/local/bin/skillgate >"$top/share/skillgate/apparmor-profile"
cp -r README.md SECURITY.md LICENSE-* docs "$top/share/doc/skillgate"
# The catalogue is built into the binary. The manual links to its files.
find catalogue -name '*.toml' ! -name Cargo.toml -exec cp --parents --target-directory "$top/share/doc/skillgate" {} +

tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --file "$out/$name.tar.gz" -C "$work" "$name"
(cd "$out" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$out/$name.tar.gz"
