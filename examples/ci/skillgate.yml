# Copy this to .github/workflows, and replace OWNER and COMMIT with where you keep skillgate and a revision of it.
name: Skills
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  skillgate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/skillgate@COMMIT
        with:
          path: .claude/skills
