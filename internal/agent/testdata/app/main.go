// Command app has a route for each thing that the agent must follow.
// It prints its URL, and ends when its standard input does.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
)

var routes = map[string]func(w http.ResponseWriter, n int){
	"/loops":      loops,
	"/recursion":  recursion,
	"/chain":      chain,
	"/goroutines": goroutines,
	"/panic":      panics,
	"/iterators":  iterators,
	"/names":      names,
	"/needle":     needle,
	"/sql":        queries,
	"/outgoing":   outgoing,
	"/library":    library,
	"/stuck":      stuck,
	"/release":    release,
	"/spin":       spin,
	"/cost":       cost,
	"/cost/if":    costOfBranches,
	"/cost/loop":  costOfLoop,
	"/shapes":     shapes,
	"/branches":   branches,
}

type router struct{}

func (router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(r.FormValue("n"))
	routes[r.URL.Path](w, n)
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	address = listener.Addr().String()
	fmt.Fprintf(os.Stderr, "app: listening on http://%s\n", listener.Addr())
	go http.Serve(listener, router{})
	io.Copy(io.Discard, os.Stdin)
}
