// Command planted has a route for each planted case, and for each innocent look-alike.
// A comment "want" marks each line that an analysis must name, with the waste if there is one.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"
)

type input struct {
	n           int
	mode, style string
}

var routes = map[string]func(input) int{
	"branch": branch, "caller": caller, "path": path, "sizeOnly": sizeOnly,
	"pairs": pairs, "search": search, "shortSearch": shortSearch, "rare": rare, "frequent": frequent, "rareButSlow": rareButSlow,
	"maximum": maximum, "sameArguments": sameArguments, "sameKeys": sameKeys, "samePattern": samePattern, "newArguments": newArguments,
	"stateful": stateful, "overwritten": overwritten, "readBetween": readBetween, "ownRows": ownRows,
	"sameResult": sameResult, "sameIndex": sameIndex, "newResult": newResult,
}

func main() {
	addr := flag.String("addr", "", "where to serve")
	flag.Parse()
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	for name, route := range routes {
		http.HandleFunc("/"+name, func(w http.ResponseWriter, r *http.Request) {
			n, _ := strconv.Atoi(r.FormValue("n"))
			fmt.Fprintln(w, route(input{n, r.FormValue("mode"), r.FormValue("style")}))
		})
	}
	log.Fatal(http.Serve(listener, nil))
}

const pause = 30 * time.Millisecond

func branch(in input) (length int) {
	if in.n > 50 { // The slow request takes it and its twin does not, by coincidence.
		length = len(fmt.Sprint(in.n))
	}
	if in.mode == "deep" { // want branch
		time.Sleep(pause)
		if in.n > 0 { // It is true only in slow runs, and so are all that reach it.
			length++
		}
	}
	return length
}

func caller(in input) int {
	switch in.mode {
	case "deep": // want caller
		return callee(in)
	}
	return 0
}

func callee(in input) int {
	if time.Sleep(pause); in.style == "bold" {
		return 1
	}
	return 0
}

func path(in input) int {
	steps := 0
	if in.mode == "deep" {
		steps++
	}
	if in.n > 50 {
		in.n = 50
	}
	if in.style == "bold" { // want path
		steps++
	}
	time.Sleep(time.Duration(steps/2) * pause)
	return in.n
}

func sizeOnly(in input) int {
	if in.mode == "deep" {
		in.style = ""
	}
	time.Sleep(time.Duration(in.n) * pause / 100)
	return len(in.style)
}
