package server

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/gaprof/gaprof/internal/jobs"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serverOn returns a server whose service is not running.
func serverOn(t testing.TB, address string, c Config) *Server {
	db, err := store.Open(t.Context(), address, true)
	succeeds(t, err)
	t.Cleanup(db.Close)
	service, err := jobs.Open(t.Context(), jobs.Config{Store: db, Workers: 1})
	succeeds(t, err)
	return New(service, c)
}

// ask sends a request, given as a method and a path, with headers as names and values.
func (s *Server) ask(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	r, w := httptest.NewRequest(method, "http://127.0.0.1:8070"+path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	s.ServeHTTP(w, r)
	return w
}

// answers checks the status of a response of the API, and a part of its text.
func (s *Server) answers(t *testing.T, line, body string, status int, part string) []byte {
	t.Helper()
	line = strings.Replace(line, " ", " "+apiPrefix, 1)
	w := s.ask(line, body)
	if w.Code != status || !strings.Contains(w.Body.String(), part) {
		t.Fatalf("%s %s: got %d, want %d with %q\n%s", line, body, w.Code, status, part, w.Body)
	}
	s.isAsDescribed(t, line, w)
	return w.Body.Bytes()
}

// completes launches a job, and returns its id when it is done.
func (s *Server) completes(t *testing.T, launch string) string {
	t.Helper()
	var job result.Job
	succeeds(t, json.Unmarshal(s.answers(t, "POST /jobs", launch, 201, ""), &job))
	for deadline := time.Now().Add(3 * time.Minute); job.Active() && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		succeeds(t, json.Unmarshal(s.ask("GET "+apiPrefix+"/jobs/"+job.ID, "").Body.Bytes(), &job))
	}
	s.answers(t, "GET /jobs/"+job.ID, "", 200, `"status": "done"`)
	return job.ID
}

func TestFromACampaignToAnAcceptedFinding(t *testing.T) {
	t.Parallel()
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("sort") == "rating" {
			time.Sleep(120 * time.Millisecond)
		}
		fmt.Fprint(w, "ok")
	}))
	defer app.Close()
	s := serverOn(t, storetest.SQLite(t), Config{})
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- s.service.Run(ctx) }()
	defer func() { stop(); succeeds(t, <-stopped) }()

	source := func(more string) string {
		return fmt.Sprintf(`{"source": "name: my app\ntarget: %s\nbudget: {requests: 150}\nrequests: [{get: /a, query: {sort: [a, b, c, d, e, rating]}}]\n%s"}`, app.URL, more)
	}
	s.answers(t, "POST /campaigns", source(""), 201, `"name": "my app"`)
	s.answers(t, "POST /campaigns", source(""), 409, "already")
	s.answers(t, "PUT /campaigns/my%20app", source("reset: ./reset.sh"), 422, "my app.yaml:5: reset")
	s.answers(t, "PUT /campaigns/other", source(""), 422, "make the two agree")
	s.answers(t, "PUT /campaigns/my%20app", source("threshold: {ms: 60} # kept"), 200, "")
	s.answers(t, "GET /campaigns/my%20app", "", 200, "# kept")
	s.answers(t, "POST /jobs", `{"campaign": "my app", "kind": "gate"}`, 422, "no baseline")

	id := s.completes(t, `{"campaign": "my app", "seed": 1}`)
	run, _, err := s.db.Run(ctx, id)
	succeeds(t, err)
	var printed strings.Builder
	succeeds(t, report.JSON(&printed, run))
	if got := string(s.answers(t, "GET /runs/"+id, "", 200, "")); got != printed.String() || len(run.Findings) == 0 {
		t.Fatalf("the API has\n%s\nand the report\n%s", got, &printed)
	}
	finding := run.Findings[0].ID
	s.answers(t, "GET /findings?state=new,worse", "", 200, finding)
	s.answers(t, "POST /findings/"+finding+"/accept", `{"why": " "}`, 422, "why")
	s.answers(t, "POST /findings/"+finding+"/accept", `{"why": "a typo", "run": "none"}`, 404, "none")
	s.answers(t, "POST /findings/"+finding+"/accept", `{"why": "a mistake"}`, 200, `"ms": `)
	s.answers(t, "DELETE /findings/"+finding+"/accept", "", 200, `"withdrawn": true`)
	s.answers(t, "DELETE /findings/"+finding+"/accept", "", 404, "no acceptance")
	s.answers(t, "POST /findings/"+finding+"/accept", `{"why": "admins only"}`, 200, "admins only")
	s.answers(t, "GET /findings/"+finding, "", 200, `"state": "accepted"`)

	pinned := s.completes(t, `{"campaign": "my app", "kind": "gate", "pin": true, "requests": 60}`)
	s.answers(t, "GET /gates/"+pinned, "", 200, `"pinned": true`)
	s.answers(t, "GET /gates?campaign=my+app", "", 200, pinned)
	s.answers(t, "POST /jobs/"+id+"/cancel", "", 409, "ended")
	if metrics := s.ask("GET /metrics", "").Body.String(); !strings.Contains(metrics, `gaprof_jobs{campaign="my app",status="done"} 2`) {
		t.Error(metrics)
	}

	var schedule result.Schedule
	succeeds(t, json.Unmarshal(s.answers(t, "POST /schedules", `{"campaign": "my app", "cron": "0 3 * * mon"}`, 201, "UTC"), &schedule))
	s.answers(t, "GET /schedules", "", 200, schedule.ID)
	s.answers(t, "DELETE /schedules/"+schedule.ID, "", 204, "")
	s.answers(t, "DELETE /campaigns/my%20app", "", 204, "")
	s.answers(t, "GET /campaigns?offset=5", "", 200, `"total": 0`)
	s.answers(t, "GET /runs?campaign=my+app", "", 200, id)
}

