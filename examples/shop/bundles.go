package main

import "net/http"

// suggestBundle offers three products as a gift set, out of the first few of the catalogue.
func (s *Store) suggestBundle(r *http.Request) (object, error) {
	q := queryOf(r)
	budget, pool := q.number("budget", 100, 50, 500), q.number("pool", 40, 10, 500)
	if q.err != nil {
		return nil, q.err
	}
	return object{"items": s.bestBundle(pool, 100*budget)}, nil
}

// bestBundle returns the three products that come closest to the budget without passing it, or none.
func (s *Store) bestBundle(pool, budget int) []Product {
	products := s.products[:pool]
	best, leastLeft := []Product{}, uint(budget)
	for i := range products {
		for j := range i {
			for k := range j {
				// Overspending wraps around to a huge amount left, and so never wins.
				if left := uint(budget - products[i].Price - products[j].Price - products[k].Price); left < leastLeft {
					best, leastLeft = append(best[:0], products[k], products[j], products[i]), left
				}
			}
		}
	}
	return best
}
