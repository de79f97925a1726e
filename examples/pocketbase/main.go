// Command pocketbase is stock PocketBase: a real app, written by others, to try gaprof on.
package main

import (
	"log"

	"github.com/pocketbase/pocketbase"
)

func main() {
	if err := pocketbase.New().Start(); err != nil {
		log.Fatal(err)
	}
}
