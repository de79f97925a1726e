// Command seed creates a PocketBase data folder that holds a blog, with the same content every time.
//
//	PB_PASSWORD=... go run ./seed [-indexes] DIR
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pocketbase/pocketbase/core"
	_ "github.com/pocketbase/pocketbase/migrations" // creates the system tables and the users collection
)

func main() {
	indexes := flag.Bool("indexes", false, "add the indexes on comments(post) and posts(created), which fix the slow queries")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: PB_PASSWORD=... seed [-indexes] DIR")
		os.Exit(2)
	}
	if err := seed(flag.Arg(0), os.Getenv("PB_PASSWORD"), *indexes); err != nil {
		fmt.Fprintln(os.Stderr, "seed:", err)
		os.Exit(1)
	}
	fmt.Printf("%s holds %d users, %d tags, %d posts and %d comments\n", flag.Arg(0), userCount, tagCount, postCount, commentCount)
}

func seed(dir, password string, indexes bool) (err error) {
	if len(password) < 8 {
		return errors.New("set PB_PASSWORD to the users' password, of at least 8 characters")
	}
	if _, err := os.Stat(filepath.Join(dir, "data.db")); err == nil {
		return fmt.Errorf("%s already holds a database; name a new folder", dir)
	}
	app := core.NewBaseApp(core.BaseAppConfig{DataDir: dir})
	if err := app.Bootstrap(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, app.ResetBootstrapState()) }()
	if err := app.RunAllMigrations(); err != nil {
		return err
	}
	return app.RunInTransaction(func(tx core.App) error {
		if err := createCollections(tx, indexes); err != nil {
			return err
		}
		if err := createSuperuser(tx, password); err != nil {
			return err
		}
		return writeBlog(tx, password)
	})
}

// createSuperuser keeps the server from opening its installer in a browser.
func createSuperuser(app core.App, password string) error {
	superusers, err := app.FindCollectionByNameOrId(core.CollectionNameSuperusers)
	if err != nil {
		return err
	}
	admin := core.NewRecord(superusers)
	admin.SetEmail("admin@example.test")
	admin.SetPassword(password)
	return app.Save(admin)
}
