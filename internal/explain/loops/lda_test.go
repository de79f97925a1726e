package loops

import "testing"

func TestSlowTopicsTakeOnlyWhatFastRunsLack(t *testing.T) {
	// The words are a long loop that every run makes, one that grows, and one that only slow runs make.
	fast := [][]float64{{1e6, 10, 0}, {1e6, 200, 0}, {0, 0, 0}, {1e6, 50, 0}}
	slow := [][]float64{{1e6, 9000, 40}, {1e6, 5000, 40}, {1e6, 7000, 40}}
	got := slowCounts(slow, fast)
	for word, want := range [][2]float64{{0, 0.02}, {0.9, 1}, {0.9, 1}} {
		if share := got[word] / slow[0][word]; share < want[0] || share > want[1] {
			t.Errorf("word %d has a share of %.3f, want %v", word, share, want)
		}
	}
}
