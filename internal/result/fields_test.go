package result_test

import (
	"cmp"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

var update = flag.Bool("update", false, "add new fields to testdata/fields.txt")

// fields lists the JSON of a type, a line for each path with what it holds.
func fields(path string, t reflect.Type, within ...reflect.Type) (lines []string) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case kind == reflect.Pointer:
		return fields(path, t.Elem(), within...)
	case kind == reflect.Slice || kind == reflect.Array:
		return fields(path+"[]", t.Elem(), within...)
	case kind == reflect.Map:
		return fields(path+".*", t.Elem(), within...)
	case kind != reflect.Struct || slices.Contains(within, t):
		return []string{path + " " + strings.TrimRight(kind.String(), "0123456789")}
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			lines = append(lines, fields(path, field.Type, within...)...)
		} else if field.IsExported() && name != "-" {
			lines = append(lines, fields(path+"."+cmp.Or(name, field.Name), field.Type, append(within, t)...)...)
		}
	}
	return lines
}

// The stored fixtures hold only the fields that the shop fills. This holds the rest, too.
func TestNoFieldIsRenamedOrRetyped(t *testing.T) {
	var today []string
	for name, document := range map[string]any{
		"run": result.Run{}, "recipe": result.Recipe{}, "gate": result.Gate{}, "check": result.Check{}, "replay": result.Replay{},
		"impact": result.Impact{}, "explanation": result.Explanation{}, "comparison": result.Comparison{}, "selfcheck": result.Selfcheck{},
		"job": result.Job{}, "schedule": result.Schedule{}, "campaign": result.Campaign{}, "tracked": result.Tracked{},
		"listed": result.Listed{}, "night": result.GateVerdict{}, "compared": result.Compared{},
	} {
		// A finding and an explanation are the same wherever they stand, and are listed once.
		same := slices.DeleteFunc([]reflect.Type{reflect.TypeFor[result.Explanation]()}, func(t reflect.Type) bool { return t == reflect.TypeOf(document) })
		if name != "run" {
			same = append(same, reflect.TypeFor[result.Finding]())
		}
		today = append(today, fields(name, reflect.TypeOf(document), same...)...)
	}
	const path = "testdata/fields.txt"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	kept := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range kept {
		if !slices.Contains(today, line) {
			t.Errorf("%s has been released, and must stay", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(today, kept...))))
	if *update {
		err = os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600)
	}
	if err != nil || (!*update && len(all) > len(kept)) {
		t.Errorf("%s lacks %d new fields; add them with -update (%v)", path, len(all)-len(kept), err)
	}
}
