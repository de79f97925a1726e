package main

import (
	"bytes"
	cryptorand "crypto/rand"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

const (
	productCount = 600
	reviewCount  = 2000
	historyDays  = 400
)

var (
	categories = []string{"kitchen", "garden", "office", "lighting", "bath", "outdoor"}
	finishes   = strings.Fields("oak steel copper linen bamboo enamel granite woollen glass walnut")
	// articles has two for each category, in the order of categories.
	articles = strings.Fields("kettle skillet planter trowel desk stool lamp lantern mirror basket hammock flask")
	// today is the last day of the shop's books. It is fixed, so that reports never change.
	today = time.Date(2026, time.June, 30, 0, 0, 0, 0, time.UTC)
)

// Product is an article on sale. Prices throughout the shop are in cents.
type Product struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Category string `json:"category"`
	Price    int    `json:"price"`
	Grams    int    `json:"grams"`
	Rating   int    `json:"rating"`
	Stock    int    `json:"stock"`
}

type sale struct{ product, daysAgo, cents int32 }

// Store is the shop's data. What is above mu never changes once it is built.
type Store struct {
	password   string
	signingKey []byte
	products   []Product // ID is the index plus one
	vocabulary map[string]bool
	offers     []offer
	sales      []sale
	ledger     []byte // sales as CSV, the way the accountant keeps them
	rollup     []int  // revenue by days ago, for the last rollupDays
	legs       [][]int32
	db         *sql.DB

	mu       sync.Mutex
	carts    map[int]*Cart
	lastCart int
	pending  []submission // reviews that await moderation
}

// newStore stocks a shop, with the same goods every time.
func newStore(password string) (*Store, error) {
	rng := rand.New(rand.NewPCG(1, 1))
	s := &Store{password: password, signingKey: []byte(cryptorand.Text()), vocabulary: map[string]bool{}, carts: map[int]*Cart{}}
	s.stockShelves(rng)
	s.recordSales(rng)
	s.offers = newOffers(rng)
	s.legs = newLegs(rng)
	s.db = sql.OpenDB(newReviewTables(rng))
	revenue, err := s.replayLedger()
	if err != nil {
		return nil, err
	}
	s.rollup = revenue[:rollupDays]
	return s, nil
}

func (s *Store) stockShelves(rng *rand.Rand) {
	for i := range productCount {
		finish, article := finishes[rng.IntN(len(finishes))], rng.IntN(len(articles))
		s.vocabulary[finish], s.vocabulary[articles[article]] = true, true
		s.products = append(s.products, Product{
			ID: i + 1, Name: fmt.Sprintf("%s %s no. %d", finish, articles[article], i+1), Category: categories[article/2],
			Price: 499 + 100*rng.IntN(195), Grams: 100 + 50*rng.IntN(100), Rating: 1 + rng.IntN(5), Stock: rng.IntN(40),
		})
	}
}

func (s *Store) recordSales(rng *rand.Rand) {
	var ledger bytes.Buffer
	for daysAgo := range historyDays {
		date := today.AddDate(0, 0, -daysAgo).Format(time.DateOnly)
		for range 420 {
			p := s.products[rng.IntN(1+rng.IntN(productCount))]
			s.sales = append(s.sales, sale{int32(p.ID), int32(daysAgo), int32(p.Price)})
			fmt.Fprintf(&ledger, "%s,%d,%d\n", date, p.ID, p.Price)
		}
	}
	s.ledger = ledger.Bytes()
}
