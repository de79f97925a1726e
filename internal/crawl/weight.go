package crawl

import (
	"math"
	"slices"
)

// weightSigns are the hints that a record has much data, which the links to it give before it is fetched.
type weightSigns struct {
	// mentions counts the links to the record or below it, on pages that are not its own.
	mentions int
	// fragments are the places within its page that links point to, such as its comments.
	fragments map[string]bool
	// count is the largest number of things that a page says it has.
	count int
}

// maxFragments bounds the memory for one record.
const maxFragments = 1000

// weigh notes what an anchor on the page of one link says about the records on the way of another.
func weigh(to, from *link, a anchor) {
	for n := to.node; n.parent != nil && !n.holds(from.node); n = n.parent {
		if !a.place.inMenu {
			n.signs.mentions++
		}
	}
	signs := &to.node.signs
	if to.node.word == "" { // the slash at the end of /posts/7/
		signs = &to.node.parent.signs
	}
	signs.count = max(signs.count, a.count)
	if a.url.Fragment != "" && to.node != from.node && len(signs.fragments) < maxFragments {
		if signs.fragments == nil {
			signs.fragments = map[string]bool{}
		}
		signs.fragments[a.url.Fragment] = true
	}
}

// pageSize returns the bytes of a record's own page, or 0 if that is not known.
func (n *node) pageSize() int {
	v := n.shown()
	if slash := n.byStep[step{}]; v == nil && slash != nil {
		v = slash.shown()
	}
	switch {
	case v == nil:
		return 0
	case v.timedOut:
		return maxPageBytes
	}
	return v.size
}

// rank weighs the records of one slot. Each sign counts by its doublings, so that none needs a unit. The size of a
// page is measured and not guessed, so it counts most.
func rank(records []*node) {
	const perFragments, perSize = 2, 6
	sizes := make([]int, len(records))
	for i, n := range records {
		sizes[i] = n.pageSize()
	}
	usual := lowerMedian(slices.DeleteFunc(slices.Clone(sizes), func(size int) bool { return size == 0 }))
	doublings := func(count int) float64 { return math.Log2(float64(1 + count)) }
	for i, n := range records {
		n.weight = doublings(n.signs.mentions) + perFragments*doublings(len(n.signs.fragments)) + doublings(n.signs.count)
		if sizes[i] > 0 {
			n.weight += perSize * math.Log2(float64(sizes[i])/float64(usual))
		}
	}
}

// lowerMedian sorts the numbers, and returns 0 if there are none.
func lowerMedian(numbers []int) int {
	if len(numbers) == 0 {
		return 0
	}
	slices.Sort(numbers)
	return numbers[(len(numbers)-1)/2]
}
