# A nightly verdict with no server. Copy this to .github/workflows/gaprof.yml in the repository that has
# campaign.yaml and baseline.json (from `gaprof gate campaign.yaml --pin --baseline baseline.json`).
# Set the variable GAPROF_REPOSITORY to your copy of gaprof, and the secrets that the campaign reads.
# If that copy is private, set the secret GAPROF_REPOSITORY_TOKEN to a token that may read it.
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
    env:
      # Optional: the server's Postgres, so that the verdicts appear on its dashboard.
      GAPROF_DB: ${{ secrets.GAPROF_DB }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.GAPROF_REPOSITORY }}
          # The job's own token reads only its own repository, and public ones.
          token: ${{ secrets.GAPROF_REPOSITORY_TOKEN || github.token }}
          persist-credentials: false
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
        # Exit code 1 is a regression, and 3 a build that could not be judged. Both fail the job.
        run: |
          rm -f gaprof.id gaprof.html
          gaprof gate campaign.yaml --baseline baseline.json --id-file gaprof.id
      - name: Write the reports
        if: ${{ !cancelled() }}
        # They name this gate's run, since the database's latest may be an earlier one, or another campaign's.
        run: |
          if [ -s gaprof.id ]; then
            gaprof report "$(cat gaprof.id)" --format markdown >> "$GITHUB_STEP_SUMMARY"
            gaprof report "$(cat gaprof.id)" --format html -o gaprof.html
          else
            echo "The gate did not start, so there is no verdict. See the job's log." >> "$GITHUB_STEP_SUMMARY"
          fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gaprof
          # When a finding is fixed, the gate records that in the baseline, and asks you to commit it.
          path: |
            gaprof.html
            baseline.json
          if-no-files-found: ignore
