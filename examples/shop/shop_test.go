package main

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type client struct {
	*testing.T
	store   *Store
	handler http.Handler
	header  http.Header
}

// response has the fields of all the responses that the tests read.
type response struct {
	ID, Total, Subtotal, Saving, Price, Percent int
	Token, Query                                string
	Instalments                                 []int
	Groups                                      map[string]int
	Items                                       []struct {
		ID, Price, Stars, Votes int
		Name, Category          string
	}
}

func newClient(t *testing.T) *client {
	store, err := newStore("test-password")
	if err != nil {
		t.Fatal(err)
	}
	return &client{t, store, store.routes(), http.Header{}}
}

// send takes a request as "METHOD URL" or "METHOD URL BODY".
func (c *client) send(request string, wantStatus int) string {
	c.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	r, w := httptest.NewRequest(parts[0], parts[1], strings.NewReader(parts[2])), httptest.NewRecorder()
	r.Header = c.header
	c.handler.ServeHTTP(w, r)
	if w.Code != wantStatus {
		c.Fatalf("%s: status %d, want %d: %s", request, w.Code, wantStatus, w.Body)
	}
	return w.Body.String()
}

func (c *client) ask(format string, args ...any) (a response) {
	c.Helper()
	if err := json.Unmarshal([]byte(c.send(fmt.Sprintf(format, args...), http.StatusOK)), &a); err != nil {
		c.Fatal(err)
	}
	return a
}

func (c *client) logIn() {
	c.header.Set("Authorization", "Bearer "+c.ask(`POST /login {"user":"ann","password":"test-password"}`).Token)
}

func TestCatalogue(t *testing.T) {
	c := newClient(t)
	page := c.ask("GET /products?category=bath&sort=price&max_price=80").Items
	if len(page) != pageSize {
		t.Fatalf("the page has %d products", len(page))
	}
	for i, p := range page {
		if p.Category != "bath" || p.Price > 8000 || i > 0 && p.Price < page[i-1].Price {
			t.Errorf("product %d is out of place: %+v", i, p)
		}
	}
	sold := map[int]int{}
	for _, sale := range c.store.sales {
		sold[int(sale.product)]++
	}
	best := c.ask("GET /products?sort=popular").Items[0].ID
	for id, n := range sold {
		if n > sold[best] {
			t.Errorf("product %d outsold the most popular, %d", id, best)
		}
	}
	set := c.ask("GET /bundles?budget=120&pool=60").Items
	if sum := set[0].Price + set[1].Price + set[2].Price; sum > 12000 || sum < 11900 {
		t.Errorf("the gift set costs %d, for a budget of 12000", sum)
	}
	for typed, want := range map[string]string{"KKettllle": "kettle", "ham": "hammock", "aaaaaaaaab": "aaaaaaaaab"} {
		if got := c.ask("GET /search?q=%s", typed); got.Query != want || (len(got.Items) > 0) != c.store.vocabulary[want] {
			t.Errorf("searching %q found %d for %q, want %q", typed, len(got.Items), got.Query, want)
		}
	}
}

func TestReviewsCountTheirVotes(t *testing.T) {
	c := newClient(t)
	db := c.store.db.Driver().(memDB)
	reviews := c.ask("GET /reviews?stars=2&limit=7&include=votes").Items
	if len(reviews) != 7 {
		t.Fatalf("got %d reviews, want 7", len(reviews))
	}
	for _, review := range reviews {
		want := 0
		for _, id := range db["votes"]["review"] {
			if id == int64(review.ID) {
				want++
			}
		}
		if review.Stars != 2 || review.Votes != want {
			t.Errorf("got %+v, want 2 stars and %d votes", review, want)
		}
	}
}

func TestReportsAgreeAcrossTheRollup(t *testing.T) {
	c := newClient(t)
	for _, days := range []int{rollupDays, rollupDays + 1} {
		want, grouped := 0, 0
		for _, sale := range c.store.sales {
			if int(sale.daysAgo) < days {
				want += int(sale.cents)
			}
		}
		report := c.ask("GET /reports/sales?group=month&days=%d", days)
		for _, cents := range report.Groups {
			grouped += cents
		}
		if report.Total != want || grouped != want {
			t.Errorf("%d days: total %d, months %d, want %d", days, report.Total, grouped, want)
		}
	}
	if lines := strings.Count(c.send("GET /reports/export?rows=25", http.StatusOK), "\n"); lines != 25 {
		t.Errorf("exported %d lines, want 25", lines)
	}
}

