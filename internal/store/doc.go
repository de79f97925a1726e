// Package store keeps runs in Postgres or SQLite, behind one type and one set of queries.
// Each generation is committed whole, together with the run's state.
//
// A row of each table is:
//
//	runs              a run: its summary, its campaign without secrets, and its JSON
//	generations       a generation's sequences, measurements and traces, compressed
//	findings          a finding in one run, with the sequences that measure it again
//	notes             the same for a note, or for one of a run's slowest requests
//	replays           the latest verdict of replay on a finding
//	explanations      the latest JSON of explain for a finding
//	comparisons       the JSON of a compare, with its curves
//	baselines         what a campaign has pinned
//	gates, verdicts   the JSON of a gate, and its verdict on one case
//	unfinished_gates  a gate that has started and has no verdict, so that report shows no earlier one in its place
//	acceptances       an accepted case, with the reason and its cost at that time
//	campaigns         a campaign that was added through the server, as it was typed
//	jobs              a queued run, gate or comparison, with its campaign, its lease and its progress
//	schedules         a timetable, and when it is next due
//	announcements     a gate that has been considered for the webhook
//
// Other programs read only the gaprof_ views, which docs/deploy.md describes. The server and its workers add River's tables.
// Migrations run when a database is opened, and are recorded in gaprof_migrations.
package store
