-- What the service keeps. River's own tables are added by `serve` and `worker`.

-- +goose Up
ALTER TABLE runs ADD COLUMN pruned BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE findings ADD COLUMN request TEXT NOT NULL DEFAULT ''; -- the start of its slow request
-- This spares lists the rows of runs, which are large.
CREATE INDEX runs_by_campaign ON runs (campaign, started, status, id);

CREATE TABLE campaigns (
    name    TEXT PRIMARY KEY,
    target  TEXT NOT NULL,
    updated BIGINT NOT NULL,
    source  TEXT NOT NULL -- YAML, as it was typed
);

CREATE TABLE jobs (
    id         TEXT PRIMARY KEY, -- also that of its run or comparison
    campaign   TEXT NOT NULL,
    origin     TEXT NOT NULL,    -- what it loads
    status     TEXT NOT NULL,
    schedule   TEXT NOT NULL,
    created    BIGINT NOT NULL,
    launch     TEXT NOT NULL,    -- JSON
    ticket     BIGINT NOT NULL DEFAULT 0, -- the entry in River's queue that may start it
    lease      BIGINT NOT NULL DEFAULT 0, -- when it is queued anew, unless a worker says otherwise
    attempts   BIGINT NOT NULL DEFAULT 0, -- only the latest may write
    cancelling BOOLEAN NOT NULL DEFAULT FALSE,
    worker     TEXT NOT NULL DEFAULT '',
    run        TEXT NOT NULL DEFAULT '', -- the one that it stored last
    started    BIGINT NOT NULL DEFAULT 0,
    finished   BIGINT NOT NULL DEFAULT 0,
    reason     TEXT NOT NULL DEFAULT '',
    progress   TEXT NOT NULL DEFAULT 'null', -- JSON
    source     TEXT NOT NULL     -- the campaign when it was launched; empty for a file of the operator's
);
CREATE INDEX jobs_by_creation ON jobs (created);
CREATE INDEX jobs_by_status ON jobs (status);
CREATE UNIQUE INDEX one_job_loads_an_origin ON jobs (origin) WHERE status = 'running';

CREATE TABLE schedules (
    id        TEXT PRIMARY KEY,
    campaign  TEXT NOT NULL,
    due       BIGINT NOT NULL,
    timetable TEXT NOT NULL -- JSON
);

CREATE TABLE replays (
    finding  TEXT PRIMARY KEY, -- only its latest is kept
    verdict  TEXT NOT NULL,
    replayed BIGINT NOT NULL
);

CREATE TABLE announcements (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE -- a gate that has been considered for the webhook
);

-- The views are for other programs too. docs/deploy.md describes their columns.
CREATE VIEW gaprof_runs AS
SELECT id AS run, runs.campaign, strategy, status, runs.started, sent, useful,
    (SELECT count(*) FROM findings WHERE findings.run = runs.id) AS findings, gates.verdict
FROM runs LEFT JOIN gates ON gates.run = runs.id;

CREATE VIEW gaprof_sightings AS
SELECT findings.id AS finding, run, campaign, started, kind, endpoint, method, slow_ms, fast_ms
FROM findings JOIN runs ON runs.id = run;

CREATE VIEW gaprof_cases AS
SELECT finding, verdicts.run, campaign, verdicts.started, kind, endpoint, verdicts.verdict, state, before_ms, after_ms
FROM verdicts JOIN gates ON gates.run = verdicts.run;

CREATE VIEW gaprof_findings AS
SELECT finding, campaign, kind, endpoint, method, request, slow_ms, fast_ms, runs, first_seen, last_seen, last_run, why,
    CASE
        WHEN fixed >= last_seen THEN 'fixed'
        WHEN accepted >= coalesce(judged, 0) AND (fixed IS NULL OR accepted >= last_seen) THEN 'accepted'
        WHEN judgement = 'worse' OR fixed IS NOT NULL THEN 'worse'
        WHEN judgement = 'accepted' OR accepted IS NOT NULL THEN 'accepted'
        WHEN judgement = 'new' THEN 'new'
        WHEN judgement IS NOT NULL THEN 'known'
        WHEN EXISTS (SELECT 1 FROM runs later WHERE later.campaign = evidence.campaign AND started > first_seen AND status = 'done') THEN 'known'
        ELSE 'new'
    END AS state
FROM (
    SELECT seen.*, f.kind, f.endpoint, f.method, f.request, f.slow_ms, f.fast_ms, f.run AS last_run,
        coalesce(a.why, '') AS why, a.accepted, v.state AS judgement, v.started AS judged,
        -- When it was shown to be fixed, if that is the latest word on it.
        CASE
            WHEN r.replayed >= coalesce(v.started, 0) THEN CASE WHEN r.verdict = 'fixed' THEN r.replayed END
            WHEN v.state = 'fixed' THEN v.started
        END AS fixed
    FROM (
        -- CROSS JOIN has SQLite start from runs, and so read nothing but indexes.
        SELECT findings.id AS finding, campaign, count(*) AS runs, min(started) AS first_seen, max(started) AS last_seen
        FROM runs CROSS JOIN findings WHERE run = runs.id GROUP BY campaign, findings.id
    ) seen
    JOIN findings f ON f.id = seen.finding AND f.run = (
        SELECT max(id) FROM runs WHERE campaign = seen.campaign AND started = seen.last_seen
            AND EXISTS (SELECT 1 FROM findings WHERE run = runs.id AND id = seen.finding)
    )
    LEFT JOIN verdicts v ON v.finding = seen.finding AND v.run = (
        SELECT run FROM verdicts WHERE finding = seen.finding AND verdict <> 'inconclusive' ORDER BY started DESC LIMIT 1
    )
    LEFT JOIN replays r ON r.finding = seen.finding
    LEFT JOIN acceptances a ON a.finding = seen.finding
) evidence;
