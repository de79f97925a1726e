package pprof

import (
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gaprof/gaprof/internal/source"
)

func TestGoroutineTakesThePlaceOfTheWaitForIt(t *testing.T) {
	parked := func(names string) sample {
		s := sample{time: time.Second, waiting: true}
		for name := range strings.FieldsSeq(names) {
			s.stack = append(s.stack, &profile.Function{Name: name})
		}
		return s
	}
	handler := parked("runtime.chanrecv main.show net/http.serverHandler.ServeHTTP")
	c := newCode(&profile.Profile{}, source.Frames{})
	if got := c.joinHandoffs([]sample{handler, parked("main.tax main.show.func1")}); len(got) != 1 || key(got[0].stack) != "main.tax\nmain.show.func1\n"+key(handler.stack) {
		t.Errorf("its own goroutine: got %v", got)
	}
	if got := c.joinHandoffs([]sample{handler, parked("main.sweep main.main.func1")}); len(got) != 2 {
		t.Errorf("another goroutine: got %v", got)
	}
}
