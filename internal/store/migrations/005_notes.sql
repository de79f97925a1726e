-- +goose Up
CREATE TABLE notes (
    run    TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id     TEXT NOT NULL, -- of a note, or of one of the run's slowest requests
    recipe TEXT NOT NULL, -- JSON: the sequence, to measure it again
    PRIMARY KEY (run, id)
);
CREATE INDEX notes_by_id ON notes (id);
