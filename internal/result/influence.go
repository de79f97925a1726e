package result

// Influence is a model of what each parameter costs.
type Influence struct{}

// Hotspot is the same for one method.
type Hotspot struct{}

// Chain is how a parameter reaches the hotspot.
type Chain struct{}
