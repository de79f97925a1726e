package analyze

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
)

func analyse(t *testing.T, texts ...string) (*result.Analysis, error) {
	var paths []string
	for _, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), "recorded"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Files(t.Context(), paths, source.Frames{})
}

// summary has the counts, the first of the ranking, and the methods that are always slow.
func summary(t *testing.T, texts ...string) string {
	t.Helper()
	a, err := analyse(t, texts...)
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("%d traces, %d dropped", a.Input.Traces, a.Input.Dropped)
	if len(a.Ranking) > 0 {
		text += fmt.Sprintf(", %s %.0f", a.Ranking[0].Method.Name, a.Ranking[0].Score)
	}
	for _, note := range a.Notes {
		text += ", always " + note.Method.Name
	}
	return text
}

// saved returns a text as other programs would have saved it.
func saved(text string) map[string]string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(text))
	packer.Close()
	return map[string]string{
		"as it is": text, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": wide, "gzip": packed.String(),
		"blank lines": "\n" + strings.ReplaceAll(text, "\n", "\n \n"), "no last newline": strings.TrimSpace(text),
	}
}

// storyLog has two threads interleaved. Every fourth request spends 30 ms in getItems, and every one 50 ms in render.
func storyLog() (lines []string) {
	for i := range 10 {
		for _, e := range []struct {
			kind, name string
			ms         int
		}{{"ENT", "show", 0}, {"ENT", "render", 0}, {"RET", "render", 50}, {"ENT", "getItems", 50}, {"RET", "getItems", 80}, {"RET", "show", 80}} {
			for thread := range 2 {
				ms := e.ms
				if thread == 1 || i%2 == 1 {
					ms = min(ms, 50)
				}
				lines = append(lines, fmt.Sprintf("MTD%s_|_exec-%d_|_%d_|_shop/Story_|_%s()Ljava/util/Set;_||_\n", e.kind, thread, int64(1000*i+ms)*1e6, e.name))
			}
		}
	}
	return lines
}

const storyRanking = ", shop.Story.getItems 30, always shop.Story.render"

func TestALogIsReadHoweverItWasSaved(t *testing.T) {
	for how, text := range saved(strings.Join(storyLog(), "")) {
		if got, want := summary(t, text), "20 traces, 0 dropped"+storyRanking; got != want {
			t.Errorf("%s: got %q, want %q", how, got, want)
		}
	}
}

func TestADamagedLogIsReadAsFarAsItGoes(t *testing.T) {
	without := func(from, to int) []string { return slices.Delete(storyLog(), from, to) }
	for _, c := range []struct {
		what  string
		lines []string
		want  string
	}{
		{"a title", slices.Insert(storyLog(), 0, "Log of Monday\n"), "20 traces, 1 dropped"},
		{"cut off", append(without(114, 120), "MTDENT_|_exec-0_|_90"), "20 traces, 3 dropped"},
		{"begun late", without(0, 4), "20 traces, 4 dropped"},
		{"a lost inner return", without(9, 10), "20 traces, 1 dropped"},
		// The two callees of that request become traces of their own.
		{"a lost outermost return", without(11, 12), "21 traces, 1 dropped"},
	} {
		if got := summary(t, strings.Join(c.lines, "")); !strings.HasPrefix(got, c.want+storyRanking) {
			t.Errorf("%s: got %q, want %q", c.what, got, c.want+storyRanking)
		}
	}
	packed := saved(strings.Join(storyLog(), ""))["gzip"]
	if a, err := analyse(t, packed[:len(packed)-20]); err != nil || !strings.Contains(strings.Join(a.Warnings, ""), "as far as it goes") {
		t.Errorf("of a cut-off gzip, got %+v, %v", a, err)
	}
}

func TestARecursiveOutermostCallIsOneTrace(t *testing.T) {
	const enter, leave = "MTDENT_|_t_|_1_|_A_|_f()V_||_\n", "MTDRET_|_t_|_2_|_A_|_f()V_||_\n"
	if got := summary(t, strings.Repeat(enter+leave, 5)+strings.Repeat(enter, 5000)+strings.Repeat(leave, 5000)); got != "6 traces, 0 dropped" {
		t.Errorf("got %q", got)
	}
	for want, text := range map[string]string{"calls that have not returned": strings.Repeat(enter, maxOpen+1), "no trace": leave, "is empty": "\n"} {
		if _, err := analyse(t, text); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// orderSpans has one export for each span. Every other request runs a query twenty times from its span `load`.
func orderSpans() (lines []string) {
	for trace := 1; trace <= 10; trace++ {
		add := func(id, parent, kind, from, to int, name, attributes string) {
			lines = append(lines, fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},`+
				`"scopeSpans":[{"spans":[{"traceId":"%032X","spanId":"%016x","parentSpanId":"%016x","kind":%d,"name":%q,`+
				`"startTimeUnixNano":"%d","endTimeUnixNano":%d,"attributes":[%s]}]}]}]}`+"\n", trace, id, parent, kind, name, int64(1+from)*1e6, int64(1+to)*1e6, attributes))
		}
		queries := 1 + trace%2*19
		for i := range queries {
			add(10+i, 2, 3, 2*i, 2*i+2, "query", `{"key":"db.statement","value":{"stringValue":"SELECT 1"}}`)
		}
		add(2, 1, 1, 0, 2*queries, "load", "")
		add(1, 999, 2, 0, 2*queries, fmt.Sprint("GET /orders/", trace), "")
	}
	return lines
}

func TestOTLPIsReadInEveryLayout(t *testing.T) {
	lines := orderSpans()
	layouts := saved(strings.Join(lines, ""))
	layouts["a list"] = "[\n" + strings.Join(lines, ",") + "]"
	layouts["on one line"] = strings.ReplaceAll(strings.Join(lines, ""), "\n", "")
	layouts["among metrics"] = `{"resourceMetrics":[]}` + "\n" + strings.Join(lines, "")
	for _, line := range lines {
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(line), "", "  ")
		layouts["indented"] += indented.String()
	}
	const want = "10 traces, 0 dropped, shop: load 38"
	for how, text := range layouts {
		if got := summary(t, text); got != want {
			t.Errorf("%s: got %q, want %q", how, got, want)
		}
	}
	if got := summary(t, strings.Join(lines[:7], ""), strings.Join(lines[7:], "")); got != want {
		t.Errorf("in two files: got %q, want %q", got, want)
	}
}

func TestDamagedOTLPLosesOnlyWhatIsDamaged(t *testing.T) {
	lines := orderSpans()
	for what, line := range map[string]string{
		"cut off":        lines[0][:100] + "\n",
		"cut at a comma": lines[0][:strings.Index(lines[0], ",")+1] + "\n",
		"a title":        "Spans of Monday:\n",
		"a bad id":       strings.Replace(lines[0], `"traceId":"0`, `"traceId":"x`, 1),
		"no time":        strings.Replace(lines[0], "startTime", "otherTime", 1),
		"repeated":       lines[0],
		"its own parent": strings.Replace(lines[0], `"spanId":"000000000000000a","parentSpanId":"0000000000000002"`, `"spanId":"00000000000000ff","parentSpanId":"00000000000000ff"`, 1),
	} {
		if got, want := summary(t, line+strings.Join(lines, "")), "10 traces, 1 dropped, shop: load 38"; got != want {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}
}
