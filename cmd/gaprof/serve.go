package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/jobs"
	"github.com/gaprof/gaprof/internal/server"
)

const (
	// tokenVariable is not GAPROF_TOKEN, which is where a stored campaign looks for a `token` that was typed into its file.
	tokenVariable = "GAPROF_SERVE_TOKEN"
	// minToken characters cannot be guessed over a network, if they are random.
	minToken    = 16
	maxKeepDays = 36_500
)

type serveFlags struct {
	workerFlags
	addr, webhook string
	urls          []string
	keepDays      int
}

func (c *cli) serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [CAMPAIGN...]",
		Short: "Serve the dashboard and the REST API, and run campaigns on request or on a schedule",
		Long: "Serve shows the stored runs, and launches new ones. The campaign files that are named here are trusted.\n" +
			"Those that are added through a page or the API are held to --allow-target and --allow-env.\n" +
			"On any address but loopback, it needs a token in " + tokenVariable + ".",
		Example: "  gaprof serve campaign.yaml\n  " + tokenVariable + "=... gaprof serve --addr :8070 --url https://gaprof.example.com --allow-target staging.example.com",
	}
	f.register(command)
	flags := command.Flags()
	flags.StringVar(&f.addr, "addr", defaultAddr, "the address to listen on")
	flags.StringSliceVar(&f.urls, "url", nil, "an address under which the server is reached, such as https://gaprof.example.com; may be repeated")
	flags.StringVar(&f.webhook, "webhook", "", "a URL that is told of each new regression (default $GAPROF_WEBHOOK)")
	flags.IntVar(&f.keepDays, "keep-days", 30, "prune the traces of runs that are older than this; 0 keeps them")
	command.RunE = func(command *cobra.Command, files []string) error {
		work, err := f.work(c, files)
		if err != nil {
			return err
		}
		access, err := f.access()
		if err != nil {
			return err
		}
		return c.serve(command.Context(), f.addr, work, access)
	}
	return command
}

func (f *serveFlags) work(c *cli, files []string) (jobs.Config, error) {
	config, err := f.config(c, files, 0)
	config.Serving, config.KeepTraces = true, time.Duration(f.keepDays)*24*time.Hour
	config.Webhook = strings.TrimSpace(cmp.Or(f.webhook, os.Getenv("GAPROF_WEBHOOK")))
	switch {
	case f.keepDays < 0 || f.keepDays > maxKeepDays:
		err = fault.Input("--keep-days must be from 0 to %d", maxKeepDays)
	case config.Webhook != "" && webAddress(config.Webhook) == nil:
		err = fault.Input("the webhook must be an http:// or https:// URL")
	}
	return config, err
}

// access refuses to serve anyone beyond this machine without a token.
func (f *serveFlags) access() (server.Config, error) {
	config := server.Config{Token: strings.TrimSpace(os.Getenv(tokenVariable))}
	host, _, err := net.SplitHostPort(f.addr)
	if err != nil {
		return config, fault.Input("--addr: %q is no address to listen on; write it like 127.0.0.1:8070", f.addr)
	}
	isLocal := server.IsLoopback(host)
	for _, text := range f.urls {
		u := webAddress(strings.TrimRight(text, "/"))
		if u == nil || u.User != nil || u.RequestURI() != "/" {
			return config, fault.Input("--url takes a scheme and a host with no path, such as https://gaprof.example.com")
		}
		config.URLs, isLocal = append(config.URLs, u), isLocal && server.IsLoopback(u.Hostname())
	}
	if (!isLocal || config.Token != "") && len(config.Token) < minToken {
		return config, fault.Input("a server that is reached from beyond loopback needs a token, and a token needs %d characters or more; "+
			"set one with `export %s=$(openssl rand -hex 16)`", minToken, tokenVariable)
	}
	return config, nil
}

// webAddress returns nil for what is no HTTP URL.
func webAddress(text string) *url.URL {
	if u, err := url.Parse(text); err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" {
		return u
	}
	return nil
}

func (c *cli) serve(ctx context.Context, addr string, work jobs.Config, access server.Config) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fault.Input("cannot listen: %w; choose another address with --addr", err)
	}
	defer listener.Close()
	// The name in --addr is one under which it is reached, and the port may have been left to the system.
	host, _, _ := net.SplitHostPort(addr)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	own := &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	access.URLs, access.Log = append(access.URLs, own), work.Log
	work.Link = access.URLs[0].String()
	if work.Store, err = c.openStore(ctx, true); err != nil {
		return err
	}
	defer work.Store.Close()
	service, err := jobs.Open(ctx, work)
	if err != nil {
		return err
	}
	fmt.Fprintln(c.stderr, "serving on", own)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return service.Run(ctx) })
	both.Go(func() error { return server.New(service, access).Serve(ctx, listener) })
	return both.Wait()
}

// defaultAddr is where the dashboard is served unless --addr says otherwise.
const defaultAddr = "127.0.0.1:8070"
