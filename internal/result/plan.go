package result

// The kinds of diagnosis.
const (
	// NoIndex says that a table is read to find a small part of it.
	NoIndex = "no-index"
	// FullSort says that many rows are sorted to return the first few.
	FullSort = "full-sort"
	// DeepOffset says that many rows are read only to be skipped.
	DeepOffset = "deep-offset"
	// LeadingWildcard says that a table is read for a pattern that starts with %, which no B-tree can look up.
	LeadingWildcard = "leading-wildcard"
	// FullCount says that many rows are read only to be counted.
	FullCount = "full-count"
)

// Planned is what the app's database says of one execution of a statement. It holds no value of the statement's, and none from a table.
type Planned struct {
	// Plan has a line for each step.
	Plan         string `json:"plan,omitempty"`
	RowsRead     int64  `json:"rows_read,omitempty"`
	RowsReturned int64  `json:"rows_returned,omitempty"`
	// Estimated says that the statement was not run. RowsRead then comes from the sizes of its tables.
	Estimated bool        `json:"estimated,omitempty"`
	Diagnoses []Diagnosis `json:"diagnoses,omitempty"`
	// Index is a CREATE INDEX statement that the planner would use, and that at least halves its cost.
	Index string `json:"index,omitempty"`
	// IndexesTried counts the indexes that the planner was offered. It is zero on a Postgres without HypoPG.
	IndexesTried int `json:"indexes_tried,omitempty"`
}

// Diagnosis is one reason why a statement is slow.
type Diagnosis struct {
	Kind    string   `json:"kind"`
	Table   string   `json:"table,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Rows is how many are read, sorted, skipped or counted.
	Rows int64 `json:"rows"`
}