func TestTheAPIRefusesBadRequests(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := serverOn(t, address, Config{})
		for _, thing := range []string{"runs", "findings", "gates", "comparisons", "campaigns", "jobs"} {
			s.answers(t, "GET /"+thing+"/no%00%ff", "", 404, `"detail"`)
			s.answers(t, "GET /"+thing+"?campaign=%00'", "", 200, `"`+thing+`": []`)
			s.answers(t, "GET /"+thing+"?limit=501", "", 422, "limit")
		}
		s.answers(t, "POST /findings/none/accept", `{"why": "a"}`, 404, "none")
		s.answers(t, "DELETE /schedules/none", "", 404, "none")
		s.answers(t, "POST /campaigns", `{"name": "../a", "source": ""}`, 422, "name")
		s.answers(t, "POST /campaigns", `{"source": "`+strings.Repeat("a", jobs.MaxSource+1)+`"}`, 422, "larger than")
		s.answers(t, "POST /jobs", `{"campaign": "none"}`, 404, "none")
		for fields, want := range map[string]string{
			`"kind": "walk"`: "kind", `"time": "5"`: "unit", `"requests": -1`: "requests", `"pin": true`: "for a gate", `"sead": 1`: "sead",
			`"strategy": "best"`: "unknown strategy", `"kind": "compare", "strategies": ["ga", "ga"]`: "two", `"runs": 2`: "for a comparison",
		} {
			s.answers(t, "POST /jobs", `{"campaign": "a", `+fields+`}`, 422, want)
		}
		s.db.Close()
		s.answers(t, "GET /runs", "", 503, "database")
		if w := s.ask("GET /healthz", ""); w.Code != 503 {
			t.Errorf("without a database, /healthz gives %d", w.Code)
		}
	})
}

func TestErrorsDoNotSayWhereTheDatabaseIs(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		db, err := store.Open(t.Context(), address, true)
		succeeds(t, err)
		defer db.Close()
		var log strings.Builder
		service, err := jobs.Open(t.Context(), jobs.Config{Store: db, Log: slog.New(slog.NewTextHandler(&log, nil))})
		succeeds(t, err)
		s, name := New(service, Config{}), filepath.Base(address)
		tellNothing := func(status int, lines ...string) {
			t.Helper()
			for _, line := range lines {
				if w := s.ask(line, `{"why": "a"}`); w.Code != status || strings.Contains(w.Body.String(), name) || strings.Contains(w.Body.String(), "SQL") {
					t.Errorf("%s: got %d, want %d\n%s", line, w.Code, status, w.Body)
				}
			}
		}
		tellNothing(404, "GET /api/v1/runs/none", "POST /api/v1/findings/none/accept", "GET /runs/none", "GET /runs/none/report")
		pool, _ := db.Pool()
		for _, table := range []string{"runs", "schedules"} {
			_, err := pool.ExecContext(t.Context(), "ALTER TABLE "+table+" RENAME TO lost_"+table)
			succeeds(t, err)
		}
		tellNothing(503, "GET /api/v1/runs", "DELETE /api/v1/schedules/a", "GET /", "POST /schedules/a/delete")
		tellNothing(500, "GET /metrics")
		if !strings.Contains(log.String(), name) || !strings.Contains(log.String(), "SQL") {
			t.Errorf("the log has only %q", &log)
		}
	})
}

