// Command gaprof searches a web app for the inputs that make it slow, and names the method to blame.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/gaprof/gaprof/internal/agent"
)

func main() {
	agent.RunHook()
	// One interrupt stops cleanly, with results. A second one finds the default handler back, and ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
