# A nightly verdict with no server. Include this in the .gitlab-ci.yml of the project that has campaign.yaml and
# baseline.json (from `gaprof gate campaign.yaml --pin --baseline baseline.json`), and add a pipeline schedule.
# Set the variable GAPROF_REPOSITORY to the URL of your copy of gaprof, and the secrets that the campaign reads.
gaprof:
  image: golang:1.26
  timeout: 1h
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  # Two runs must not load staging at once.
  resource_group: gaprof-staging
  script:
    - git clone --depth 1 "$GAPROF_REPOSITORY" /tmp/gaprof
    - go install -C /tmp/gaprof ./cmd/gaprof
    - gaprof gate campaign.yaml --baseline baseline.json || status=$?
    - gaprof report --format junit -o gaprof.xml || true
    - gaprof report --format html -o gaprof.html || true
    - exit "${status:-0}"
  # A regression fails the pipeline. A night that could not be judged shows as a warning.
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    paths: [gaprof.html]
    reports:
      junit: gaprof.xml
