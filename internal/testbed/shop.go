package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gaprof/gaprof/examples"
	"github.com/gaprof/gaprof/internal/campaign"
)

// Shop builds and starts the bundled shop, and returns it with its campaign.
func Shop(ctx context.Context, only []string) (app *App, c *campaign.Campaign, err error) {
	dir, err := os.MkdirTemp("", "gaprof-demo-")
	if err != nil {
		return nil, nil, err
	}
	program, err := BuildShop(ctx, dir)
	if err == nil {
		app, c, err = StartShop(program, only)
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, nil, err
	}
	app.scratch = dir
	return app, c, nil
}

// WriteShop writes the shop into dir, as a module.
func WriteShop(dir string) error {
	source, err := fs.Sub(examples.Shop, "shop")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, source); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module shop\n\ngo 1.26\n"), 0o666)
}

// BuildShop writes the shop into dir, and builds it there.
func BuildShop(ctx context.Context, dir string) (program string, err error) {
	if err := WriteShop(dir); err != nil {
		return "", err
	}
	if program, err = Build(ctx, dir); err != nil {
		return "", fmt.Errorf("cannot build the shop: %w", err)
	}
	return program, nil
}

// StartShop starts a shop that has been built, and loads the campaign that lies beside it.
func StartShop(program string, only []string) (*App, *campaign.Campaign, error) {
	app, err := Start(program, map[string]string{"SHOP_PASSWORD": rand.Text()})
	if err != nil {
		return nil, nil, err
	}
	c, err := campaign.Load(filepath.Join(filepath.Dir(program), "campaign.yaml"), campaign.Options{Env: app.Env, Only: only})
	if err != nil {
		app.Close()
		return nil, nil, err
	}
	return app, c, nil
}
