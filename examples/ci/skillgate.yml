# Copy this to .github/workflows, and replace OWNER and COMMIT with where you keep skillgate and a revision of it.
name: Skills
on:
  pull_request:
  merge_group:
  # Pull requests can use only the cached binary of their own runs and of this branch's.
  push:
    branches: [main]
permissions:
  contents: read
  # These two are for code scanning, and a private repository needs both.
  actions: read
  security-events: write
jobs:
  skillgate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: OWNER/skillgate@COMMIT
