// Command shop is a small web store with performance defects planted in it, for
// gaprof to find. README.md lists them.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof" // registers on http.DefaultServeMux, which only -pprof serves
	"os"
	"time"
)

// defaultPassword is the customer's password unless SHOP_PASSWORD gives another.
const defaultPassword = "window-shopper"

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "serve the shop on this `address`; port 0 picks a free one")
	pprofAddr := flag.String("pprof", "", "serve /debug/pprof on this `address`")
	flag.Parse()
	log.Fatal(run(*addr, *pprofAddr))
}

// run serves until a listener fails.
func run(addr, pprofAddr string) error {
	store, err := newStore(cmp.Or(os.Getenv("SHOP_PASSWORD"), defaultPassword))
	if err != nil {
		return err
	}
	failed := make(chan error, 2)
	if err := listen("listening", addr, store.routes(), failed); err != nil {
		return err
	}
	if pprofAddr != "" {
		if err := listen("pprof", pprofAddr, http.DefaultServeMux, failed); err != nil {
			return err
		}
	}
	return <-failed
}

func listen(label, addr string, handler http.Handler, failed chan<- error) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Printf("%s on http://%s\n", label, listener.Addr())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { failed <- server.Serve(listener) }()
	return nil
}
