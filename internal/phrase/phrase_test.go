package phrase

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/traces"
)

func TestPhrases(t *testing.T) {
	method := func(name, file string) string { return Method(&traces.Method{Name: name, File: file}) }
	for _, c := range [][2]string{
		{Count(1, "read"), "1 read"},
		{Count(1200, "read"), "1,200 reads"},
		{List(strings.Fields("a b c d e")), "a, b, c, d, e"},
		{List(strings.Fields("a b c d e f g")), "a, b, c, d, e and 2 more"},
		{MS(4.26), "4.3 ms"},
		{MS(1430), "1.4 s"},
		{Bytes(999_600), "1 MB"},
		{Bytes(-16384), "-16.4 kB"},
		{Clip("blåbær", 6), "blåbær"},
		{Clip("blåbær", 4), "blå…"},
		{method("example.com/a/core.(*App).expand", "core/app.go"), "core.(*App).expand"},
		{method("example.com/a/core.Map[example.com/b.T]", "core/map.go"), "core.Map[example.com/b.T]"},
		{method("shop: GET /customers/:id/orders", ""), "shop: GET /customers/:id/orders"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
