// The app has a planted case for each analysis of waits and allocations, and a look-alike. A comment
// of the form "is NAME" marks a line that the tests expect to be named, or not to be.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime"

	"planted/memory"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:0", "")
	flag.Parse()
	runtime.GOMAXPROCS(2)
	for path, work := range map[string]func(slow bool){
		"/price": price, "/reprice": reprice, "/stock": stock, "/job": job, "/lookup": lookup, "/render": render,
		"/report": memory.Report, "/track": memory.Track, "/recent": memory.Recent, "/history": memory.History,
	} {
		http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			work(r.URL.Query().Get("slow") == "1")
			fmt.Fprintln(w, "done")
		})
	}
	http.HandleFunc("/rate", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, runtime.MemProfileRate) })
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
