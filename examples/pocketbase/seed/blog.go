package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/security"
	"github.com/pocketbase/pocketbase/tools/types"
)

const (
	userCount    = 200
	tagCount     = 40
	postCount    = 5000
	commentCount = 20000
)

// commonWords lead the vocabulary. After them come word0 to word479, each rarer than the last.
var commonWords = strings.Fields(`go server cache error client build channel profile struct module
	request timeout compiler slice pointer handler router schema worker queue`)

const vocabularySize = 500

// blog invents rows. A few words, authors, tags and posts get most of the attention, as on a real site.
type blog struct {
	rng                         *rand.Rand
	words, authors, tags, posts *rand.Zipf
	passwordHash                string
}

// writeBlog inserts rows directly: saving 25,000 records through hooks and validation is many times slower.
func writeBlog(app core.App, password string) error {
	hash, err := hashPassword(app, password)
	if err != nil {
		return err
	}
	rng := rand.New(rand.NewPCG(36, 8))
	// An exponent just above 1 is the nearest that rand comes to Zipf's own law. A larger head flattens the top ranks.
	skewed := func(count uint64, head float64) *rand.Zipf { return rand.NewZipf(rng, 1.01, head, count-1) }
	b := &blog{rng, skewed(vocabularySize, 1), skewed(userCount, 1), skewed(tagCount, 1), skewed(postCount, 10), hash}

	for _, table := range []struct {
		name  string
		count uint64
		row   func(i uint64) dbx.Params
	}{{"users", userCount, b.user}, {"tags", tagCount, b.tag}, {"posts", postCount, b.post}, {"comments", commentCount, b.comment}} {
		for i := range table.count {
			row := table.row(i)
			row["id"], row["created"] = id(table.name, i), date(i, table.count)
			if _, err := app.DB().Insert(table.name, row).Execute(); err != nil {
				return fmt.Errorf("%s: %w", table.name, err)
			}
		}
	}
	return nil
}

func hashPassword(app core.App, password string) (string, error) {
	users, err := app.FindCollectionByNameOrId("users")
	if err != nil {
		return "", err
	}
	user := core.NewRecord(users)
	user.SetPassword(password)
	hash := user.GetRaw(core.FieldNamePassword).(*core.PasswordFieldValue)
	return hash.Hash, hash.LastError
}

func (b *blog) user(i uint64) dbx.Params {
	return dbx.Params{
		"email": fmt.Sprintf("u%d@example.test", i), "name": fmt.Sprint("user", i), "updated": date(i, userCount),
		"password": b.passwordHash, "tokenKey": security.RandomString(50),
	}
}

func (b *blog) tag(i uint64) dbx.Params {
	return dbx.Params{"name": word(i)}
}

func (b *blog) post(uint64) dbx.Params {
	var body strings.Builder
	for range 2 + b.rng.IntN(7) {
		body.WriteString("<p>" + b.text(50) + "</p>")
	}
	var tags types.JSONArray[string]
	for taken := map[uint64]bool{}; len(tags) == 0 || len(tags) < 3 && b.rng.IntN(6) > 0; {
		if tag := b.tags.Uint64(); !taken[tag] {
			tags, taken[tag] = append(tags, id("tags", tag)), true
		}
	}
	return dbx.Params{
		"title": b.text(6), "body": body.String(), "views": b.rng.IntN(10000),
		"author": id("users", b.authors.Uint64()), "tags": tags,
	}
}

func (b *blog) comment(uint64) dbx.Params {
	return dbx.Params{"text": b.text(20), "post": id("posts", b.posts.Uint64()), "author": id("users", b.rng.Uint64N(userCount))}
}

func (b *blog) text(length int) string {
	words := make([]string, length)
	for i := range words {
		words[i] = word(b.words.Uint64())
	}
	return strings.Join(words, " ")
}

func word(rank uint64) string {
	if common := uint64(len(commonWords)); rank >= common {
		return fmt.Sprint("word", rank-common)
	}
	return commonWords[rank]
}

// id has the 15 characters that PocketBase requires.
func id(table string, i uint64) string {
	return fmt.Sprintf("%.3s%012d", table, i)
}

// date spreads a table's rows evenly over the year 2025.
func date(i, count uint64) string {
	step := 365 * 24 * time.Hour / time.Duration(count)
	return time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * step).Format(types.DefaultDateLayout)
}
