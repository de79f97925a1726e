package main

import "math/rand/v2"

// offer is a saving on three products that are bought together.
type offer struct {
	products [3]int32 // ascending
	saving   int32
}

func newOffers(rng *rand.Rand) []offer {
	offers := make([]offer, 30_000)
	for i := range offers {
		a, b, c := 1+rng.Int32N(productCount), 1+rng.Int32N(productCount), 1+rng.Int32N(productCount)
		low, high := min(a, b, c), max(a, b, c)
		offers[i] = offer{[3]int32{low, a + b + c - low - high, high}, 100 + 100*rng.Int32N(5)}
	}
	return offers
}

// bestOffer returns the largest saving that any three of the lines qualify for.
func (s *Store) bestOffer(lines []Line) int {
	best := int32(0)
	for i := range lines {
		for j := range i {
			for k := range j {
				a, b, c := int32(lines[i].Product), int32(lines[j].Product), int32(lines[k].Product)
				low, high := min(a, b, c), max(a, b, c)
				for _, o := range s.offers {
					if o.products[0] == low && o.products[2] == high && o.products[1] == a+b+c-low-high {
						best = max(best, o.saving)
					}
				}
			}
		}
	}
	return int(best)
}
