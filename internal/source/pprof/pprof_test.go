package pprof

import (
	"net/http"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/source"
)

func TestARefusalKeepsOnlyTheReasonThatPprofGives(t *testing.T) {
	const reason = "profile duration exceeds server's WriteTimeout"
	for mark, want := range map[string]string{"1": `status 400: "` + reason + `"`, "": "status 400"} {
		mux := http.NewServeMux()
		mux.Handle("/debug/pprof/goroutine", httppprof.Handler("goroutine"))
		mux.HandleFunc("/debug/pprof/profile", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Go-Pprof", mark)
			http.Error(w, reason, http.StatusBadRequest)
		})
		app := httptest.NewServer(mux)
		t.Cleanup(app.Close)
		s, err := Dial(t.Context(), source.Config{Address: app.URL})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = s.Close() })
		if err = s.Begin(t.Context(), 1); err == nil {
			err = s.End(t.Context(), 1)
		}
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
