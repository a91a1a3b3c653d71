name: Prepare
description: Installs the Rust that Cargo.toml names, and what the packages are built and tested with.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        rustup default "$version"
        sudo apt-get update -qq
        sudo apt-get install -y -qq --no-install-recommends libseccomp-dev python3-pip python3-venv strace
        python3 -m pip install --quiet --user uv
        echo "$HOME/.local/bin" >>"$GITHUB_PATH"
