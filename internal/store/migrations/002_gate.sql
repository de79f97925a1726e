-- What the nightly verdict keeps.

-- +goose Up
CREATE TABLE acceptances (
    finding  TEXT PRIMARY KEY,
    campaign TEXT NOT NULL,
    why      TEXT NOT NULL,
    accepted BIGINT NOT NULL
);
