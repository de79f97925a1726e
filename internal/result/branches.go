package result

// Predicate is a branch or path that predicts slowness.
type Predicate struct{}

// Loop is a loop that slow requests spend their iterations in.
type Loop struct{}
