-- What the service keeps.

-- +goose Up
