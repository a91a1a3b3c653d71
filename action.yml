name: skillgate
description: Gates a pull request's agent skills, and fails if they do something new that nobody has approved.
inputs:
  path:
    description: Where skills that have no pin are looked for.
    default: .
  base:
    description: The revision to compare with. By default it is worked out from the event and the checkout.
    default: ""
  static:
    description: Only read the skills, and run nothing.
    default: "false"
  fail-on-inconclusive:
    description: Also fail when there is too little evidence.
    default: "true"
  upload-sarif:
    description: "Upload findings to code scanning, with `security-events: write` and `actions: read`. A failed upload fails nothing."
    default: "true"
  artifact:
    description: The name of the artifact that holds the reports, or nothing for no artifact.
    default: skillgate-report
  install-only:
    description: Put skillgate on the PATH, and gate nothing.
    default: "false"
outputs:
  status:
    description: PASS, HOLD, INCONCLUSIVE or ERROR.
    value: ${{ steps.compare.outputs.status }}
  report:
    description: The folder that holds the reports.
    value: ${{ steps.compare.outputs.report }}
runs:
  using: composite
  steps:
    - name: Name the build
      id: build
      shell: bash
      working-directory: ${{ github.action_path }}
      # By content, since a tag or a branch can move. The binary also depends on the system's C library.
      run: |
        sources=(Cargo.toml Cargo.lock askama.toml catalogue reports runner scenarios src /etc/os-release)
        digest=$(find -H "${sources[@]}" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=skillgate-$(uname -m)-${digest%% *}" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/skillgate/bin" >>"$GITHUB_PATH"
    - name: Restore skillgate
      id: cache
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ runner.temp }}/skillgate
    - name: Build skillgate
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      # Cargo reads its configuration from the working folder, which must not be the pull request's.
      working-directory: ${{ github.action_path }}
      run: cargo install --quiet --locked --path . --root "$RUNNER_TEMP/skillgate"
    # Now, since a cache that is saved at the end of the job is lost when the gate fails.
    - name: Keep skillgate
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ runner.temp }}/skillgate
    - name: Allow it user namespaces
      if: inputs.static != 'true'
      shell: bash
      run: |
        if [[ $(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null) == 1 ]]; then
          skillgate doctor --apparmor-profile | sudo apparmor_parser --replace
        fi
        skillgate doctor
    - name: Compare
      id: compare
      if: inputs.install-only != 'true'
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        FOLDER: ${{ inputs.path }}
        STATIC: ${{ inputs.static }}
      run: |
        report=$(mktemp -d "$RUNNER_TEMP/skillgate-report.XXXXXX")
        flags=()
        # The event's own base.sha does not follow the base branch, so skillgate works the base out from the checkout.
        [[ -z $BASE ]] || flags+=(--base="$BASE")
        [[ $STATIC != true ]] || flags+=(--static)
        # The report quotes the skills, and the runner takes some lines of output as commands.
        pause=$(cat /proc/sys/kernel/random/uuid)
        echo "::stop-commands::$pause"
        code=0
        skillgate ci --path="$FOLDER" --out="$report" "${flags[@]}" 2>&1 || code=$?
        echo "::$pause::"
        statuses=([0]=PASS [2]=HOLD [3]=INCONCLUSIVE)
        printf 'status=%s\nreport=%s\n' "${statuses[code]:-ERROR}" "$report" >>"$GITHUB_OUTPUT"
    - name: Upload the reports
      if: inputs.install-only != 'true' && inputs.artifact != '' && steps.compare.outputs.status != 'ERROR'
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.compare.outputs.report }}/report.*
    # It fails in a private repository without GitHub Code Security.
    - name: Upload SARIF
      if: inputs.install-only != 'true' && inputs.upload-sarif == 'true' && steps.compare.outputs.status != 'ERROR'
      continue-on-error: true
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.compare.outputs.report }}/report.sarif
        category: skillgate
    - name: Verdict
      if: inputs.install-only != 'true'
      shell: bash
      env:
        STATUS: ${{ steps.compare.outputs.status }}
        STRICT: ${{ inputs.fail-on-inconclusive }}
      run: |
        echo "skillgate: $STATUS"
        [[ $STATUS == PASS || ($STATUS == INCONCLUSIVE && $STRICT != true) ]]
