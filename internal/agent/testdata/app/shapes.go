package main

import (
	"fmt"
	"io"
	"iter"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
	"unsafe"
)

// branches takes each arm a known number of times.
func branches(w http.ResponseWriter, n int) {
	total := 0
	for i := range n {
		if i%2 == 0 {
			total++
		} else if i == 3 {
			continue
		}
		switch {
		case i < 2:
			total += sum(2)
		}
	}
	fmt.Fprint(w, total)
}

// shapes answers with what awkward code computes, and with the lines and the order in which it does.
func shapes(w http.ResponseWriter, n int) {
	jumps(w, n)
	fmt.Fprintln(w, endless(n), recovers(n), kindsOf([]flag{true, false}), depth(3))
	values(w, n)
	order(w)
	elsewhere(w)
}

type flag bool

func here() int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func jumps(w io.Writer, n int) {
	tries := 0
again:
	for i := 0; i < n; i++ {
	rows:
		for range 3 {
			for j := range 3 {
				switch j {
				case 0:
					fallthrough
				case 5:
					fmt.Fprint(w, here(), " ")
				case 1:
					if i == 1 {
						continue again
					} else if i == 2 {
						break rows
					}
				}
			}
		}
	}
	if tries++; tries < 2 {
		goto again
	}
	fmt.Fprintln(w, here())
}

func endless(n int) int {
	for {
		select {
		case <-time.After(time.Hour):
		default:
			if n--; n < 0 {
				return here()
			}
		}
	}
}

func recovers(n int) (text string) {
	defer func() {
		for range 1 {
			text += fmt.Sprint(recover(), here())
		}
	}()
	for i := range n {
		defer func() { text += strconv.Itoa(i) }()
		for range 2 {
			text += strconv.Itoa(1 / (2 - i))
		}
	}
	return ""
}

func kindsOf[T ~bool](list []T) (kinds []string) {
	for _, item := range list {
		if item {
			kinds = append(kinds, fmt.Sprintf("%T", item))
		}
		switch v := any(item).(type) {
		case flag:
			kinds = append(kinds, fmt.Sprint(negate(v), negate(len(kinds) > 1)))
		}
	}
	return kinds
}

func negate(f flag) flag { return !f }

func depth(n int) (total int) {
	for i := range n {
		total += depth(i) + 1
	}
	return total
}

type ring struct {
	next  *ring
	name  string
	table map[string]int
	any   any
}

func newRing(name string) *ring {
	r := &ring{name: name, table: map[string]int{}, any: name}
	r.next = r
	return r
}

func pair(i int) (int, error)  { return i, nil }
func first(i int, _ error) int { return i }
func wide(u uint64) uint64     { return u >> 60 }

const huge, shift = 1 << 63, 3

func values(w io.Writer, n int) {
	var grid [2][3]float64
	var s struct{ a, b int32 }
	for i := range n {
		for j := range 3 {
			grid[i%2][j] = 1 << time.Duration(shift)
			grid[0][j], s.a = float64(j), 1<<j
		}
		v, err := pair(i)
		names := [...]string{time.Month(1): newRing("x").name}
		total := first(pair(v)) + int(wide(huge)) + int(wide(1<<i)) + int(unsafe.Offsetof(s.b)) + len(names)
		matches := regexp.MustCompile("a+").MatchString(names[1])
		fmt.Fprintln(w, grid, s, err, total, matches, slices.Index(names[:], "x"), here())
	}
}

type counter int

func bump(c *counter) counter  { *c++; return *c }
func both(a, b counter) string { return fmt.Sprint(a, b) }

func order(w io.Writer) {
	var c counter
	for range 2 {
		text := both(c, bump(&c))
		total := time.Duration(c) + time.Duration(bump(&c))
		fmt.Fprintln(w, text, total)
	}
}

// elsewhere has loops whose bodies run on other goroutines.
func elsewhere(w io.Writer) {
	var numbers iter.Seq[int] = func(yield func(int) bool) {
		var wg sync.WaitGroup
		for i := range 3 {
			wg.Add(1)
			go func() { defer wg.Done(); yield(i) }()
			wg.Wait()
		}
	}
	for i := range numbers {
		for j := range slices.Values([]int{1, 2}) {
			if j > i {
				break
			}
			fmt.Fprint(w, sum(j), here())
		}
	}
}
