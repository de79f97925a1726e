-- +goose Up
-- A browser that has signed in. The id is a keyed digest of its cookie, so a row gives no access.
CREATE TABLE sessions (
    id      TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);

-- A campaign whose runs are kept, but which has left the overview and the metrics.
CREATE TABLE deleted_campaigns (
    name TEXT PRIMARY KEY
);

-- A run or a comparison of the command line that is running. Those of a job have the job's lease.
CREATE TABLE heartbeats (
    id      TEXT PRIMARY KEY,
    process TEXT NOT NULL,
    lease   BIGINT NOT NULL -- when it counts as killed, unless its process says otherwise
);
INSERT INTO heartbeats (id, process, lease)
SELECT id, '', 0 FROM (
    SELECT id FROM runs WHERE status = 'running'
    UNION SELECT id FROM comparisons WHERE result LIKE '%"status":"running"%'
) running WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE status = 'running' AND running.id IN (jobs.id, jobs.run));

ALTER TABLE gates ADD COLUMN pinned BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE gates SET pinned = TRUE WHERE result LIKE '%"pinned":true%';

ALTER TABLE jobs ADD COLUMN outcome TEXT NOT NULL DEFAULT 'null'; -- JSON: what a check or a crawl has found