func TestEveryDescribedRouteNeedsTheToken(t *testing.T) {
	const token = "0123456789abcdef"
	s := serverOn(t, storetest.SQLite(t), Config{Token: token})
	description, err := openapi3.NewLoader().LoadFromData(s.ask("GET /api/v1/openapi-3.0.json", "", "Authorization", "Bearer "+token).Body.Bytes())
	succeeds(t, err)
	succeeds(t, description.Validate(t.Context()))
	lines := []string{"GET /", "GET /metrics", "GET /api/v1/openapi.json", "GET /static/../metrics", "GET /runs/..%2Fstatic%2Fa", "GET /runs/%2E%2E/signin"}
	for path, item := range description.Paths.Map() {
		for method := range item.Operations() {
			lines = append(lines, method+" "+strings.NewReplacer("{", "", "}", "").Replace(path))
		}
	}
	if description.Paths.Find("/api/v1/runs/{id}") == nil {
		t.Errorf("described are %q", lines)
	}
	const cookieName = cookiePrefix + "8070"
	expired, forged := s.cookieValue("old"), (&Server{}).cookieValue("new")
	succeeds(t, s.db.AddSession(t.Context(), s.sessionID(&http.Cookie{Value: forged}), time.Now().Add(time.Hour)))
	succeeds(t, s.db.AddSession(t.Context(), s.sessionID(&http.Cookie{Value: expired}), time.Now().Add(-time.Hour)))
	for _, line := range lines {
		for _, headers := range [][]string{nil, {"Authorization", "Bearer "}, {"Authorization", "Bearer " + token + "0"}, {"Cookie", cookieName + "=" + expired}, {"Cookie", cookieName + "=" + forged}} {
			if w := s.ask(line, "{}", headers...); w.Code != 401 {
				t.Errorf("%s with %q gives %d", line, headers, w.Code)
			}
		}
	}
	if w := s.ask("GET /runs?a=1", "", "Accept", "text/html"); w.Header().Get("Location") != "/signin?next=%2Fruns%3Fa%3D1" {
		t.Errorf("a browser is sent to %q", w.Header().Get("Location"))
	}
	w := s.ask("POST /signin", "token="+token+"%0A", "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(w.Header().Get("Set-Cookie"), ";")
	if s.ask("GET /api/v1/runs", "", "Cookie", cookie).Code != 200 || strings.Contains(cookie, token) || s.ask("GET /healthz", "").Code != 200 {
		t.Errorf("the cookie %q, or /healthz without it, does not work", cookie)
	}
}

func TestHostAndOrigin(t *testing.T) {
	address := storetest.SQLite(t)
	local, shared := serverOn(t, address, Config{}), serverOn(t, address, Config{Token: "t", URLs: []*url.URL{{Scheme: "https", Host: "gaprof.test"}}})
	for _, c := range []struct {
		header, value string
		local, shared bool
	}{
		{"Host", "LocalHost:1", true, true},
		{"Host", "[::1]:8070", true, true},
		{"Host", "192.0.2.1:8070", false, true},
		{"Host", "gaprof.test", false, true},
		{"Host", "localhost.other.test", false, false},
		{"Origin", "http://127.0.0.1:8070", true, true},
		{"Origin", "https://gaprof.test", false, true},
		{"Origin", "http://127.0.0.1:8080", false, false},
		{"Origin", "null", false, false},
		{"Sec-Fetch-Site", "same-site", false, false},
	} {
		for s, want := range map[*Server]bool{local: c.local, shared: c.shared} {
			w := s.ask("POST /api/v1/jobs/none/cancel", "", c.header, c.value, "Authorization", "Bearer t")
			if w.Code != map[bool]int{true: 404, false: 403}[want] || w.Header().Get("Content-Security-Policy") == "" {
				t.Errorf("%s: %s gives %d with the token %q", c.header, c.value, w.Code, s.config.Token)
			}
		}
	}
}

func TestARequestInFlightOutlastsTheStop(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	s := serverOn(t, storetest.SQLite(t), Config{})
	handler := s.Handler
	s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stop()
		handler.ServeHTTP(w, r)
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeeds(t, err)
	stopped := make(chan error)
	go func() { stopped <- s.Serve(ctx, listener) }()
	answer, err := http.Get("http://" + listener.Addr().String() + apiPrefix + "/runs")
	succeeds(t, err)
	succeeds(t, answer.Body.Close())
	succeeds(t, <-stopped)
	if answer.StatusCode != http.StatusOK {
		t.Errorf("got status %d", answer.StatusCode)
	}
}
