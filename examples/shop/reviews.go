package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"unicode/utf8"
)

const (
	maxReviewText = 500
	maxPending    = 200
)

// Review is a customer's verdict on a product.
type Review struct {
	ID      int    `json:"id"`
	Product int    `json:"product"`
	Stars   int    `json:"stars"`
	Text    string `json:"text"`
	// Name and Votes are filled in on request.
	Name  string `json:"name,omitempty"`
	Votes int    `json:"votes,omitempty"`
}

type submission struct {
	Review
	note string // for the moderator
}

func newReviewTables(rng *rand.Rand) memDB {
	verdicts := []string{"Broke in a week.", "Smaller than it looks.", "Does the job.", "Well made.", "The best I have owned."}
	reviews, votes := table{}, table{}
	for id := range int64(reviewCount) {
		stars := rng.Int64N(5)
		reviews.insert(row{
			"id": id + 1, "product": 1 + rng.Int64N(productCount), "stars": stars + 1,
			"text": fmt.Sprintf("%s It arrived after %d days.", verdicts[stars], 2+rng.IntN(8)),
		})
	}
	for range 35_000 {
		votes.insert(row{"review": 1 + rng.Int64N(reviewCount)})
	}
	return memDB{"reviews": reviews, "votes": votes}
}

func (s *Store) listReviews(r *http.Request) (object, error) {
	q := queryOf(r)
	stars, limit, include := q.number("stars", 5, 1, 5), q.number("limit", 5, 1, 200), q.choice("include")
	if q.err != nil {
		return nil, q.err
	}
	reviews, err := s.loadReviews(r.Context(), stars, limit)
	if err != nil {
		return nil, err
	}
	switch include {
	case "product":
		s.attachNames(reviews)
	case "votes":
		err = s.attachVotes(r.Context(), reviews)
	case "excerpt":
		keepFirstSentences(reviews)
	}
	return object{"items": reviews}, err
}

func (s *Store) loadReviews(ctx context.Context, stars, limit int) ([]Review, error) {
	rows, err := s.db.QueryContext(ctx, "SELECT id, product, stars, text FROM reviews WHERE stars = ? LIMIT ?", stars, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	reviews := []Review{}
	for rows.Next() {
		var review Review
		if err := rows.Scan(&review.ID, &review.Product, &review.Stars, &review.Text); err != nil {
			return nil, err
		}
		reviews = append(reviews, review)
	}
	return reviews, rows.Err()
}

// attachVotes says how many readers found each review helpful.
func (s *Store) attachVotes(ctx context.Context, reviews []Review) error {
	for i := range reviews {
		count := s.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM votes WHERE review = ?", reviews[i].ID)
		if err := count.Scan(&reviews[i].Votes); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) attachNames(reviews []Review) {
	for i := range reviews {
		reviews[i].Name = s.products[reviews[i].Product-1].Name
	}
}

func keepFirstSentences(reviews []Review) {
	for i := range reviews {
		reviews[i].Text, _, _ = strings.Cut(reviews[i].Text, ".")
	}
}

func (s *Store) submitReview(r *http.Request) (object, error) {
	var review Review
	if err := readBody(r, &review); err != nil {
		return nil, err
	}
	p, err := s.product(review.Product)
	if err != nil {
		return nil, err
	}
	if review.Stars < 1 || review.Stars > 5 || utf8.RuneCountInString(review.Text) > maxReviewText {
		return nil, badRequest("a review has 1 to 5 stars and at most %d characters", maxReviewText)
	}
	entry := submission{Review: review}
	if review.Stars == 1 {
		entry.note = complaintNote(p)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending[max(0, len(s.pending)+1-maxPending):], entry)
	return object{"status": "awaiting moderation"}, nil
}

func complaintNote(p Product) string {
	return fmt.Sprintf("Offer to replace the %s.", p.Name)
}
