package main

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

var errPartnerGone = errors.New("the partner's service has closed")

func checkCoupon(r *http.Request) (object, error) {
	q := queryOf(r)
	programme, number := q.choice("programme"), q.number("number", 1, 1, 99_999)
	if q.err != nil {
		return nil, q.err
	}
	response := object{"programme": programme, "number": number, "percent": 5}
	switch programme {
	case "airmiles":
		if err := verifyWithPartner(number); err != nil {
			response["percent"], response["reason"] = 0, err.Error()
		}
	case "loyalty":
		response["percent"] = loyaltyPercent(number)
	case "seasonal":
		response["expires"] = endOfSeason()
	}
	return response, nil
}

// verifyWithPartner asks the airline about a coupon, and backs off between attempts.
func verifyWithPartner(number int) error {
	err := askAirline(number)
	for pause := 10 * time.Millisecond; err != nil && pause <= 40*time.Millisecond; pause *= 2 {
		time.Sleep(pause)
		err = askAirline(number)
	}
	return err
}

// askAirline stands for a call to a service that no longer exists.
func askAirline(number int) error {
	return fmt.Errorf("coupon %d: %w", number, errPartnerGone)
}

// loyaltyPercent favours the early members, whose numbers are shorter.
func loyaltyPercent(number int) int {
	percent := 20
	for ; number >= 10; number /= 10 {
		percent -= 3
	}
	return percent
}

func endOfSeason() string {
	return today.AddDate(0, 3, 0).Format(time.DateOnly)
}
