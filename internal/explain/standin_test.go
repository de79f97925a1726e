package explain_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

func TestRequestWithoutATwinIsExplained(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/some" || r.URL.Query().Get("view") == "full" {
			time.Sleep(80 * time.Millisecond)
		}
		fmt.Fprint(w, "fine")
	}))
	defer server.Close()
	text := "target: " + server.URL + "\nthreshold: {ms: 30}\nrequests: [{get: /some, query: {view: [short, full]}}, {get: /all, query: {view: [short, full]}}, {get: /plain}]"
	c, err := campaign.Parse("c.yaml", []byte(text), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	app, err := engine.Connect(t.Context(), c, engine.Connection{})
	if err != nil {
		t.Fatal(err)
	}
	defer app.Close()
	for endpoint, want := range []string{" without view.", "no faster form", "no faster form"} {
		values, _ := c.Workload[endpoint].Parse("view.choice=full")
		note := result.Slowest{Side: result.Side{MedianMS: 80, Status: 200}, Recipe: result.Recipe{Slow: workload.Sequence{{Endpoint: endpoint, Values: values}}, Useful: true}}
		s := &subject.Subject{Finding: note.Finding(), Campaign: c, Lab: app.Lab, Warn: app.Warn}
		e, err := explain.Run(t.Context(), s, explain.Options{Time: time.Minute, Only: explain.Names()[1:]})
		if err != nil || !strings.Contains(e.Summary[0], want) || e.Finding.HasTwin() != (endpoint == 0) {
			t.Fatalf("%s: got %+v, %v", c.Workload[endpoint].Name, e, err)
		}
		if endpoint == 1 {
			e, err = explain.Run(t.Context(), s, explain.Options{Time: time.Minute, Only: []string{"influence"}})
			if err != nil || e.Influence == nil || e.Influence.Experiments < 3 {
				t.Errorf("got %+v, %v", e, err)
			}
		}
	}
}
