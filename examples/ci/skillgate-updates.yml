# Opens one pull request for each skill that has an update.
# Copy this to .github/workflows, and replace OWNER and COMMIT with where you keep skillgate and a revision of it.
#
# Set the secret SKILLGATE_TOKEN to a token that may write contents and pull requests. Without it the job's own token is
# used: the repository must then let Actions create pull requests, and the gate does not start on them by itself.
name: Skill updates
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
concurrency: skillgate-updates
jobs:
  update:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          # No token is at hand while skills are fetched and run.
          persist-credentials: false
      - uses: OWNER/skillgate@COMMIT
        with:
          install-only: true
      - name: Make the branches
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git fetch --quiet . '+refs/remotes/origin/skillgate/*:refs/heads/skillgate/*'
          # A warning can quote a skill, and the runner takes some lines of output as commands.
          pause=$(cat /proc/sys/kernel/random/uuid)
          echo "::stop-commands::$pause"
          { skillgate update --branches --json >"$RUNNER_TEMP/updates.json"; } 2>&1 || true
          echo "::$pause::"
          # A held or failed update stops no other, but a run that reached no skill ends here.
          jq -en 'input | has("skills")' "$RUNNER_TEMP/updates.json" >/dev/null
      - name: Open the pull requests
        shell: bash
        env:
          GH_TOKEN: ${{ secrets.SKILLGATE_TOKEN || github.token }}
        run: |
          field() { jq -r ".$1 // empty" <<<"$branch"; }
          # The lease fails if somebody has pushed to the branch since the checkout.
          push() { git push --quiet --force-with-lease="$name:$(field previous)" origin "$(field commit):refs/heads/$name"; }
          publish() {
            name=$(field name) state=$(field state)
            echo "$state $name"
            [[ $state != KEPT ]] || return 0
            requests=$(gh pr list --head "$name" --state all --json number,state,body,isCrossRepository |
              jq 'map(select(.isCrossRepository | not))')
            open=$(jq 'first(.[] | select(.state == "OPEN").number)' <<<"$requests")
            if [[ $state == REMOVED ]]; then
              # With its description gone, it does not count as declined.
              [[ -z $open ]] || gh pr edit "$open" --body 'This update is no longer on offer.'
              push
              return
            fi
            declined=$(jq --arg id "$(field id)" 'any(.state == "CLOSED" and (.body | contains($id)))' <<<"$requests")
            [[ -n $open || $declined == false ]] || return 0
            [[ $state == UNCHANGED ]] || push
            if [[ -z $open ]]; then
              field description | gh pr create --head "$name" --base "$GITHUB_REF_NAME" --title "$(field title)" --body-file -
            elif [[ $state != UNCHANGED ]]; then
              field description | gh pr edit "$open" --title "$(field title)" --body-file -
            fi
          }
          gh auth setup-git
          mapfile -t branches < <(jq -c '.skills[].branch // empty' "$RUNNER_TEMP/updates.json")
          failed=0
          for branch in "${branches[@]}"; do
            # As a job of its own it ends at its first error, and the other branches go on.
            publish &
            wait $! || failed=1
          done
          exit $failed
      - name: Fail for what needs a person and has no pull request
        run: |
          stuck=$(jq -r '.skills[] | select(.branch.commit == null and (.status | IN("MATCH", "PAUSED", "ROLLED_BACK", "TOO_YOUNG", "GONE") | not))
            | "\(.status) \(.name | @uri)"' "$RUNNER_TEMP/updates.json")
          echo "$stuck"
          [[ -z $stuck ]]
