package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

// telltale is part of every value in this file that must stay hidden.
const telltale = "q7x4"

// recordID is as random as a token, and must stay readable.
const recordID = "JpgK8mYvG2fQ4sT9aBcDeF"

// wantNoLeak looks for the telltale in output, and in a database with its generations unpacked.
func wantNoLeak(t *testing.T, db string, outputs ...any) {
	t.Helper()
	places := map[string]string{"the output": fmt.Sprint(outputs...)}
	files, _ := filepath.Glob(db + "*")
	for _, name := range files {
		data, _ := os.ReadFile(name) // the journal may have gone since
		places[name] = string(data)
	}
	if files != nil {
		places["a generation"] = generationsOf(t, db)
	}
	for place, text := range places {
		if i := strings.Index(text, telltale); i >= 0 {
			t.Errorf("%s holds %q", place, text[max(0, i-80):min(len(text), i+30)])
		}
	}
}

func generationsOf(t *testing.T, file string) string {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var packed []byte
	// Compressed frames may follow each other.
	if err := db.QueryRow("SELECT unhex(group_concat(hex(data), '')) FROM generations").Scan(&packed); err != nil {
		t.Fatal(err)
	}
	decoder, _ := zstd.NewReader(nil) // it fails only for bad options
	defer decoder.Close()
	unpacked, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(unpacked)
}

// peopleApp lists people, and is slow for one of them. It takes only the values that it gave out.
type peopleApp struct {
	isReversed atomic.Bool
	slowSeen   atomic.Int64
}

func (a *peopleApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	people := []string{`{"email": "ann.q7x4@example.org"}`, `{"email": "bob+q7x4@example.org"}`}
	if a.isReversed.Load() {
		slices.Reverse(people)
	}
	query := r.URL.Query()
	switch path := strings.TrimPrefix(r.URL.Path, "/t/acme-q7x4"); {
	case path == r.URL.Path || r.Header.Get("X-Auth-Key") != "typed-q7x4":
		w.WriteHeader(http.StatusUnauthorized)
	case path == "/people":
		fmt.Fprintf(w, `{"items": [%s]}`, strings.Join(people, ","))
	case path == "/albums":
		fmt.Fprintf(w, `{"items": [{"id": %q, "owner": "cy.q7x4@example.org", "link": "Lq7x4mWvZ9Kp0Aa1Bb2Cc3Dd"}]}`, recordID)
	case path == "/albums/"+recordID+"/Lq7x4mWvZ9Kp0Aa1Bb2Cc3Dd" && query.Get("owner") == "cy.q7x4@example.org" && query.Get("sig") == "s-q7x4":
		if query.Get("who") == "bob+q7x4@example.org" && query.Get("key") == "title" {
			a.slowSeen.Add(1)
			time.Sleep(planted)
		}
		fmt.Fprint(w, `{"items": [1]}`)
	default:
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, `{"error": "no %s for eve.q7x4@example.org", "pw": "q7x4"}`, r.RequestURI)
	}
}

const peopleCampaign = `headers: {X-Auth-Key: typed-q7x4}
values: {who: {get: /people, pick: "$.items[*].email"}}
requests:
  - get: /albums
    save: {album: "$.items[*].id", owner: "$.items[*].owner", link: "$.items[*].link"}
  - get: /albums/{album}/{link}?who={who}&owner={owner}&sig=s-q7x4
    query: {key: [date, title]}
    required: [key]
`

func TestPrivateValuesAreFoundAgainAndNeverStored(t *testing.T) {
	need.Program(t, "curl")
	need.Program(t, "jq")
	t.Setenv("TENANT", "acme-q7x4")
	app := new(peopleApp)
	file, db := campaignFile(t, mockApp(t, app.ServeHTTP).URL+"/t/${TENANT}", peopleCampaign)
	ran := gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--requests", "300", "--json").has(t, recordID, "key=title")
	f := document[result.Run](t, ran).Findings[0]

	line, before := exec.Command("sh", "-c", f.Curl), app.slowSeen.Load()
	line.Dir, line.Env = t.TempDir(), append(os.Environ(), "GAPROF_X_AUTH_KEY=typed-q7x4", "GAPROF_SIG=s-q7x4")
	if out, err := line.CombinedOutput(); err != nil || app.slowSeen.Load() != before+1 {
		t.Errorf("%s did not send the slow request: %v\n%s", f.Curl, err, out)
	}

	// The slow person is found again where the list has another order.
	app.isReversed.Store(true)
	replayed := gaprof(t, 1, "replay", f.ID, "--db", db, "--json")
	wantNoLeak(t, db, ran, replayed, gaprof(t, 0, "report", "--format", "har", "--db", db), gaprof(t, 0, "report", "--format", "html", "--db", db))
}

func TestCheckQuotesIDsButNoSecrets(t *testing.T) {
	t.Setenv("BASE", mockApp(t, new(peopleApp).ServeHTTP).URL+"/t/acme-q7x4")
	t.Setenv("MAPS", "m q7x4/x")
	file, db := campaignFile(t, "${BASE}", "headers: {X-Auth-Key: typed-q7x4}\nrequests: [{get: '/memos/"+recordID+"?k=${MAPS}'}]")
	wantNoLeak(t, db, gaprof(t, 1, "check", file).has(t, "/memos/"+recordID+"?k=${MAPS} for ***", "/${BASE#*//*/}"))
}

func TestAFailingResetIsQuotedWithoutSecrets(t *testing.T) {
	t.Setenv("DATABASE", "postgres://app:q7x4@127.0.0.1/app")
	t.Setenv("BUCKET", "files-q7x4")
	t.Setenv("PGPASSWORD", "inherited-q7x4")
	file, db := campaignFile(t, mockApp(t, slowSort).URL, `requests: [{get: /}]
reset: 'echo "no table users in ${DATABASE} or ${BUCKET}: $PGPASSWORD, $(echo $DATABASE | cut -c 16-19)"; exit 1'`)
	failed := gaprof(t, 3, "run", file, "--db", db).has(t, "no table users in ${DATABASE} or ${BUCKET}: ${PGPASSWORD}, ***")
	wantNoLeak(t, db, failed)
}
