package workload

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/theory/jsonpath"
)

func TestWalkSelectsWhatTheLibraryDoes(t *testing.T) {
	const document = `{"z": {"id": 9007199254740993, "a\u00e9\"": [ ]}, "limit": 2, "none": null,
		"items": [{"id": 1, "tags": ["a", "b"]}, {"id": 2, "owner": {"id": "x\ny"}}, {"id": null}, 7, [[{"id": 3}]], {}]}`
	for _, query := range []string{
		`$`, `$.*`, `$..*`, `$..id`, `$.none`, `$.z.*`, `$.z['aé"']`, `$.items[*].id`, `$.items[-1]`, `$.items[-9]`, `$.items[6]`, `$.items[3,0]`, `$.z[0]`,
		`$.items[1:]`, `$.items[::2]`, `$.items[::-2]`, `$.items[4:1:-1]`, `$.items[::0]`, `$.items..[0]`, `$..owner..id`, `$.limit.x`,
		`$.items[?@.id > 1].id`, `$.items[?@.id == $.limit]`, `$..[?@.tags].tags[*]`,
	} {
		path := jsonpath.MustParse(query)
		located := path.SelectLocated(decodeJSON(document))
		located.Sort()
		var got, want []string
		for _, found := range located {
			if found.Node != nil {
				want = append(want, fmt.Sprint(found.Path, found.Node, isHollow(found.Node)))
			}
		}
		for found := range selectJSON(path, document) {
			got = append(got, fmt.Sprint(found.item(false).at, found.item(false).value, found.isHollow()))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", query, got, want)
		}
	}
}

func TestLargeResponseIsNotDecodedWhole(t *testing.T) {
	body := []byte(`{"items":[` + strings.Repeat(`{"id":1},`, 200_000) + `{"id":2}]}`)
	for query, want := range map[string]int{"$.items[*].id": maxPick + 1, "$..id": maxPick + 1, "$.items[-1].id": 1, "$.items": 0} {
		x, err := NewExtractor(Rule{JSONPath: query})
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		a := &reading{Response: Response{Body: body}}
		if !x.holds(a) || (want > 0 && len(x.extract(a)) != want) {
			t.Errorf("%s does not give %d values", query, want)
		}
		runtime.ReadMemStats(&after)
		if times := (after.TotalAlloc - before.TotalAlloc) / uint64(len(body)); times > 12 {
			t.Errorf("%s allocated %d times the response", query, times)
		}
	}
}
