# Copy this job into .gitlab-ci.yml, and set the first two variables to where you keep skillgate and a commit of it.
skillgate:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    SKILLGATE_REPOSITORY: https://gitlab.example.com/OWNER/skillgate.git
    SKILLGATE_COMMIT: COMMIT
    # Docker's default container cannot start the sandbox. Empty this on a runner where `skillgate doctor` passes.
    SKILLGATE_FLAGS: --static
  cache:
    key: skillgate-$SKILLGATE_COMMIT
    paths: [.skillgate-build]
    when: always
  script:
    - |
      build=$PWD/.skillgate-build
      if [ -n "$(git ls-files .skillgate-build skillgate-report)" ]; then
        echo "A change must not bring its own .skillgate-build or skillgate-report." && exit 1
      fi
      # Cargo reads its configuration from the working folder, which must not be the merge request's.
      [ -x "$build/bin/skillgate" ] ||
        (cd / && cargo install --quiet --locked --git "$SKILLGATE_REPOSITORY" --rev "$SKILLGATE_COMMIT" --root "$build" skillgate)
    - |
      report=$(mktemp -d) code=0
      "$build/bin/skillgate" ci --out "$report" $SKILLGATE_FLAGS || code=$?
      cp -r "$report" skillgate-report
      exit $code
  artifacts:
    when: always
    expose_as: skillgate report
    paths: [skillgate-report/]
