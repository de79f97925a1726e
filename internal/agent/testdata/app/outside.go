package main

import (
	"io"
	"net/http"
	"regexp/syntax"
	"runtime/pprof"
	"strings"
)

// address is the app's own.
var address string

func outgoing(_ http.ResponseWriter, n int) {
	for range n {
		must(http.Get("http://" + address + "/loops?key=secret")).Body.Close()
	}
}

// library spends its time in a recursion of the standard library, deeper than the runtime's
// profiles go, and in a goroutine of its own. If n is 1, the app takes a profile meanwhile.
func library(_ http.ResponseWriter, n int) {
	if n == 1 {
		must(0, pprof.StartCPUProfile(io.Discard))
		defer pprof.StopCPUProfile()
	}
	tree := must(syntax.Parse(strings.Repeat("(", 900)+strings.Repeat(")", 900), syntax.Perl))
	done := make(chan bool)
	go func() {
		simplify(tree)
		close(done)
	}()
	<-done
}

func simplify(tree *syntax.Regexp) {
	for range 2000 {
		tree.Simplify()
	}
}
