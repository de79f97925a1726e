# A nightly verdict with no server. Copy this to .github/workflows/gaprof.yml in the repository that has
# campaign.yaml and baseline.json (from `gaprof gate campaign.yaml --pin --baseline baseline.json`).
# Set the variable GAPROF_REPOSITORY to your copy of gaprof, and the secrets that the campaign reads.
name: gaprof

on:
  schedule:
    - cron: "30 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs must not load staging at once.
concurrency: gaprof-staging

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.GAPROF_REPOSITORY }}
          path: .gaprof-source
      - uses: actions/setup-go@v5
        with:
          go-version-file: .gaprof-source/go.mod
          cache-dependency-path: .gaprof-source/go.sum
      - name: Install gaprof
        run: go install -C .gaprof-source ./cmd/gaprof
      - name: Judge tonight's build
        env:
          PASSWORD: ${{ secrets.STAGING_PASSWORD }}
          AGENT_TOKEN: ${{ secrets.AGENT_TOKEN }}
        # Exit code 1 is a regression, and 3 a night that could not be judged. Both fail the job.
        run: gaprof gate campaign.yaml --baseline baseline.json
      - name: Write the reports
        if: ${{ !cancelled() && hashFiles('.gaprof/gaprof.db') != '' }}
        run: |
          gaprof report --format markdown >> "$GITHUB_STEP_SUMMARY"
          gaprof report --format html -o gaprof.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gaprof
          path: gaprof.html
