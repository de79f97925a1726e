-- +goose Up
-- A gate is entered here before it does anything else, and taken out when its verdict is stored.
CREATE TABLE unfinished_gates (
    run      TEXT PRIMARY KEY, -- it may have ended before its run was stored
    campaign TEXT NOT NULL,
    started  BIGINT NOT NULL,
    reason   TEXT NOT NULL
);
