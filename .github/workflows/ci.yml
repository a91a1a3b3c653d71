# The part of .ci/run that a hosted runner can do. The rest needs Debian 12 and a cgroup of its own.
name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare
      - run: cargo fmt --check
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      # Without CI set, a test that lacks a tool is skipped. `doctor` fails if that would be every sandbox test.
      - run: env -u CI cargo test --locked --workspace
      - run: target/debug/skillgate doctor
      - run: packaging/build.py --binary target/debug/skillgate --quick
      - run: packaging/test_packages.py target/packages
