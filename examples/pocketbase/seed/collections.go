package main

import (
	"fmt"

	"github.com/pocketbase/pocketbase/core"
)

// createCollections lays out the blog as the admin pages would, where a relation gets no index by itself.
func createCollections(app core.App, indexes bool) error {
	loggedIn := `@request.auth.id != ""`
	users, err := app.FindCollectionByNameOrId("users")
	if err != nil {
		return err
	}
	users.ListRule, users.ViewRule = &loggedIn, &loggedIn

	collection := func(name string, fields ...core.Field) *core.Collection {
		c := core.NewBaseCollection(name)
		c.ListRule, c.ViewRule = &loggedIn, &loggedIn
		c.CreateRule, c.UpdateRule, c.DeleteRule = &loggedIn, &loggedIn, &loggedIn
		c.Fields.Add(append(fields, &core.AutodateField{Name: "created", OnCreate: true})...)
		return c
	}
	tags := collection("tags", &core.TextField{Name: "name"})
	posts := collection("posts",
		&core.TextField{Name: "title"},
		&core.EditorField{Name: "body"},
		&core.NumberField{Name: "views"},
		&core.RelationField{Name: "author", CollectionId: users.Id, MaxSelect: 1},
		&core.RelationField{Name: "tags", CollectionId: tags.Id, MaxSelect: 10},
	)
	comments := collection("comments",
		&core.TextField{Name: "text"},
		&core.RelationField{Name: "post", CollectionId: posts.Id, MaxSelect: 1, CascadeDelete: true},
		&core.RelationField{Name: "author", CollectionId: users.Id, MaxSelect: 1},
	)
	if indexes {
		posts.AddIndex("posts_by_created", false, "created", "")
		comments.AddIndex("comments_by_post", false, "post", "")
	}
	for _, c := range []*core.Collection{users, tags, posts, comments} {
		if err := app.Save(c); err != nil {
			return fmt.Errorf("collection %s: %w", c.Name, err)
		}
	}
	return nil
}
