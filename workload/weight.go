package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gaprof/gaprof/internal/words"
)

// A pick from 0 up selects a saved value by its position. One below 0 selects it by how heavy its record looks, since
// the post with 150 comments is the slow one. A search goes up from the least pick, and so starts with the heaviest
// record and then a light one to compare it with.
const (
	// heavyRecords leaves room for the leader in each of the few ways in which a record can be heavy.
	heavyRecords = 4
	heaviestPick = -heavyRecords - 1
	lightestPick = heaviestPick + 1
	// maxWeightDepth is how deep counts and arrays are looked for in a record, as in relationships.comments.data.
	maxWeightDepth = 3
	// maxWeights bounds the measures of one record.
	maxWeights = 32
)

// weights has the measures of a record by their keys: its counts, the lengths of its arrays, and under "" its size.
type weights map[string]float64

var (
	amountWords = strings.Fields("count counts total num number size length bytes nb")
	// notAmounts end in s without being plurals.
	notAmounts = strings.Fields("status progress class ts ms s seconds millis is has")
)

// isAmount reports whether a number under that key counts something, as comment_count and comments do.
func isAmount(key string) bool {
	parts := words.Split(key)
	if len(parts) == 0 || parts[len(parts)-1] == "number" { // the number of an issue is its name
		return false
	}
	last := parts[len(parts)-1]
	isPlural := strings.HasSuffix(last, "s") && !slices.Contains(notAmounts, last)
	return isPlural || slices.ContainsFunc(parts, func(word string) bool { return slices.Contains(amountWords, word) })
}

func weigh(record gjson.Result) weights {
	if !record.IsObject() {
		return nil
	}
	w := weights{"": float64(len(record.Raw))}
	w.add(record, "", 1)
	return w
}

func (w weights) add(record gjson.Result, prefix string, depth int) {
	record.ForEach(func(key, value gjson.Result) bool {
		switch name := prefix + "." + key.Str; {
		case value.IsArray():
			w[name] = value.Get("#").Float()
		case value.IsObject() && depth < maxWeightDepth:
			w.add(value, name, depth+1)
		case value.Type != gjson.JSON && value.Float() > 0 && isAmount(key.Str): // gRPC gateways quote their integers
			w[name] = value.Float()
		}
		return len(w) < maxWeights
	})
}

// picked returns the item that a pick selects.
func picked(items []item, pick int64) item {
	if pick >= 0 {
		return items[int(pick)%len(items)]
	}
	order := byWeight(items)
	if pick == lightestPick {
		return items[order[len(order)-1]]
	}
	return items[order[heavyRank(pick)%len(order)]]
}

// heavyRank is 0 for the pick of the heaviest record, 1 for that of the next, and so on.
func heavyRank(pick int64) int { return int(max(0, pick-lightestPick)) }

// byWeight returns the indexes of the items, the heaviest first. A record's score says how far it stands out from the
// mean in the measure in which it does so most. So each measure's leader comes early, whatever the measure's unit.
func byWeight(items []item) []int {
	means := weights{}
	for _, found := range items {
		for key, amount := range found.weights {
			means[key] += amount / float64(len(items))
		}
	}
	order, most, sum := make([]int, len(items)), make([]float64, len(items)), make([]float64, len(items))
	for i, found := range items {
		order[i] = i
		for _, key := range slices.Sorted(maps.Keys(found.weights)) { // a fixed order gives the same sum each time
			share := found.weights[key] / (means[key] + 1)
			most[i], sum[i] = max(most[i], share), sum[i]+share
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(most[b], most[a]), cmp.Compare(sum[b], sum[a])) })
	return order
}

// formatPick describes a pick that goes by weight.
func formatPick(pick int64) string {
	switch pick {
	case heaviestPick:
		return "<the largest record>"
	case lightestPick:
		return "<a small record>"
	}
	return fmt.Sprintf("<large record %d>", heavyRank(pick)+1)
}

// isWeighed reports whether a step after i picks one of the values that step i saves by weight.
func (v *Visit) isWeighed(i int) bool {
	return slices.ContainsFunc(v.seq[i+1:], func(r Request) bool {
		return slices.ContainsFunc(v.Endpoint(i).Save, func(s Save) bool {
			p, ok := v.workload[r.Endpoint].picks[s.Name]
			return ok && r.Values[p] < 0
		})
	})
}
