package result

// Waits is what a slow request waited for.
type Waits struct{}

// Allocations is what a slow request allocates.
type Allocations struct{}
