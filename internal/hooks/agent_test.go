//go:build unix

package hooks

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	client "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/traces"
)

// fakeHook returns a connection to a new agent, and a client of its side port.
func fakeHook(t *testing.T) (net.Conn, *client.Client) {
	a, _, err := start("127.0.0.1:0", "", io.Discard)
	must(t, err)
	t.Cleanup(a.close)
	greet := func(key string) (net.Conn, error) {
		conn, err := net.Dial("unix", a.hooks.Addr().String())
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		fmt.Fprintf(conn, `{"event":"hello","key":%q,"runtime":"node","pid":2}`+"\n"+`{"event":"serving"}`+"\n", key)
		_, err = conn.Read(make([]byte, 1))
		return conn, err
	}
	if _, err := greet("wrong"); err == nil {
		t.Error("a connection without the key was accepted")
	}
	conn, err := greet(a.key)
	must(t, err)
	a.drain()
	a.mu.Lock()
	address := a.side.Addr().String()
	a.mu.Unlock()
	c, err := client.Dial(t.Context(), []string{"http://" + address}, "")
	must(t, err)
	t.Cleanup(func() { c.Close() })
	return conn, c
}

func collectOne(t *testing.T, c *client.Client) *traces.Evidence {
	t.Helper()
	found, err := c.Collect(t.Context(), []uint64{10})
	must(t, err)
	return found[0]
}

func TestTheSlowestExecutionIsTheExample(t *testing.T) {
	conn, c := fakeHook(t)
	fmt.Fprintln(conn, `{"event":"begin","request":1,"tag":"a;examples"}`)
	for i, spent := range []int{5, 90, 7} {
		fmt.Fprintf(conn, `{"event":"start","request":1,"operation":%d,"kind":"postgres","text":"SELECT $1%s","values":[%[1]d]}`+"\n", i, strings.Repeat(" ", 100_000))
		fmt.Fprintf(conn, `{"event":"stop","request":1,"operation":%d,"time":%d,"rows":1}`+"\n", i, spent)
	}
	fmt.Fprintln(conn, `{"event":"stop","request":1,"operation":0,"time":1,"rows":4}`+"\n"+`{"event":"end","request":1}`)
	seen := collectOne(t, c)
	if s := seen.SQL[0]; len(seen.SQL) != 1 || s.Text != "SELECT ?" || s.Calls != 3 || s.Rows != 7 || s.Time != 103 || s.Example.Args[0] != int64(1) {
		t.Errorf("got %+v", seen.SQL)
	}
}

func TestAKilledWorkerLeavesWhatItWasDoing(t *testing.T) {
	conn, c := fakeHook(t)
	fmt.Fprintln(conn, `{"event":"begin","request":1,"tag":"a"}`)
	fmt.Fprintln(conn, `{"event":"start","request":1,"operation":2,"kind":"mysql","text":"SELECT \"hidden\"","values":[1]}`)
	conn.Close()
	var seen *traces.Evidence
	await(t, "the request to end", func() string { return "" }, func() bool {
		seen = collectOne(t, c)
		return !seen.Running
	})
	if s := seen.SQL[0]; s.Text != "SELECT ?" || s.Time <= 0 || s.Example != nil {
		t.Errorf("got %+v", s)
	}
}

func TestStatementsAreBoundedButAllCounted(t *testing.T) {
	conn, c := fakeHook(t)
	fmt.Fprintln(conn, `{"event":"begin","request":1,"tag":"a"}`)
	for i := range maxStatements + 50 {
		fmt.Fprintf(conn, `{"event":"start","request":1,"operation":%d,"kind":"sql","text":"SELECT c%[1]d"}`+"\n", i)
	}
	if all := collectOne(t, c).SQL; len(all) != maxStatements+1 || all[maxStatements].Calls != 50 {
		t.Errorf("got %d statements, ending in %+v", len(all), all[len(all)-1])
	}
}

func TestAGarbledEventWithdrawsTheEvidence(t *testing.T) {
	conn, c := fakeHook(t)
	fmt.Fprintln(conn, `{"event":"begin","request":1,"tag":"a"}`+"\n"+`{"event":"sta`+"\n"+`{"event":"end","request":1}`)
	if seen := collectOne(t, c); seen != nil {
		t.Errorf("got %+v", seen)
	}
}

func TestCallsLoseTheirValues(t *testing.T) {
	for call, want := range map[string]string{
		"GET //api.test:443/api/v2/users/ann/keys":      "GET api.test/api/v2/users/?",
		"POST https://ann:pw@chat.test/bot12:AAH/send":  "POST chat.test/?",
		"GET http://search.test:9200/_search?q=ann#top": "GET search.test:9200/_search",
		"GET //host.test/%zz":                           "GET ?",
	} {
		if got := callText(call); got != want {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}

func TestExamplesAreInTheDatabasesSyntax(t *testing.T) {
	for _, c := range []struct {
		kind, text, values string
		want               *traces.Example
	}{
		{"postgres%", "%(b)s LIKE 'x%%' || %(a)s", `{"a":1.5,"b":null}`, &traces.Example{Text: "$1 LIKE 'x%' || $2", Args: []any{nil, 1.5}}},
		{"sqlite%", "%s, %s", `[9007199254740993,true]`, &traces.Example{Text: "?, ?", Args: []any{int64(9007199254740993), true}}},
		{"sqlite", ":a LIKE '%s'", `{"a":"x"}`, &traces.Example{Text: ":a LIKE '%s'", Args: []any{sql.Named("a", "x")}}},
		{"postgres", "ANY($1)", `[[1,"a\"b",null]]`, &traces.Example{Text: "ANY($1)", Args: []any{`{"1","a\"b",NULL}`}}},
		{"postgres", "$1", `[{"type":"Buffer"}]`, nil},
	} {
		if got := exampleOf(&event{Kind: c.kind, Text: c.text, Values: []byte(c.values)}); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.text, got, c.want)
		}
	}
}
