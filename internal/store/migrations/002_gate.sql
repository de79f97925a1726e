-- What the nightly verdict keeps.

-- +goose Up
CREATE TABLE baselines (
    campaign TEXT PRIMARY KEY,
    document TEXT NOT NULL -- JSON: as `gaprof gate --pin --baseline FILE` writes it
);

CREATE TABLE gates (
    run      TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    campaign TEXT NOT NULL,
    started  BIGINT NOT NULL,
    verdict  TEXT NOT NULL, -- pass, regression or inconclusive
    result   TEXT NOT NULL  -- JSON: as `gaprof gate --json` prints it
);
CREATE INDEX gates_by_campaign ON gates (campaign, started);

CREATE TABLE verdicts (
    run       TEXT NOT NULL REFERENCES gates (run) ON DELETE CASCADE,
    finding   TEXT NOT NULL,
    started   BIGINT NOT NULL,
    kind      TEXT NOT NULL, -- the finding's, or 'endpoint'
    endpoint  TEXT NOT NULL,
    verdict   TEXT NOT NULL,
    state     TEXT NOT NULL, -- new, known, worse, fixed or accepted
    before_ms DOUBLE PRECISION NOT NULL,
    after_ms  DOUBLE PRECISION NOT NULL,
    level     TEXT NOT NULL, -- JSON: what accepting it would pin; empty if it was not measured
    PRIMARY KEY (run, finding)
);
CREATE INDEX verdicts_by_finding ON verdicts (finding, started);

CREATE TABLE acceptances (
    finding  TEXT PRIMARY KEY,
    campaign TEXT NOT NULL,
    why      TEXT NOT NULL,
    accepted BIGINT NOT NULL,
    level    TEXT NOT NULL DEFAULT '' -- JSON: the case as it was accepted
);
