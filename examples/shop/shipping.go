package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
)

// depotCount is the size of the freight network. The shop is at depot 0, and Reykjavik at the last.
const depotCount = 320

// newLegs returns the price of the direct leg between each two depots.
func newLegs(rng *rand.Rand) [][]int32 {
	legs := make([][]int32, depotCount)
	for from := range legs {
		for range depotCount {
			legs[from] = append(legs[from], 900+rng.Int32N(20_000))
		}
		legs[from][from] = 0
	}
	return legs
}

func (s *Store) quoteShipping(r *http.Request) (object, error) {
	q := queryOf(r)
	country, service, kilos := q.choice("country"), q.choice("service"), q.number("kilos", 1, 1, 100)
	if q.err != nil {
		return nil, q.err
	}
	response := object{"country": country, "service": service}
	price := 490 + 30*kilos
	switch {
	case service == "pickup":
		price, response["counter"] = 0, pickupCounter(country)
	case service == "express":
		price, response["arrives"] = 2*price, nextDelivery()
	case service == "freight" && country == "iceland":
		price += s.planFreightRoute(depotCount - 1)
	}
	if country == "switzerland" {
		response["customs"] = customsForm(kilos)
	}
	if kilos > 70 {
		response["parcels"] = splitParcels(kilos)
	}
	response["price"] = price
	return response, nil
}

// planFreightRoute prices the cheapest chain of legs to a depot that no lorry of ours serves.
func (s *Store) planFreightRoute(depot int) int {
	cheapest := make([][]int32, depotCount)
	for from := range cheapest {
		cheapest[from] = slices.Clone(s.legs[from])
	}
	for via, onward := range cheapest {
		for _, prices := range cheapest {
			for to := range prices {
				prices[to] = min(prices[to], prices[via]+onward[to])
			}
		}
	}
	return int(cheapest[0][depot])
}

func pickupCounter(country string) string {
	return fmt.Sprintf("main post office, %s", country)
}

func nextDelivery() string {
	return today.AddDate(0, 0, 1).Format("Monday")
}

func customsForm(kilos int) string {
	return fmt.Sprintf("household goods, %d kg", kilos)
}

// splitParcels divides a load into what one courier can lift.
func splitParcels(kilos int) []int {
	var parcels []int
	for ; kilos > 0; kilos -= 30 {
		parcels = append(parcels, min(kilos, 30))
	}
	return parcels
}
