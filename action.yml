name: skillgate
description: Compares a pull request's agent skills with its base branch, and fails if they do something new.
inputs:
  path:
    description: The skill, or the folder of skills, to compare.
    default: .
  base:
    description: The revision to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  static:
    description: Only read the skills, and run nothing.
    default: "false"
  fail-on-inconclusive:
    description: Also fail when there is too little evidence.
    default: "true"
  upload-sarif:
    description: "Upload findings to code scanning. The job needs `security-events: write`."
    default: "true"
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
    - name: Build skillgate
      shell: bash
      # Cargo reads its configuration from the working folder, which must not be the pull request's.
      working-directory: ${{ github.action_path }}
      run: cargo install --quiet --locked --path . --root "$RUNNER_TEMP/skillgate"
    - name: Allow it user namespaces
      if: inputs.static != 'true'
      shell: bash
      run: |
        skillgate="$RUNNER_TEMP/skillgate/bin/skillgate"
        if [[ $(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null) == 1 ]]; then
          "$skillgate" doctor --apparmor-profile | sudo apparmor_parser --replace
        fi
        "$skillgate" doctor
    - name: Compare
      id: compare
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        FOLDER: ${{ inputs.path }}
        STATIC: ${{ inputs.static }}
      run: |
        export SKILLGATE="$RUNNER_TEMP/skillgate/bin/skillgate"
        report=$(mktemp -d "$RUNNER_TEMP/skillgate-report.XXXXXX")
        flags=()
        [[ $STATIC != true ]] || flags+=(--static)
        # The report quotes the skills, and the runner takes some lines of output as commands.
        pause=$(cat /proc/sys/kernel/random/uuid)
        echo "::stop-commands::$pause"
        code=0
        "$GITHUB_ACTION_PATH/scripts/ci-gate.sh" "$BASE" "$FOLDER" "$report" "${flags[@]}" || code=$?
        echo "::$pause::"
        statuses=([0]=PASS [2]=HOLD [3]=INCONCLUSIVE)
        printf 'status=%s\nreport=%s\n' "${statuses[code]:-ERROR}" "$report" >>"$GITHUB_OUTPUT"
    - name: Upload SARIF
      if: inputs.upload-sarif == 'true' && steps.compare.outputs.status != 'ERROR'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.compare.outputs.report }}/report.sarif
        category: skillgate
    - name: Verdict
      shell: bash
      env:
        STATUS: ${{ steps.compare.outputs.status }}
        STRICT: ${{ inputs.fail-on-inconclusive }}
      run: |
        echo "skillgate: $STATUS"
        [[ $STATUS == PASS || ($STATUS == INCONCLUSIVE && $STRICT != true) ]]
