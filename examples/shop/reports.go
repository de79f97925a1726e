package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// rollupDays is how far back revenue is kept summed by day.
const rollupDays = 366

func (s *Store) salesReport(r *http.Request) (object, error) {
	q := queryOf(r)
	days, group := q.number("days", 30, 1, historyDays), q.choice("group")
	if q.err != nil {
		return nil, q.err
	}
	revenue := s.rollup
	if days > len(revenue) {
		var err error
		if revenue, err = s.replayLedger(); err != nil {
			return nil, err
		}
	}
	total := 0
	for _, cents := range revenue[:days] {
		total += cents
	}
	response := object{"days": days, "total": total}
	switch group {
	case "month":
		response["groups"] = byMonth(revenue[:days])
	case "weekday":
		response["groups"] = byWeekday(revenue[:days])
	}
	return response, nil
}

// replayLedger reads all of the books, and returns revenue by days ago.
func (s *Store) replayLedger() ([]int, error) {
	entries, err := csv.NewReader(bytes.NewReader(s.ledger)).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("ledger: %w", err)
	}
	revenue := make([]int, historyDays)
	for _, entry := range entries {
		date, err := time.Parse(time.DateOnly, entry[0])
		if err != nil {
			return nil, fmt.Errorf("ledger: %w", err)
		}
		cents, err := strconv.Atoi(entry[2])
		if err != nil {
			return nil, fmt.Errorf("ledger: %w", err)
		}
		revenue[today.Sub(date)/(24*time.Hour)] += cents
	}
	return revenue, nil
}

func byMonth(revenue []int) map[string]int {
	groups := map[string]int{}
	for daysAgo, cents := range revenue {
		groups[today.AddDate(0, 0, -daysAgo).Format("2006-01")] += cents
	}
	return groups
}

func byWeekday(revenue []int) map[string]int {
	groups := map[string]int{}
	for daysAgo, cents := range revenue {
		groups[today.AddDate(0, 0, -daysAgo).Weekday().String()] += cents
	}
	return groups
}

func (s *Store) exportSales(w http.ResponseWriter, r *http.Request) {
	q := queryOf(r)
	rows := q.number("rows", 100, 1, 6000)
	if q.err != nil {
		refuse(w, r, q.err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_ = s.writeSales(w, rows) // fails only if the client has left
}

// writeSales writes the latest sales as lines of JSON.
func (s *Store) writeSales(w io.Writer, rows int) error {
	buffered := bufio.NewWriterSize(w, 32<<10)
	lines := json.NewEncoder(buffered)
	for _, sale := range s.sales[:rows] {
		date := today.AddDate(0, 0, -int(sale.daysAgo)).Format(time.DateOnly)
		if err := lines.Encode(object{"date": date, "product": sale.product, "cents": sale.cents}); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
