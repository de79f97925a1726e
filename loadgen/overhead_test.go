package loadgen

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/gaprof/gaprof/internal/bench/ratio"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// countPacer sends a number of requests as fast as the workers can.
type countPacer uint64

func (p countPacer) Pace(_ time.Duration, hits uint64) (time.Duration, bool) {
	return 0, hits >= uint64(p)
}

func (countPacer) Rate(time.Duration) float64 { return 0 }

// BenchmarkOverhead sets loadgen against plain vegeta with one worker, on an app that does nothing. Run it with -benchtime 1x.
func BenchmarkOverhead(b *testing.B) {
	const sequences, length = 15, 40
	g := serve(b, Config{}, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"items": [1, 2, 3]}`) })
	client := &http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}
	defer client.CloseIdleConnections()
	plain := func() time.Duration {
		started := time.Now()
		attacker := vegeta.NewAttacker(vegeta.Client(client), vegeta.Workers(1), vegeta.MaxWorkers(1))
		for result := range attacker.Attack(vegeta.NewStaticTargeter(vegeta.Target{Method: "GET", URL: g.base + "/items"}), countPacer(sequences*length), 0, "") {
			if result.Code != http.StatusOK {
				b.Error(result.Error)
			}
		}
		return time.Since(started)
	}
	w, seq := workload.Workload{visitOf(b, get("/items")).Endpoint(0)}, slices.Repeat(workload.Sequence{{}}, length)
	ratio.Report(b, "loadgen", plain, func() time.Duration {
		started := time.Now()
		for range sequences {
			visit, visitor := w.Visit(seq, nil), g.Open(b.Context(), Cookies{})
			for i := range length {
				if reply, err := visitor.Send(visit, i, nil); reply.Outcome != traces.Useful {
					b.Error(err, reply.Err)
				}
			}
			visitor.Close()
		}
		return time.Since(started)
	})
}
