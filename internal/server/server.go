// Package server puts a jobs.Service on HTTP: the REST API, the dashboard's pages, /healthz and /metrics.
// Every request passes the checks in guard.go first.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/jobs"
	"github.com/gaprof/gaprof/internal/store"
)

const (
	// maxBody leaves room for the largest campaign when each of its bytes is escaped in a form.
	maxBody = 3*jobs.MaxSource + 1<<16
	// closeTimeout is how long the requests in flight get when the server stops.
	closeTimeout = 5 * time.Second
)

// Config says who may use a server.
type Config struct {
	// Token is asked of every request. Without one, the server answers only under the names of loopback.
	Token string
	// URLs are the origins under which it is reached, beside loopback and its IP addresses.
	URLs []*url.URL
	// Log may be nil.
	Log *slog.Logger
}

// Server is an http.Handler.
type Server struct {
	http.Handler
	service *jobs.Service
	db      *store.Store
	config  Config
	log     *slog.Logger
}

// New returns the server of a service, which the caller runs.
func New(service *jobs.Service, c Config) *Server {
	s := &Server{service: service, db: service.Store, config: c, log: cmp.Or(c.Log, slog.New(slog.DiscardHandler))}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.health)
	mux.Handle("GET /metrics", s.metrics())
	s.api(mux)
	s.pages(mux)
	s.Handler = s.guard(mux)
	return s
}

// Serve answers on a listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if server.Shutdown(closing) != nil {
		return server.Close()
	}
	return nil
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), closeTimeout)
	defer cancel()
	if s.db.Ping(ctx) != nil {
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// statusOf returns the HTTP status of an error from the service or the store.
func statusOf(err error) int {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, store.ErrConflict):
		return http.StatusConflict
	case fault.IsInput(err):
		return http.StatusUnprocessableEntity
	}
	return http.StatusServiceUnavailable
}
