package measure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// statementSource gives each tagged request the statements of its path.
type statementSource struct {
	byPath map[string][]string
	served sync.Map
}

func (*statementSource) Tag(id uint64) (string, string) { return "Trace", strconv.FormatUint(id, 10) }
func (*statementSource) Close() error                   { return nil }
func (*statementSource) About() source.About {
	return source.About{Source: result.Source{Name: "agent", SQL: true}}
}

func (s *statementSource) serve(_ http.ResponseWriter, r *http.Request) {
	seen := &traces.Evidence{}
	for _, text := range slices.Concat([]string{"SELECT * FROM users"}, s.byPath["*"], s.byPath[r.URL.Path]) {
		seen.SQL = append(seen.SQL, traces.Statement{Text: text, Node: -1, Calls: 1, Rows: 1})
	}
	s.served.Store(r.Header.Get("Trace"), seen)
}

func (s *statementSource) Collect(_ context.Context, ids []uint64) (found []*traces.Evidence, _ error) {
	for _, id := range ids {
		stored, _ := s.served.LoadAndDelete(strconv.FormatUint(id, 10))
		seen, _ := stored.(*traces.Evidence)
		found = append(found, seen)
	}
	return found, nil
}

// fakeSampler sees one method in each window, until it fails.
type fakeSampler struct {
	source.Windows
	err error
}

func (*fakeSampler) Close() error { return nil }
func (*fakeSampler) About() source.About {
	return source.About{Source: result.Source{Name: "jvm", Sampled: true}}
}
func (s *fakeSampler) Begin(context.Context, uint64) error { return s.err }
func (s *fakeSampler) End(_ context.Context, id uint64) error {
	var sum traces.Stacks
	sum.Add([]*traces.Method{{Name: "render"}}, time.Millisecond, false)
	s.Keep(id, sum.Trace())
	return nil
}

func TestTwoSourcesEachGiveTheirPart(t *testing.T) {
	exact, sampler := &statementSource{}, &fakeSampler{}
	b := started(t, twoReads, exact.serve)
	b.Trace(exact, sampler)
	if about := b.About(); about.Name != "agent" || about.Sampler != "jvm" || !about.Sampled || !about.SQL {
		t.Errorf("together they are %+v", about)
	}
	parts := func() (text string) {
		records, err := b.Measure(t.Context(), b.times(1, 0, 1, 0))
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range records[0].Steps {
			text += fmt.Sprintf("%d %t, ", len(m.SQL), m.Profile != nil)
		}
		return text
	}
	if got := parts(); got != "1 true, 1 true, 1 true, " {
		t.Errorf("statements and profiles: %s", got)
	}
	sampler.err = errors.New("detached")
	got := parts()
	if _, samples := b.Sampling(); got != "1 false, 1 false, 1 false, " || samples || len(b.warnings) != 1 {
		t.Errorf("after the sampler's failure: %s with the warnings %q", got, b.warnings)
	}
}

