package main

import (
	"testing"

	"github.com/pocketbase/pocketbase/core"
)

func TestSeed(t *testing.T) {
	const password = "test-password"
	dir := t.TempDir()
	if seed(dir, "short", false) == nil {
		t.Error("a short password was accepted")
	}
	if err := seed(dir, password, true); err != nil {
		t.Fatal(err)
	}
	if seed(dir, password, false) == nil {
		t.Error("an existing database was seeded again")
	}

	app := core.NewBaseApp(core.BaseAppConfig{DataDir: dir})
	if err := app.Bootstrap(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = app.ResetBootstrapState() })
	for name, want := range map[string]int64{"users": userCount, "tags": tagCount, "posts": postCount, "comments": commentCount} {
		if got, err := app.CountRecords(name); err != nil || got != want {
			t.Errorf("%s: %d records, %v; want %d", name, got, err, want)
		}
	}
	if user, err := app.FindAuthRecordByEmail("users", "u0@example.test"); err != nil || !user.ValidatePassword(password) {
		t.Errorf("the first user cannot log in: %v", err)
	}
	if _, err := app.FindFirstRecordByFilter("comments", `text ~ "word479" && post.tags.name ?= "go" && post.author.name != ""`); err != nil {
		t.Errorf("the relations do not lead from the rarest word to the commonest tag: %v", err)
	}
	if indexes, err := app.TableIndexes("comments"); err != nil || indexes["comments_by_post"] == "" {
		t.Errorf("the indexes of comments are %v, %v", indexes, err)
	}
}
