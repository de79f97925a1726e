// Command app has parameters that reach a hotspot in different ways. A comment "+name" marks a
// line that must be in that parameter's trail, and "-name" one that only looks as if it should.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	addr   = flag.String("addr", "", "")
	cached = flag.String("cache", "", "")
)

func main() {
	flag.Parse()
	http.HandleFunc("/list", list)
	http.HandleFunc("/report", report)
	http.HandleFunc("/batch", batch)
	http.HandleFunc("/hidden", hidden)
	http.HandleFunc("/nap", nap)
	log.Fatal(http.ListenAndServe(*addr, nil))
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

type page struct{ limit, width int }

type renderer interface{ render(*page) }

type table struct{}

var style renderer = table{}

func list(w http.ResponseWriter, r *http.Request) {
	p := &page{}
	p.width = number(r.FormValue("width")) // -limit
	p.limit = number(r.FormValue("limit")) // +limit
	fmt.Fprint(w, p.limit)                 // -limit
	style.render(p)
}

func (table) render(p *page) {
	for range p.width { // -limit
		time.Sleep(time.Microsecond)
	}
	rows := make([]int, p.limit) // +limit
	for range rows {             // +limit
		time.Sleep(time.Millisecond)
	}
}

func report(w http.ResponseWriter, r *http.Request) {
	format := r.URL.Query()["format"][0] // +format
	if len(format) > 10 {                // -format
		http.Error(w, "too long", http.StatusBadRequest)
		return
	}
	if format == "csv" { // -format
		fmt.Fprint(w, "a,b")
	}
	if isFull(format) { // +format
		rebuild() // +format
	}
	fmt.Fprint(w, "done")
}

func isFull(format string) bool {
	for _, full := range []string{"full", "all"} {
		if format == full { // +format
			return true
		}
	}
	return false
}

func rebuild() { time.Sleep(30 * time.Millisecond) }

func batch(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Count int `json:"copies"`
		Note  string
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	var text strings.Builder
	emit(text.String())                                // -copies
	text.WriteString(strings.Repeat("x ", body.Count)) // +copies
	fmt.Fprint(w, "done", body.Note)                   // -copies
	emit(text.String())                                // +copies
}

func emit(text string) {
	for range strings.Fields(text) { // +copies
		time.Sleep(time.Millisecond)
	}
}

var shelf sync.Map

func hidden(w http.ResponseWriter, r *http.Request) {
	delay := r.FormValue("delay") // +delay
	shelf.Store(0, delay)         // +delay
	pause()
	fmt.Fprint(w, "done")
}

func pause() {
	delay, _ := shelf.Load(0)
	time.Sleep(time.Duration(number(delay.(string))) * time.Millisecond) // -delay
}

func nap(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("deep") == "yes" && *cached == "off" {
		rebuild()
	}
	fmt.Fprint(w, "done")
}
