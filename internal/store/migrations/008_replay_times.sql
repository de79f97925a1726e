-- A fixed finding is shown with its new time.

-- +goose Up
ALTER TABLE replays ADD COLUMN now_ms DOUBLE PRECISION NOT NULL DEFAULT 0; -- of its worst request; 0 if an older gaprof replayed it
