package openapi

import (
	"slices"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// ownWords end the route that returns the user who is logged in.
var ownWords = draft.NewVocabulary("me self myself whoami current")

// linkOwnAccount has a route such as /me save a user's id beside the list of users.
// Much of what lies under /users/{user} is open to that user alone.
func (d *description) linkOwnAccount() {
	for _, own := range d.operations {
		if own.Method != "GET" || own.Write || len(own.wants) > 0 || !ownWords.Ends(own.template) {
			continue
		}
		for _, op := range d.operations {
			for _, w := range op.wants {
				isSaved := slices.ContainsFunc(own.Saves, func(s draft.Save) bool { return s.Name == w.saved })
				if w.giver == nil || w.giver.Write || w.local == "" || w.isNested() || isSaved {
					continue
				}
				if from, ok := w.among(d.deepOffersOf(own), w.noun()); ok {
					from.Optional = true
					own.Saves = append(own.Saves, draft.Save{Name: w.saved, From: from})
				}
			}
		}
		return // one is enough, and each costs a pass over all operations
	}
}
