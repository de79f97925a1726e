# A nightly verdict with no server. Include this in the .gitlab-ci.yml of the project that has campaign.yaml and
# baseline.json (from `gaprof gate campaign.yaml --pin --baseline baseline.json`), and add a pipeline schedule.
# Set the variable GAPROF_REPOSITORY to the URL of your copy of gaprof, and the secrets that the campaign reads.
# If that copy is private, add this project to its job token allowlist, or set GAPROF_REPOSITORY_TOKEN to a token that may read it.
gaprof:
  image: golang:1.26
  timeout: 1h
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  # Two runs must not load staging at once.
  resource_group: gaprof-staging
  script:
    # The job's token goes to this GitLab only.
    - |
      case "$GAPROF_REPOSITORY" in
        "$CI_SERVER_URL"/*) export GAPROF_REPOSITORY_TOKEN="${GAPROF_REPOSITORY_TOKEN:-$CI_JOB_TOKEN}" ;;
      esac
      helper='!f() { echo username=gitlab-ci-token; echo "password=$GAPROF_REPOSITORY_TOKEN"; }; f'
      git -c credential.helper="$helper" clone --depth 1 "$GAPROF_REPOSITORY" .gaprof-source
    - go install -C .gaprof-source ./cmd/gaprof
    - rm -f gaprof.id gaprof.xml gaprof.html
    - gaprof gate campaign.yaml --baseline baseline.json --id-file gaprof.id || status=$?
    # The reports name this gate's run, since the database's latest may be an earlier one, or another campaign's.
    - |
      if [ -s gaprof.id ]; then
        gaprof report "$(cat gaprof.id)" --format junit -o gaprof.xml || true
        gaprof report "$(cat gaprof.id)" --format html -o gaprof.html || true
      fi
    # A gate that has left no report fails the pipeline, whatever its own exit code.
    - if [ ! -s gaprof.xml ]; then status=2; fi
    - exit "${status:-0}"
  # A regression fails the pipeline. A build that could not be judged shows as a warning.
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    # When a finding is fixed, the gate records that in the baseline, and asks you to commit it.
    paths: [gaprof.html, baseline.json]
    reports:
      junit: gaprof.xml
