package loops

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// Variants of one request do only a few different things.
	sharedTopics, slowTopics = 3, 2
	// rounds of expectation-maximisation settle the shares to about a hundredth.
	rounds = 100
	// smoothing is the Dirichlet prior of every topic and word, in counts.
	smoothing = 0.01
)

// model is topics, each a distribution over words, and how many counts each document draws from each.
type model struct {
	topics, uses [][]float64
}

// slowCounts fits Delta-LDA (Andrzejewski and others, ECML 2007) to runs as documents and sites as words. Fast runs may
// use only the shared topics. It returns, for each word, how much of its count in the first slow run goes to the others.
//
// Counts run into the millions, so the fit is by expectation-maximisation and not by sampling. And LDA sees only
// proportions, while a slow run is often a fast one at a larger size. So the shared topics are learnt from the fast
// runs alone, and a slow run may draw no more from one than some fast run does.
func slowCounts(slow, fast [][]float64) []float64 {
	rng, words := rand.New(rand.NewPCG(1, 1)), len(slow[0])
	var shared model
	for k := range sharedTopics {
		shared.topics = append(shared.topics, seed(fast[k*len(fast)/sharedTopics], rng))
	}
	for _, counts := range fast {
		shared.uses = append(shared.uses, slices.Repeat([]float64{floats.Sum(counts)/sharedTopics + smoothing}, sharedTopics))
	}
	shared.fit(fast, 0, nil)

	limits, usual := make([]float64, sharedTopics), make([]float64, words)
	for k := range limits {
		for _, uses := range shared.uses {
			limits[k] = max(limits[k], uses[k])
		}
		floats.AddScaled(usual, limits[k], shared.topics[k])
	}
	m := model{topics: shared.topics}
	for k := range slowTopics {
		m.topics = append(m.topics, seed(excess(slow[k*len(slow)/slowTopics], usual), rng))
	}
	for _, counts := range slow {
		own := floats.Sum(excess(counts, usual))/slowTopics + smoothing
		m.uses = append(m.uses, append(slices.Clone(limits), slices.Repeat([]float64{own}, slowTopics)...))
	}
	m.fit(slow, sharedTopics, limits)

	counts, shares := make([]float64, words), make([]float64, len(m.topics))
	for word := range counts {
		m.assign(shares, 0, word)
		counts[word] = slow[0][word] * floats.Sum(shares[sharedTopics:])
	}
	return counts
}

// seed returns a topic near a document. The jitter lets topics that start from the same one part.
func seed(counts []float64, rng *rand.Rand) []float64 {
	topic := make([]float64, len(counts))
	for word, count := range counts {
		topic[word] = count*(0.9+0.2*rng.Float64()) + smoothing
	}
	floats.Scale(1/floats.Sum(topic), topic)
	return topic
}

func excess(counts, usual []float64) []float64 {
	beyond := make([]float64, len(counts))
	for word := range counts {
		beyond[word] = max(0, counts[word]-usual[word])
	}
	return beyond
}

// assign sets each topic's share of a word in a document.
func (m *model) assign(shares []float64, document, word int) {
	for k, topic := range m.topics {
		shares[k] = m.uses[document][k] * topic[word]
	}
	floats.Scale(1/floats.Sum(shares), shares)
}

// fit leaves the first fixed topics as they are, and their use within limits.
func (m *model) fit(documents [][]float64, fixed int, limits []float64) {
	shares := make([]float64, len(m.topics))
	for range rounds {
		drawn := make([][]float64, len(m.topics))
		for k := range drawn {
			drawn[k] = slices.Repeat([]float64{smoothing}, len(documents[0]))
		}
		for d, counts := range documents {
			uses := slices.Repeat([]float64{smoothing}, len(m.topics))
			for word, count := range counts {
				m.assign(shares, d, word)
				for k, share := range shares {
					uses[k] += count * share
					drawn[k][word] += count * share
				}
			}
			for k, limit := range limits {
				uses[k] = min(uses[k], limit)
			}
			m.uses[d] = uses
		}
		for k := fixed; k < len(drawn); k++ {
			m.topics[k] = floats.ScaleTo(drawn[k], 1/floats.Sum(drawn[k]), drawn[k])
		}
	}
}
