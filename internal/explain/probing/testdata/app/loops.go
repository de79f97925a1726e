package main

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

type item struct{ id, group, price int }

var items = func() (list []item) {
	for i := range 4000 {
		list = append(list, item{i, i % 200, i * 7919 % 1009})
	}
	return list
}()

// digest is expensive, and has no loop of the app's own.
func digest(key int) int {
	return len(strings.Fields(strings.Repeat(strconv.Itoa(key)+" ", 5000))) + key
}

func pairs(in input) (total int) {
	for i := range 5000 { // As long in the twin.
		total += i
	}
	for range in.n { // Longer than in the twin, and cheap.
		total++
	}
	for i := range 10 * in.n {
		for j := range 10 * in.n { // want pairs
			total += i ^ j
		}
	}
	return total
}

func search(in input) (total int) {
	for id := range 2 * in.n {
		total += find(3999 - id)
	}
	return total
}

func find(id int) int {
	for _, it := range items { // want search long-search
		if it.id == id {
			return it.price
		}
	}
	return 0
}

func shortSearch(in input) (total int) {
	for id := range 1000 * in.n {
		for _, it := range items[:6] {
			if it.id == id%6 {
				total += it.price
				break
			}
		}
	}
	return total
}

func rare(in input) (total int) {
	for group := range 2 * in.n {
		for _, it := range items { // want rare rare-work
			if it.group != group {
				continue
			}
			total += it.price
		}
	}
	return total
}

func frequent(in input) (total int) {
	for group := range in.n {
		for _, it := range items {
			if it.group%2 == group%2 {
				total += it.price
			}
		}
	}
	return total
}

func rareButSlow(in input) int {
	for _, it := range items[:40*in.n] {
		if it.group == 199 {
			time.Sleep(time.Millisecond)
		}
	}
	return 0
}

func maximum(in input) (total int) {
	for shift := range 2 * in.n {
		best := 0
		for _, it := range items {
			if it.price+shift > best {
				best = it.price + shift
			}
		}
		total += best
	}
	return total
}

func sameArguments(in input) (total int) {
	for _, it := range items[:in.n] {
		total += it.price * digest(in.n) // want sameArguments same-arguments
	}
	return total
}

func sameKeys(in input) (total int) {
	for _, it := range items[:in.n] {
		rate, _ := rateOf(it.group % 4) // want sameKeys same-arguments
		total += rate
	}
	return total
}

func rateOf(group int) (int, error) { return digest(group), nil }

func samePattern(in input) (total int) {
	for _, it := range items[:10*in.n] {
		pattern := regexp.MustCompile(`^([a-z]+|\d{1,20})-?$`) // want samePattern same-arguments
		total += len(pattern.FindString(strconv.Itoa(it.id)))
	}
	return total
}

func newArguments(in input) (total int) {
	for _, it := range items[:in.n] {
		total += digest(it.id) * len(strings.TrimSpace(in.mode)) // The repeated call is cheap.
	}
	return total
}

type ticket struct{ last int }

func (t *ticket) draw(step int) int {
	t.last += step
	return digest(t.last)
}

func stateful(in input) (total int) {
	t := new(ticket)
	for range in.n {
		total += t.draw(1)
	}
	return total
}

func overwritten(in input) int {
	prices := make([]int, len(items))
	for round := range in.n {
		for j, it := range items { // want overwritten overwritten
			prices[j] = it.price * round
		}
	}
	return prices[7]
}

func readBetween(in input) (total int) {
	prices := make([]int, len(items))
	for round := range in.n {
		for j, it := range items {
			prices[j] = it.price * round
		}
		total += prices[round]
	}
	return total
}

func ownRows(in input) int {
	prices := make([]int, in.n*len(items))
	for round := range in.n {
		for j, it := range items {
			prices[round*len(items)+j] = it.price
		}
	}
	return prices[7]
}

func sameResult(in input) (total int) {
	for _, own := range items[:2*in.n] {
		sum := 0
		for _, it := range items { // want sameResult same-result
			sum += it.price
		}
		total += own.price * 100 / sum
	}
	return total
}

func sameIndex(in input) (total int) {
	for id := range in.n {
		prices := map[int]int{}
		for _, it := range items[:2000] { // want sameIndex same-result
			prices[it.id] = it.price
		}
		total += prices[id]
	}
	return total
}

// newResult gets the same sum each time, but from other inputs.
func newResult(in input) (total int) {
	for _, own := range items[:2*in.n] {
		sum := 0
		for _, it := range items {
			sum += min(it.price, own.id+5000)
		}
		total += sum
	}
	return total
}
