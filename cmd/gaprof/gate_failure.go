package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// noteTimeout bounds the last write of a gate that has failed, or was interrupted.
const noteTimeout = 10 * time.Second

// noteFailedGate makes sure that `report` will not show an earlier run in the place of a gate that has stored no verdict.
func (c *cli) noteFailedGate(ctx context.Context, failure error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteTimeout)
	defer cancel()
	if c.storeFailure(ctx, failure) == nil {
		return
	}
	// The marker is empty, since the disk may be full. Its time says when the gate ended.
	_ = os.Remove(c.markerPath())
	if file, err := os.OpenFile(c.markerPath(), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written
	}
}

func (c *cli) storeFailure(ctx context.Context, failure error) error {
	db, err := c.openStore(ctx, false)
	if err != nil {
		return err
	}
	defer db.Close()
	id := cmp.Or(c.gateID, engine.NewID())
	if verdict, err := db.Gate(ctx, id); verdict != nil || err != nil {
		return err
	}
	// A fault in the campaign may quote a secret that nothing has recognised yet, so its text is not stored.
	reason := "the gate did not start; its log says what is wrong with its flags or its campaign"
	if c.gateRedact != nil {
		reason = "the gate ended without a verdict: " + c.gateRedact(failure.Error())
	}
	return db.BeginGate(ctx, id, "gate", reason)
}

// markerPath names the file which says that a gate could not write to this database.
func (c *cli) markerPath() string {
	folder, _ := os.Getwd() // without it, gates in several folders only share a marker
	sum := sha256.Sum256(fmt.Append(nil, os.Getuid(), folder, "\x00", c.storeAddress()))
	return filepath.Join(os.TempDir(), fmt.Sprintf("gaprof-failed-gate-%.8x", sum))
}

// storedReport is Store.Report, unless a gate has since failed to write to the database.
func (c *cli) storedReport(ctx context.Context, db *store.Store, prefix string) (*result.Run, *result.Gate, error) {
	run, gate, err := db.Report(ctx, prefix)
	marker, statErr := os.Stat(c.markerPath())
	if err != nil || prefix != "" || statErr != nil || marker.ModTime().Before(run.Started) {
		return run, gate, err
	}
	gate = result.Unfinished("the latest gate could not write to the database, and so has no verdict; see its log")
	gate.Campaign, gate.Started = run.Campaign, marker.ModTime().UTC()
	return gate.StandIn(), gate, nil
}
