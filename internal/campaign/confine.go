package campaign

// Confinement is what an operator allows a campaign that came over the network.
type Confinement struct{}
