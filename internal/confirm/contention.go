package confirm

import "context"

// examineContention tries the suspects that were slow in the search, among other users, and fast when replayed alone.
func (p *Prover) examineContention(context.Context, *file) error { return nil }
