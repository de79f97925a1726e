package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const pageSize = 12

// rates is what 100 euro cents are worth.
var rates = map[string]int{"EUR": 100, "USD": 108, "GBP": 85}

func (s *Store) listCategories(*http.Request) (object, error) {
	return object{"items": categories}, nil
}

func (s *Store) listProducts(r *http.Request) (object, error) {
	q := queryOf(r)
	category, order := q.choice("category"), q.choice("sort")
	maxPrice, page := q.number("max_price", 200, 50, 200), q.number("page", 1, 1, 50)
	if q.err != nil {
		return nil, q.err
	}
	products := slices.Clone(s.products)
	switch order {
	case "price":
		sortByPrice(products)
	case "name":
		sortByName(products)
	case "newest":
		sortByNewest(products)
	case "popular":
		s.rankByPopularity(products)
	case "rating":
		sortByRating(products)
	case "weight":
		sortByWeight(products)
	}
	if category != "all" {
		products = inCategory(products, category)
	}
	products = slices.DeleteFunc(products, func(p Product) bool { return p.Price > 100*maxPrice })
	first := min(len(products), (page-1)*pageSize)
	return object{"total": len(products), "items": products[first:min(len(products), first+pageSize)]}, nil
}

func sortByPrice(products []Product) {
	slices.SortFunc(products, func(a, b Product) int { return a.Price - b.Price })
}

func sortByName(products []Product) {
	slices.SortFunc(products, func(a, b Product) int { return cmp.Compare(a.Name, b.Name) })
}

func sortByNewest(products []Product) { slices.Reverse(products) }

func sortByRating(products []Product) {
	slices.SortFunc(products, func(a, b Product) int { return b.Rating - a.Rating })
}

func sortByWeight(products []Product) {
	slices.SortFunc(products, func(a, b Product) int { return a.Grams - b.Grams })
}

// rankByPopularity puts the best sellers first.
func (s *Store) rankByPopularity(products []Product) {
	sold := make([]int, productCount+1)
	for _, p := range products {
		for _, sale := range s.sales {
			if int(sale.product) == p.ID {
				sold[p.ID]++
			}
		}
	}
	slices.SortFunc(products, func(a, b Product) int { return sold[b.ID] - sold[a.ID] })
}

func inCategory(products []Product, category string) []Product {
	return slices.DeleteFunc(products, func(p Product) bool { return p.Category != category })
}

func (s *Store) product(id int) (Product, error) {
	if id < 1 || id > len(s.products) {
		return Product{}, problem{http.StatusNotFound, "no such product"}
	}
	return s.products[id-1], nil
}

func (s *Store) showProduct(r *http.Request) (object, error) {
	id, _ := strconv.Atoi(r.PathValue("id")) // what is no number gives 0, which no product has
	p, err := s.product(id)
	q := queryOf(r)
	currency, units := q.choice("currency"), q.choice("units")
	if err := cmp.Or(err, q.err); err != nil {
		return nil, err
	}
	response := object{"product": p, "price": fmt.Sprintf("%.2f EUR", float64(p.Price)/100), "weight": fmt.Sprintf("%d g", p.Grams)}
	if currency != "EUR" {
		response["price"] = convertPrice(p.Price, currency)
	}
	if units == "imperial" {
		response["weight"] = imperialWeight(p.Grams)
	}
	if p.Stock < 10 {
		response["notice"] = lowStockNotice(p)
	}
	return response, nil
}

func convertPrice(cents int, currency string) string {
	return fmt.Sprintf("%.2f %s", float64(cents*rates[currency])/1e4, currency)
}

func imperialWeight(grams int) string {
	ounces := grams * 100 / 2835
	return fmt.Sprintf("%d lb %d oz", ounces/16, ounces%16)
}

func lowStockNotice(p Product) string {
	return fmt.Sprintf("Only %d left in stock.", p.Stock)
}

func listRates(*http.Request) (object, error) {
	return fetchRates(), nil
}

// fetchRates stands for a call to the bank, which takes 20 ms whatever is asked.
func fetchRates() object {
	time.Sleep(20 * time.Millisecond)
	response := object{}
	for currency, rate := range rates {
		response[currency] = float64(rate) / 100
	}
	return response
}

func (s *Store) recommend(r *http.Request) (object, error) {
	q := queryOf(r)
	viewed, count := s.products[q.number("product", 1, 1, productCount)-1], q.number("count", 4, 1, pageSize)
	if q.err != nil {
		return nil, q.err
	}
	reportView()
	similar := slices.DeleteFunc(slices.Clone(s.products), func(p Product) bool {
		return p.Category != viewed.Category || p.ID == viewed.ID
	})
	return object{"items": similar[:min(count, len(similar))]}, nil
}

// reportView stands for a call to an analytics service that samples one view in ten.
func reportView() {
	if rand.IntN(10) == 0 {
		time.Sleep(30 * time.Millisecond)
	}
}