func TestShippingAndCoupons(t *testing.T) {
	c := newClient(t)
	surcharge := c.ask("GET /shipping?country=iceland&service=freight").Price - c.ask("GET /shipping?service=freight").Price
	if direct := int(c.store.legs[0][depotCount-1]); surcharge <= 0 || surcharge > direct {
		t.Errorf("the route costs %d, and the direct leg %d", surcharge, direct)
	}
	for programme, want := range map[string]int{"welcome": 5, "loyalty": 17, "airmiles": 0} {
		if got := c.ask("GET /coupons?number=42&programme=%s", programme).Percent; got != want {
			t.Errorf("%s: %d%%, want %d%%", programme, got, want)
		}
	}
}

func TestBuying(t *testing.T) {
	c := newClient(t)
	c.send("POST /carts", http.StatusUnauthorized)
	c.send(`POST /login {"user":"ann","password":"wrong"}`, http.StatusUnauthorized)
	c.logIn()
	cart, deal, subtotal := c.ask("POST /carts").ID, c.store.offers[0], 0
	for _, product := range slices.Backward(deal.products[:]) {
		c.ask(`POST /carts/%d/items {"product":%d,"quantity":2}`, cart, product)
		subtotal += 2 * c.store.products[product-1].Price
	}
	quote := c.ask("GET /carts/%d/total", cart)
	if quote.Subtotal != subtotal || quote.Saving < int(deal.saving) || quote.Total != subtotal-quote.Saving {
		t.Errorf("quoted %+v for a subtotal of %d and an offer of %d", quote, subtotal, deal.saving)
	}
	if paid := c.ask(`POST /carts/%d/checkout {"payment":"instalments"}`, cart).Instalments; paid[0]+paid[1]+paid[2] != quote.Total {
		t.Errorf("paid %v for a quote of %d", paid, quote.Total)
	}
}

func TestWritesAreBounded(t *testing.T) {
	c := newClient(t)
	c.logIn()
	add := fmt.Sprintf(`POST /carts/%d/items {"product":1,"quantity":1}`, c.ask("POST /carts").ID)
	for range maxLines {
		c.send(add, http.StatusOK)
	}
	c.send(add, http.StatusConflict)
	for range maxCarts {
		_, _ = c.store.createCart(nil)
		_, _ = c.store.submitReview(httptest.NewRequest("POST", "/reviews", strings.NewReader(`{"product":1,"stars":1}`)))
	}
	c.send(add, http.StatusNotFound)
	if len(c.store.carts) != maxCarts || len(c.store.pending) != maxPending {
		t.Errorf("the shop keeps %d carts and %d reviews", len(c.store.carts), len(c.store.pending))
	}
}

func TestBadInputIsRefused(t *testing.T) {
	c := newClient(t)
	c.logIn()
	for _, request := range []string{
		"GET /products?sort=colour", "GET /bundles?pool=9999", "GET /reports/export?rows=-1", "GET /recommendations?product=x",
		"GET /search?q=" + strings.Repeat("a", maxQuery+1), "POST /reviews {", `POST /reviews {"product":1,"stars":6}`,
	} {
		c.send(request, http.StatusBadRequest)
	}
	for _, request := range []string{"GET /products/0", "GET /products/x", "GET /carts/7/total", "GET /debug/pprof/"} {
		c.send(request, http.StatusNotFound)
	}
}

func TestPagesLeadToEveryPublicRead(t *testing.T) {
	c := newClient(t)
	c.header.Set("Accept", "text/html")
	links, numbers := regexp.MustCompile(`(?:href|action)="(/[^"]*)"`), regexp.MustCompile(`/\d+`)
	reached := map[string]bool{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		path, _, _ := strings.Cut(numbers.ReplaceAllString(queue[0], "/{id}"), "?")
		if reached[path] {
			continue
		}
		reached[path] = true
		page := c.send("GET "+queue[0], http.StatusOK)
		if path != "/reports/export" && !strings.HasSuffix(page, "</html>\n") {
			t.Errorf("%s is cut short", path)
		}
		for _, link := range links.FindAllStringSubmatch(page, -1) {
			queue = append(queue, html.UnescapeString(link[1]))
		}
	}
	description := c.send("GET /openapi.yaml", http.StatusOK)
	for _, path := range strings.Fields(`/products /products/{id} /recommendations /search /bundles
		/reviews /shipping /coupons /rates /reports/sales /reports/export`) {
		if !reached[path] || !strings.Contains(description, "\n  "+path+":\n") {
			t.Errorf("%s is missing from the pages or from openapi.yaml", path)
		}
	}
	if page := c.send("GET /search?q=%3Cscript%3E", http.StatusOK); !strings.Contains(page, "&lt;script&gt;") {
		t.Error("the query is not shown as text")
	}
}

func TestOpenAPIListsTheChoices(t *testing.T) {
	description, err := assets.ReadFile("openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for name, values := range choices {
		if list := "[" + strings.Join(values, ", ") + "]"; !strings.Contains(string(description), list) {
			t.Errorf("openapi.yaml does not give %s as %s", name, list)
		}
	}
}
