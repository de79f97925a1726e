-- +goose Up
CREATE TABLE explanations (
    finding   TEXT PRIMARY KEY,
    explained BIGINT NOT NULL,
    result    TEXT NOT NULL -- JSON: as `gaprof explain --json` prints it
);
