-- One schema serves Postgres and SQLite. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE runs (
    id       TEXT PRIMARY KEY,
    campaign TEXT NOT NULL,
    strategy TEXT NOT NULL,
    seed     BIGINT NOT NULL,
    status   TEXT NOT NULL,
    started  BIGINT NOT NULL,
    sent     BIGINT NOT NULL,
    useful   BIGINT NOT NULL,
    setup    TEXT NOT NULL, -- JSON: the campaign and flags
    result   TEXT NOT NULL  -- JSON: as `gaprof report --format json` prints it
);
CREATE INDEX runs_by_start ON runs (started);

CREATE TABLE generations (
    run    TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data   BYTEA NOT NULL, -- its sequences, measurements and traces
    PRIMARY KEY (run, number)
);

CREATE TABLE findings (
    run      TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id       TEXT NOT NULL,
    kind     TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    method   TEXT NOT NULL, -- empty for a black box
    slow_ms  DOUBLE PRECISION NOT NULL,
    fast_ms  DOUBLE PRECISION NOT NULL,
    recipe   TEXT NOT NULL, -- JSON: the sequences, to measure it again
    PRIMARY KEY (run, id)
);
CREATE INDEX findings_by_id ON findings (id);

CREATE TABLE comparisons (
    id       TEXT PRIMARY KEY,
    campaign TEXT NOT NULL,
    started  BIGINT NOT NULL,
    result   TEXT NOT NULL -- JSON: as `gaprof compare --json` prints it, curves included
);
