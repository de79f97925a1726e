package model

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
)

// maxRecords bounds memory: a new record pushes out the one that is this much older.
const maxRecords = 1 << 16

// App is a subject's state. It is not safe for concurrent use.
type App struct {
	endpoints map[string]*Endpoint
	luck      *rand.Rand
	records   map[int]*record
	lastID    int
	writes    int
}

type record struct {
	collection    string
	origin, items int
}

// Reply is a response, and the work that goes into it.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Call is the handler's, and nil if the request reached none.
	Call *Call
}

// NewApp returns an app with no data. The seed decides only the fact Luck.
func NewApp(endpoints []*Endpoint, seed uint64) *App {
	a := &App{endpoints: map[string]*Endpoint{}, luck: rand.New(rand.NewPCG(seed, 0))}
	for _, e := range endpoints {
		a.endpoints[e.Name()] = e
	}
	a.Reset()
	return a
}

// Reset forgets all writes.
func (a *App) Reset() {
	a.records, a.lastID, a.writes = map[int]*record{}, 0, 0
}

// Slot is the name under which a campaign saves the ids of a collection.
func Slot(collection string) string { return collection + "_id" }

// Response serves a request, whose body the caller has read.
func (a *App) Response(r *http.Request, body []byte) Reply {
	if r.Method == http.MethodPost && r.URL.Path == "/reset" {
		a.Reset()
		return reply(http.StatusOK, `{"ok":true}`)
	}
	e, named := a.route(r)
	if e == nil {
		return reply(http.StatusNotFound, `{"error":"not found"}`)
	}
	facts := Facts{Luck: a.luck.IntN(100), Writes: a.writes}
	if err := facts.readParams(e, r, body); err != nil {
		return reply(http.StatusBadRequest, fmt.Sprintf(`{"error":%q}`, err))
	}
	for _, cookie := range r.Cookies() {
		if kept, err := strconv.Atoi(cookie.Value); err == nil {
			facts[Cookie+"/"+cookie.Name] = kept
		}
	}
	if named != nil {
		facts[Origin], facts[Items] = named.origin, named.items
	}
	response := a.act(e, named, facts[e.Params[0].Name])
	response.Call = e.Handler.plan(facts)
	return response
}

// route returns a request's endpoint, and the record that its path names, if any.
func (a *App) route(r *http.Request) (*Endpoint, *record) {
	segments := strings.Split(r.URL.Path, "/")
	var named *record
	if len(segments) > 2 {
		id, _ := strconv.Atoi(segments[2]) // what is no number gives 0, which no record has
		named = a.records[id]
		if named == nil || named.collection != segments[1] {
			return nil, nil
		}
		segments[2] = "{" + Slot(segments[1]) + "}"
	}
	return a.endpoints[r.Method+" "+strings.Join(segments, "/")], named
}

func (a *App) act(e *Endpoint, named *record, first int) Reply {
	if e.Verb == http.MethodPost {
		a.writes++
	}
	response := reply(http.StatusOK, `{"ok":true}`)
	switch e.Role {
	case Create:
		a.lastID++
		a.records[a.lastID] = &record{collection: e.Path[1:], origin: first}
		delete(a.records, a.lastID-maxRecords)
		response.Body = fmt.Appendf(nil, `{"ok":true,"id":%d}`, a.lastID)
	case Append:
		named.items++
		response.Body = fmt.Appendf(nil, `{"ok":true,"items":%d}`, named.items)
	case Remember:
		response.Header.Set("Set-Cookie", fmt.Sprintf("%s=%d; Path=/", e.Path[1:], first))
	case Export:
		rows := strings.Repeat(`,{"state":"settled","amount":1250}`, first)
		response.Body = fmt.Appendf(nil, `{"ok":true,"rows":[%s]}`, strings.TrimPrefix(rows, ","))
	}
	return response
}

func reply(status int, body string) Reply {
	return Reply{Status: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)}
}
