package main

import (
	"fmt"
	"net/http"
	"strconv"
)

const (
	// maxCarts is how many carts are kept. A new one pushes out the oldest.
	maxCarts = 2000
	maxLines = 28
)

var errNoCart = problem{http.StatusNotFound, "no such cart"}

// Cart is what a customer is about to buy. Store.mu guards it, and lines are only ever appended.
type Cart struct {
	id       int
	lines    []Line
	subtotal int
	// saving is the best that the customer has been quoted. More lines cannot lessen it.
	saving int
}

// Line is one addition to a cart.
type Line struct {
	Product  int    `json:"product"`
	Quantity int    `json:"quantity"`
	Gift     bool   `json:"gift"`
	Label    string `json:"label,omitempty"`
}

func (s *Store) createCart(*http.Request) (object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastCart++
	s.carts[s.lastCart] = &Cart{id: s.lastCart, lines: []Line{}}
	delete(s.carts, s.lastCart-maxCarts)
	return object{"id": s.lastCart}, nil
}

// cart returns a snapshot of the cart that the request's path names.
func (s *Store) cart(r *http.Request) (Cart, error) {
	id, _ := strconv.Atoi(r.PathValue("id")) // what is no number gives 0, which no cart has
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.carts[id] == nil {
		return Cart{}, errNoCart
	}
	return *s.carts[id], nil
}

func (s *Store) showCart(r *http.Request) (object, error) {
	cart, err := s.cart(r)
	return object{"id": cart.id, "lines": cart.lines, "subtotal": cart.subtotal}, err
}

func (s *Store) addItem(r *http.Request) (object, error) {
	var line Line
	if err := readBody(r, &line); err != nil {
		return nil, err
	}
	p, err := s.product(line.Product)
	if err != nil {
		return nil, err
	}
	if line.Quantity < 1 || line.Quantity > 10 {
		return nil, badRequest("quantity must be from 1 to 10")
	}
	line.Label = ""
	if line.Gift {
		line.Label = giftLabel(p)
	}
	id, _ := strconv.Atoi(r.PathValue("id"))
	s.mu.Lock()
	defer s.mu.Unlock()
	cart := s.carts[id]
	if cart == nil {
		return nil, errNoCart
	}
	if len(cart.lines) == maxLines {
		return nil, problem{http.StatusConflict, "the cart is full"}
	}
	cart.lines = append(cart.lines, line)
	cart.subtotal += line.Quantity * p.Price
	return object{"lines": len(cart.lines)}, nil
}

func giftLabel(p Product) string {
	return fmt.Sprintf("A %s, from %s", p.Name, customer)
}

func (s *Store) priceCart(r *http.Request) (object, error) {
	cart, err := s.cart(r)
	if err != nil {
		return nil, err
	}
	saving := s.bestOffer(cart.lines)
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept := s.carts[cart.id]; kept != nil {
		kept.saving = max(kept.saving, saving)
	}
	return object{"subtotal": cart.subtotal, "saving": saving, "total": cart.subtotal - saving}, nil
}

// checkout charges the quoted price. A cart has one order number, so it is safe to repeat.
func (s *Store) checkout(r *http.Request) (object, error) {
	var body struct{ Payment string }
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	cart, err := s.cart(r)
	if err != nil {
		return nil, err
	}
	total := cart.subtotal - cart.saving
	response := object{"order": fmt.Sprintf("W-%06d", cart.id), "total": total}
	switch body.Payment {
	case "card":
	case "invoice":
		response["reference"] = invoiceReference(cart.id)
	case "instalments":
		response["instalments"] = instalments(total)
	default:
		return nil, badRequest("payment must be one of card, invoice, instalments")
	}
	return response, nil
}

// invoiceReference ends in two check digits.
func invoiceReference(order int) string {
	return fmt.Sprintf("%08d-%02d", order, 98-order*100%97)
}

func instalments(total int) []int {
	var payments []int
	for left := 3; left > 0; left-- {
		payments = append(payments, total/left)
		total -= total / left
	}
	return payments
}
