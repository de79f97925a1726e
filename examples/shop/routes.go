package main

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"log"
	"net/http"
	"strings"
)

//go:embed pages.html openapi.yaml
var assets embed.FS

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"money":   func(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) },
	"choices": func(name string) []string { return choices[name] },
}).ParseFS(assets, "pages.html"))

// object is a response: a JSON object for a program, a page's data for a browser.
type object = map[string]any

// problem is an error that the client caused and may read.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

func (s *Store) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", endpoint{"home", s.listCategories})
	mux.Handle("GET /categories", endpoint{"home", s.listCategories})
	mux.Handle("GET /products", endpoint{"products", s.listProducts})
	mux.Handle("GET /products/{id}", endpoint{"product", s.showProduct})
	mux.Handle("GET /recommendations", endpoint{"products", s.recommend})
	mux.Handle("GET /search", endpoint{"products", s.search})
	mux.Handle("GET /bundles", endpoint{"products", s.suggestBundle})
	mux.Handle("GET /reviews", endpoint{"reviews", s.listReviews})
	mux.Handle("GET /shipping", endpoint{"facts", s.quoteShipping})
	mux.Handle("GET /coupons", endpoint{"facts", checkCoupon})
	mux.Handle("GET /rates", endpoint{"facts", listRates})
	mux.Handle("GET /reports/sales", endpoint{"sales", s.salesReport})
	mux.HandleFunc("GET /reports/export", s.exportSales)
	mux.Handle("GET /openapi.yaml", http.FileServerFS(assets))

	mux.Handle("POST /login", endpoint{"facts", s.login})
	mux.Handle("GET /me", s.private(showAccount))
	mux.Handle("POST /reviews", s.private(s.submitReview))
	mux.Handle("POST /carts", s.private(s.createCart))
	mux.Handle("GET /carts/{id}", s.private(s.showCart))
	mux.Handle("POST /carts/{id}/items", s.private(s.addItem))
	mux.Handle("GET /carts/{id}/total", s.private(s.priceCart))
	mux.Handle("POST /carts/{id}/checkout", s.private(s.checkout))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Visitor", anonymize(r.UserAgent()))
		r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
		mux.ServeHTTP(w, r)
	})
}

// anonymize makes a visitor's label for the statistics, hashed many times so that it is expensive to reverse.
func anonymize(visitor string) string {
	sum := sha256.Sum256([]byte(visitor))
	for range 3000 {
		sum = sha256.Sum256(sum[:])
	}
	return hex.EncodeToString(sum[:8])
}

// endpoint answers browsers with its page, and everyone else with JSON.
type endpoint struct {
	page     string
	response func(*http.Request) (object, error)
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	response, err := e.response(r)
	if err != nil {
		refuse(w, r, err)
		return
	}
	respond(w, r, http.StatusOK, e.page, response)
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	p := problem{http.StatusInternalServerError, "something went wrong on our side"}
	if !errors.As(err, &p) {
		log.Printf("%s: %v", r.Pattern, err)
	}
	respond(w, r, p.status, "facts", object{"error": p.text})
}

// respond ignores errors in writing, which mean that the client has left.
func respond(w http.ResponseWriter, r *http.Request, status int, page string, response object) {
	w.Header().Set("Vary", "Accept")
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_ = pages.ExecuteTemplate(w, page, response)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(response)
}
