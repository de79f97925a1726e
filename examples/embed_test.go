package examples

import (
	"os"
	"strings"
	"testing"
)

func TestShopHoldsAllButTestsAndReadme(t *testing.T) {
	entries, err := os.ReadDir("shop")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		_, err := Shop.ReadFile("shop/" + name)
		want := !strings.HasSuffix(name, "_test.go") && name != "README.md"
		if got := err == nil; got != want {
			t.Errorf("%s: embedded is %t, want %t", name, got, want)
		}
	}
}
