package subject

import (
	"math/rand/v2"
	"strings"
)

var (
	verbs = strings.Fields(`load merge resolve apply build check collect render scan index match rank
		encode expand filter group prepare refresh select trim verify weigh align derive`)
	objects = strings.Fields(`Account Batch Bucket Catalog Digest Entry Facet Grant Header Journal Label Ledger
		Manifest Member Option Policy Quota Region Roster Segment Snapshot Tariff Ticket Window`)
	resources = strings.Fields(`accounts alerts articles assets badges boards bookings branches carriers channels
		contacts courses devices drafts events folders groups invoices jobs leads lessons listings meters notes
		orders parcels payments plans projects quotes rooms routes shifts sites suppliers surveys tasks teams`)
	paramNames = strings.Fields(`area basis batch depth format key layout level mode offset period scope
		size source span stage style tier unit view`)
	choiceWords = strings.Fields(`amber basalt cedar delta ember fjord garnet harbor indigo juniper kelp lotus
		maple nickel onyx pearl`)
)

// deck deals names in random order, each once.
type deck []string

func newDeck(rng *rand.Rand, names []string) *deck {
	d := deck(shuffled(rng, names))
	return &d
}

func (d *deck) deal() string {
	name := (*d)[0]
	*d = (*d)[1:]
	return name
}

func methodNames() []string {
	var names []string
	for _, verb := range verbs {
		for _, object := range objects {
			names = append(names, verb+object)
		}
	}
	return names
}

func shuffled[T any](rng *rand.Rand, items []T) []T {
	out := make([]T, len(items))
	for i, from := range rng.Perm(len(items)) {
		out[i] = items[from]
	}
	return out
}
