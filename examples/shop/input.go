package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// choices lists the values of each parameter that has a fixed set. The first is its default.
var choices = map[string][]string{
	"category":  append([]string{"all"}, categories...),
	"sort":      {"featured", "price", "name", "newest", "popular", "rating", "weight"},
	"currency":  {"EUR", "USD", "GBP"},
	"units":     {"metric", "imperial"},
	"include":   {"nothing", "product", "votes", "excerpt"},
	"country":   {"germany", "france", "spain", "poland", "iceland", "sweden", "switzerland", "italy"},
	"service":   {"standard", "express", "freight", "pickup"},
	"programme": {"welcome", "newsletter", "birthday", "student", "airmiles", "loyalty", "staff", "seasonal"},
	"group":     {"total", "month", "weekday"},
}

// query reads a request's parameters. A wrong one yields its default, and is remembered in err.
type query struct {
	values url.Values
	err    error
}

func queryOf(r *http.Request) *query { return &query{values: r.URL.Query()} }

func (q *query) number(name string, fallback, low, high int) int {
	text := q.values.Get(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		q.err = badRequest("%s must be a whole number from %d to %d", name, low, high)
		return fallback
	}
	return n
}

func (q *query) choice(name string) string {
	text, allowed := q.values.Get(name), choices[name]
	if slices.Contains(allowed, text) {
		return text
	}
	if text != "" {
		q.err = badRequest("%s must be one of %s", name, strings.Join(allowed, ", "))
	}
	return allowed[0]
}

func readBody(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return badRequest("the body is not the expected JSON: %v", err)
	}
	return nil
}

func badRequest(format string, args ...any) error {
	return problem{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}
