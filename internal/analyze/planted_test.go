package analyze

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/source"
)

var logMB = flag.Int("log-mb", 6, "the size of each log of TestAPlantedMethodRanksFirst")

// shape is the make of a generated log.
type shape struct {
	name string
	// calls is about how many a trace has, and zero means a twelfth of the log's. They go to so many methods, nested at random to some depth.
	calls, methods, depth int
	// oneIn is how rare the slow traces are.
	oneIn int
}

// writeLog writes a log of four threads. Every trace spends 40 ms in a decoy, and calls the planted method, from one of six handlers.
func writeLog(w *bufio.Writer, s shape, size int) {
	const threads, callBytes = 4, 140
	rng := rand.New(rand.NewPCG(1, 2))
	var clock [threads]time.Duration
	written := 0
	call := func(thread int, name string, own time.Duration, body func()) {
		n, _ := fmt.Fprintf(w, "MTDENT_|_exec-%d_|_%d_|_shop/model/Story_|_%s()V_||_\n", thread, 131011218033882+int64(clock[thread]), name)
		body()
		clock[thread] += own + time.Duration(rng.Int64N(int64(own)/5))
		fmt.Fprintf(w, "MTDRET_|_exec-%d_|_%d_|_shop/model/Story_|_%s()V_||_\n", thread, 131011218033882+int64(clock[thread]), name)
		written += 2 * n
	}
	var busy func(thread, depth int, left *int)
	busy = func(thread, depth int, left *int) {
		for *left > 0 && depth < s.depth && (depth == 0 || rng.IntN(3) > 0) {
			*left--
			call(thread, fmt.Sprint("m", rng.IntN(s.methods)), 50*time.Nanosecond, func() { busy(thread, depth+1, left) })
		}
	}
	// trace opens one on each thread from this on, so that all are unfinished at once.
	count := 0
	var trace func(thread int)
	trace = func(thread int) {
		count++
		handler, left, planted := count%6, s.calls, 100*time.Microsecond
		if left == 0 {
			handler, left = 0, size/callBytes/12
		}
		if count/6%s.oneIn == 1 {
			planted = 25 * time.Millisecond
		}
		call(thread, fmt.Sprint("handle", handler), time.Microsecond, func() {
			call(thread, "decoy", 40*time.Millisecond, func() {})
			busy(thread, 0, &left)
			call(thread, "planted", planted, func() {})
			if thread+1 < threads {
				trace(thread + 1)
			}
		})
	}
	for written < size {
		trace(0)
	}
}

func TestAPlantedMethodRanksFirst(t *testing.T) {
	for _, s := range []shape{{"tiny", 1, 50, 1, 2000}, {"ordinary", 200, 2000, 8, 5}, {"huge", 0, 5000, 30, 2}} {
		t.Run(s.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "planted.log")
			file, err := os.Create(path)
			if err != nil {
				t.Fatal(err)
			}
			w := bufio.NewWriter(file)
			writeLog(w, s, *logMB<<20)
			if err := w.Flush(); err != nil || file.Close() != nil {
				t.Fatal("cannot write the log: ", err)
			}
			a, err := Files(t.Context(), []string{path}, source.Frames{})
			if err != nil {
				t.Fatal(err)
			}
			if len(a.Ranking) == 0 || a.Ranking[0].Method.Name != "shop.model.Story.planted" || a.Input.Dropped > 0 {
				t.Errorf("got %d dropped and %+v", a.Input.Dropped, a.Ranking)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			t.Logf("%d traces in %.1f s; the process has taken %d MB from the system", a.Input.Traces, a.Seconds, memory.Sys>>20)
			if memory.Sys > 300<<20 && *logMB >= 1000 {
				t.Error("that is over 300 MB")
			}
		})
	}
}
