package influence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

const (
	// maxCover bounds the experiments for combinations, and candidates are drawn for each.
	maxCover, candidates = 48, 100
	// maxDraws are tried to find a point that is allowed and new.
	maxDraws = 200
	// sizeBins is how many parts of a size count as different in a combination.
	sizeBins = 3
)

// allows reports whether a point has no banned level.
func (s *study) allows(p point) bool {
	for i, value := range p {
		if s.banned[choice{i, value}] && s.isSent(p, i) {
			return false
		}
	}
	return true
}

// draw returns a random point that the model takes for affordable, and if possible one that taken refuses.
// A near one has the finding's own choices, and its own sizes from a quarter below the base's upward.
func (s *study) draw(near bool, taken func(point) bool) point {
	found := s.base
	for attempt := range maxDraws {
		p := slices.Clone(s.base)
		for i := range p {
			p[i] = s.drawValue(i, near && attempt < maxDraws/2)
		}
		if s.allows(p) && s.model.at(s.vars, s.row(p)) <= s.affordableMS {
			found = p
			if !taken(p) {
				break
			}
		}
	}
	return found
}

func (s *study) drawValue(i int, near bool) int64 {
	v := &s.vars[i]
	low, high := v.low, v.high
	switch {
	case !v.isSize() && near && v.isOwn:
		return s.base[i]
	case v.isPresence && s.rng.IntN(2) == 0 && s.hasChildren(i):
		return 1 // being left out is only one of a field's many values
	case !v.isSize():
		value := v.levels[s.rng.IntN(len(v.levels))]
		for n := 0; n < maxLevels && s.banned[choice{i, value}]; n++ {
			value = v.levels[s.rng.IntN(len(v.levels))]
		}
		return value
	case near && v.isOwn && s.twin[i] < s.slow[i]:
		low += (min(max(s.base[i], low), high) - low) / 4 * 3
	case s.rng.IntN(3) == 0:
		return min(high, low+int64(math.Pow(float64(high-low+1), s.rng.Float64())-1))
	}
	return low + s.rng.Int64N(high-low+1)
}

// combination is the states of up to three variables: their numbers in the first row, and their bins in the second.
type combination [2][3]int16

// cover returns points that, with those seen, have every combination of two variables, and of three that reach the same
// method. One point serves all methods at once, so variables that reach different ones add almost no experiments.
func (s *study) cover() (points []point) {
	groups := s.groups()
	covered := map[combination]bool{}
	news := func(p point, mark bool) (n int) {
		for _, group := range groups {
			c := combination{}
			for k, i := range group {
				c[0][k], c[1][k] = int16(i+1), s.bin(p, i)
			}
			if !covered[c] {
				n++
				if mark {
					covered[c] = true
				}
			}
		}
		return n
	}
	for _, o := range s.seen {
		news(o.point, true)
	}
	for len(points) < maxCover && s.isOpen() {
		var best point
		most := 0
		for n := range candidates {
			p := s.draw(n%4 == 0, func(point) bool { return false })
			if count := news(p, false); count > most {
				best, most = p, count
			}
		}
		if most == 0 {
			break
		}
		news(best, true)
		points = append(points, best)
	}
	return points
}

// groups lists the sets of variables whose combinations are wanted. Those that share a method are listed again, and so count more.
func (s *study) groups() (groups [][]int) {
	add := func(vars []int, size int) {
		for _, picks := range combin.Combinations(len(vars), min(size, len(vars))) {
			for k, pick := range picks {
				picks[k] = vars[pick]
			}
			groups = append(groups, picks)
		}
	}
	var all []int
	for i := range s.vars {
		all = append(all, i)
	}
	add(all, 2)
	for _, h := range s.hotspots {
		if vars := h.model.variables(); len(vars) > maxFactors {
			add(vars, 2)
		} else if len(vars) > 0 {
			add(vars, 3)
		}
	}
	return groups
}

func (s *study) bin(p point, i int) int16 {
	v := &s.vars[i]
	switch {
	case !s.isSent(p, i):
		return -1
	case v.isSize():
		return int16(min(sizeBins-1, sizeBins*float64(p[i]-v.low)/float64(v.high-v.low+1)))
	}
	return int16(slices.Index(v.levels, p[i]))
}

// sample draws points that differ from each other and from those seen, as far as there are such. Every second one is near.
func (s *study) sample(n int) (points []point) {
	for len(points) < n {
		points = append(points, s.draw(len(points)%2 == 0, func(p point) bool {
			return s.find(p) != nil || slices.ContainsFunc(points, func(other point) bool { return s.identity(other) == s.identity(p) })
		}))
	}
	return points
}
