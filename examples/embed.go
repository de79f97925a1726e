// Package examples carries the example apps that ship inside the gaprof binary.
package examples

import "embed"

// Shop holds, under the folder shop, all that it takes to build and profile the
// example shop except a go.mod: its source without tests, its pages, its
// campaign.yaml and its openapi.yaml.
//
//go:embed shop/account.go shop/bundles.go shop/cart.go shop/catalogue.go shop/coupons.go
//go:embed shop/input.go shop/main.go shop/memdb.go shop/offers.go shop/reports.go
//go:embed shop/reviews.go shop/routes.go shop/search.go shop/shipping.go shop/store.go
//go:embed shop/pages.html shop/campaign.yaml shop/openapi.yaml
var Shop embed.FS