func TestChangesIn(t *testing.T) {
	for text, want := range map[string]string{
		`UPDATE entries SET status=?, changed_at=now() WHERE user_id=? AND id=ANY(?)`:      "[{updates entries}]",
		`UPDATE "messages" SET "read_at" = ? WHERE id = ?`:                                 "[{updates messages}]",
		"/* app */ insert or ignore into `views`(a) values (?)":                            "[{inserts into views}]",
		`WITH gone AS (DELETE FROM carts WHERE id = ? RETURNING *) SELECT * FROM gone`:     "[{deletes from carts}]",
		`DELETE FROM sessions WHERE user_id = ?`:                                           "[{deletes from sessions}]",
		`INSERT INTO blogs (a) VALUES (?)`:                                                 "[{inserts into blogs}]",
		`SELECT * FROM a FOR UPDATE`:                                                       "[]",
		`WITH a AS (SELECT updated FROM b) SELECT * FROM a`:                                "[]",
		`UPDATE "django_session" SET "session_data" = ? WHERE session_key = ?`:             "[]",
		`INSERT INTO audit_log (a) VALUES (?) ON CONFLICT (a) DO UPDATE SET b = ?`:         "[]",
		`DELETE FROM sessions WHERE expires < ?`:                                           "[]",
		`UPDATE "tokens" SET "updated_on" = ? WHERE "tokens"."user_id" = ? AND action = ?`: "[]",
		`UPDATE api_keys SET last_used_at=now() WHERE user_id=?`:                           "[]",
	} {
		if got := fmt.Sprint(changesIn(traces.Statement{Text: text, Calls: 1, Rows: 1}, true)); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
	const replaces = "DELETE FROM tokens WHERE user_id = ?"
	if changesIn(traces.Statement{Text: replaces, Calls: 1}, true) != nil || changesIn(traces.Statement{Text: replaces, Calls: 1, Rows: 1}, true) == nil {
		t.Error("deleting a token is a change only if there was one")
	}
	if changesIn(traces.Statement{Text: "UPDATE posts SET updated_at = ?", Calls: 1, Rows: 70}, true) == nil {
		t.Error("touching many rows passed for a login's last use")
	}
}

func TestAReadThatWritesIsSentOnce(t *testing.T) {
	const marks, counts = "UPDATE entries SET status = ?", "INSERT INTO hits (path) VALUES (?)"
	const reads = "requests: [{get: /a}, {get: /b}, {get: /c}, {get: /d}, {get: /e}, {get: /f}, {post: /g}]\n"
	for name, c := range map[string]struct {
		campaign string
		byPath   map[string][]string
		off      string
	}{
		"its own write":                  {reads, map[string][]string{"/a": {marks}, "/g": {marks}}, "/a"},
		"a handler that two routes have": {reads, map[string][]string{"/a": {marks}, "/b": {marks}}, "/a /b"},
		"a row that every request adds":  {reads, map[string][]string{"*": {counts}}, ""},
		"both":                           {reads, map[string][]string{"*": {counts}, "/c": {marks}}, "/c"},
		"a user's first token and preferences": {reads, map[string][]string{"/a": {
			"INSERT INTO tokens (user_id) VALUES (?)", "UPDATE user_preferences SET others = ?",
		}}, ""},
		"allowed": {reads + "allow: [GET /a]", map[string][]string{"/a": {marks}}, ""},
	} {
		exact := &statementSource{byPath: c.byPath}
		b := started(t, c.campaign, exact.serve)
		b.Trace(exact)
		b.outcomes(t, b.times(3, 0, 0, 1, 0, 1, 2, 2, 3, 4, 5, 6, 6))
		var once, off []string
		for _, path := range strings.Fields("/a /b /c /d /e /f /g") {
			if b.seen(path) == 1 {
				once = append(once, path)
			}
		}
		for _, o := range b.Off() {
			off = append(off, strings.TrimPrefix(o.Endpoint, "GET "))
			if !strings.HasPrefix(o.Reason, "a read that updates entries;") {
				t.Errorf("%s: %s", name, o.Reason)
			}
		}
		if strings.Join(once, " ") != c.off || strings.Join(off, " ") != c.off {
			t.Errorf("%s: %v were sent once, and %v are off; want %s", name, once, off, c.off)
		}
	}
}

func TestAWriteThatWasStoredKeepsItsReadOff(t *testing.T) {
	exact := &statementSource{}
	b := started(t, twoReads, exact.serve)
	b.Trace(exact)
	seen := traces.Evidence{SQL: []traces.Statement{{Text: "DELETE FROM carts"}}}
	b.NoteWrites(b.seq(1), []traces.Measurement{{Outcome: traces.Useful, Evidence: seen}})
	b.outcomes(t, []workload.Sequence{b.seq(0, 1)})
	if b.seen("/a") != 1 || b.seen("/b") != 0 {
		t.Errorf("sent %v", b.paths)
	}
}
