package workload

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestValues(t *testing.T) {
	for want, c := range map[string]struct {
		value  Value
		values []int64
	}{
		`[null,true,9007199254740993,"<a>\"\n"]`: {List{Const{}, Const{true}, Const{json.Number("9007199254740993")}, Const{"<a>\"\n"}}, nil},
		`-7`:                                     {Range{Min: -9, Max: 9}, []int64{-7}},
		`[0,-0.05,1.5,100]`:                      {List(slices.Repeat([]Value{Range{Min: -5, Max: 10000, Decimals: 2}}, 4)), []int64{0, -5, 150, 10000}},
		`"90m"`:                                  {Range{Min: 5, Max: 360, Unit: time.Minute}, []int64{90}},
		`3`:                                      {Choice{Const{"a"}, Range{Min: 1, Max: 5}}, []int64{1, 3}},
		`"n=4"`:                                  {Text{Const{"n="}, Named{Name: "n", Value: Range{Max: 5}}}, []int64{4}},
		`{"z":1,"a":[]}`:                         {Object{{Key: "z", Value: Range{Min: 1, Max: 1}}, {Key: "gone", Value: Const{}, Optional: true}, {Key: "a", Value: List{}}}, nil},
		`"xxx"`:                                  {String{Max: 9, Alphabet: "x"}, []int64{3}},
		`"éé"`:                                   {String{Min: 2, Max: 2, Alphabet: "é"}, nil},
		`"((()))"`:                               {String{Max: 9, Alphabet: "()"}, []int64{6, 5}},
		`"aaa!"`:                                 {String{Max: 9, Alphabet: "a!"}, []int64{4, 2}},
		`[7,7]`:                                  {Array{Max: 9, Of: Range{Max: 99}}, []int64{2, arrayEqual, 0, 7}},
		`"a;a"`:                                  {Array{Min: 2, Max: 2, Of: Const{"a"}, Join: new(";")}, nil},
		`["s","login-token"]`:                    {List{Secret{"S", "s"}, Login("token")}, nil},
	} {
		equal(t, "body", string(message(t, Definition{Body: c.value}, c.values...).Body), want)
	}
}

func TestArrayShapes(t *testing.T) {
	numbers := func(length, shape int64) (out []int) {
		if err := json.Unmarshal(message(t, Definition{Body: Array{Max: 50, Of: Range{Max: 999}}}, length, shape).Body, &out); err != nil {
			t.Fatal(err)
		}
		return out
	}
	random := numbers(50, arrayRandom)
	equal(t, "random is sorted", slices.IsSorted(random), false)
	equal(t, "a shorter array", numbers(10, arrayRandom), random[:10])
	slices.Sort(random)
	equal(t, "sorted", numbers(50, arraySorted), random)
	slices.Reverse(random)
	equal(t, "reversed", numbers(50, arrayReversed), random)
}

func TestUniqueIsNewOnEverySend(t *testing.T) {
	seen := map[string]bool{}
	for range 10 {
		for word := range strings.SplitSeq(string(message(t, Definition{Encoding: Raw, Body: Array{Min: 3, Max: 3, Of: Unique{Const{"u-"}}, Join: new(" ")}}).Body), " ") {
			seen[word] = regexp.MustCompile(`^u-\w+$`).MatchString(word)
			equal(t, word+" has its prefix", seen[word], true)
		}
	}
	equal(t, "distinct values", len(seen), 30)
}

func TestEncodings(t *testing.T) {
	fields := Object{{Key: "a b", Value: Const{"1&2=+"}}, {Key: "n", Value: List{Const{"x"}, Const{true}}}}
	m := message(t, Definition{Query: fields, Body: fields, Encoding: Form, Header: Object{{Key: "x-n", Value: Range{Min: 3, Max: 4}}}})
	const form = "a+b=1%262%3D%2B&n=x&n=true"
	equal(t, "form", m, Message{"GET", "/?" + form, map[string][]string{"Content-Type": {"application/x-www-form-urlencoded"}, "X-N": {"3"}}, []byte(form)})

	m = message(t, Definition{Body: Const{"<a/>"}, Encoding: Raw, Header: Object{{Key: "content-type", Value: Const{"text/xml"}}}})
	equal(t, "raw", m, Message{"GET", "/", map[string][]string{"Content-Type": {"text/xml"}}, []byte("<a/>")})

	m = message(t, Definition{Encoding: Multipart, Body: append(fields, Field{Key: "f", Value: File{`a"b.txt`, "text/plain", Const{"x\r\ny"}}})})
	r := &http.Request{Method: "POST", Header: m.Header, Body: io.NopCloser(bytes.NewReader(m.Body))}
	upload, header, err := r.FormFile("f")
	if err != nil {
		t.Fatal(err)
	}
	content, _ := io.ReadAll(upload)
	equal(t, "file", []string{header.Filename, header.Header.Get("Content-Type"), string(content)}, []string{`a"b.txt`, "text/plain", "x\r\ny"})
	equal(t, "fields", r.MultipartForm.Value, map[string][]string{"a b": {"1&2=+"}, "n": {"x", "true"}})

	m = message(t, Definition{Encoding: Multipart, Body: Object{{Key: "o", Value: Object{{Key: "a", Value: Const{true}}}}}})
	const part = "Content-Disposition: form-data; name=\"o\"\r\nContent-Type: application/json\r\n\r\n{\"a\":true}\r\n"
	equal(t, "a JSON part in "+string(m.Body), strings.Contains(string(m.Body), part), true)
}

func TestValueNeverChangesTheRoute(t *testing.T) {
	slot := func(s string) Value { return Named{Name: "v", Value: Const{s}} }
	for _, c := range []struct {
		path Text
		want string
	}{
		{path("/a/", slot("../b?c#d")), "/a/..%2Fb%3Fc%23d"},
		{path("/a/", Array{Min: 2, Max: 2, Of: Const{"x,y"}, Join: new(",")}), "/a/x%2Cy,x%2Cy"},
		{path("/a/;p=", Array{Min: 2, Max: 2, Of: Const{"7"}, Join: new(";p=")}), "/a/;p=7;p=7"},
		{path("/a/", Array{Min: 2, Max: 2, Of: Const{".."}, Join: new("/")}), "/a/..%2F.."},
		{path("/a/", slot("%2e%2e")), "/a/%252e%252e"},
		{path("/a/", slot(""), slot("b")), "/a/b"},
		{path("/a/", slot(".."), ".json"), "/a/...json"},
		{path("/a/", slot(".."), "/b"), ""},
		{path("/a/", slot("")), ""},
		{path("/a/.", slot(".")), ""},
		{path("/a/..", slot("")), ""},
	} {
		equal(t, "URL", message(t, Definition{Path: c.path}).URL, c.want)
	}
}

func TestCompileRefuses(t *testing.T) {
	huge := func(of Value) Value { return Array{Max: 1e6, Of: of} }
	bomb := Value(Const{})
	for range 30 {
		bomb = List{bomb, bomb, bomb}
	}
	for _, c := range []struct {
		d    Definition
		want string
	}{
		{Definition{Body: huge(String{Max: 100})}, "can grow"},
		{Definition{Body: huge(huge(List{}))}, "can grow"},
		{Definition{Body: huge(huge(Login("t")))}, "can grow"},
		{Definition{Body: Array{Max: 1e6, Of: Const{}, Join: new(strings.Repeat(",", 99))}}, "can grow"},
		{Definition{Body: String{Max: math.MaxInt64 - 1, Alphabet: "é"}}, "can grow"},
		{Definition{Body: bomb}, "slots expand"},
		{Definition{Body: List(slices.Repeat([]Value{Range{}}, maxParameters+1))}, "parameters"},
		{Definition{Body: Choice{}}, "empty"},
		{Definition{Body: Array{Max: 1}}, "nil"},
		{Definition{Body: Range{Min: 2, Max: 1}}, "backwards"},
		{Definition{Body: Range{Min: math.MinInt64, Max: math.MaxInt64}}, "out of bounds"},
		{Definition{Body: String{Min: -1}}, "out of bounds"},
		{Definition{Body: Range{Unit: 24 * time.Hour}}, "unit"},
		{Definition{Body: Const{}, Encoding: Form}, "Object"},
		{Definition{Save: []Save{{Name: "id"}}}, "extractor"},
	} {
		if _, err := Compile(c.d); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestParameters(t *testing.T) {
	w := compiled(t, Definition{Query: Object{{Key: "n", Value: Choice{Const{"10"}, Const{"20"}}, Optional: true}}})
	presence, option := w[0].Parameters[0], w[0].Parameters[1]
	equal(t, "words", []string{presence.Format(0), option.Key, option.Format(1)}, []string{"<left out>", "n", "20"})
	equal(t, "numeric", option.numeric, true)
	hash := func(values ...int64) uint64 { return w.Hash(Sequence{{0, values}}) }
	equal(t, "a value that is left out counts", hash(0, 0) != hash(0, 1), false)
	equal(t, "a value that is sent counts", hash(1, 0) != hash(1, 1), true)
	for _, r := range []Request{{1, nil}, {0, []int64{0}}, {0, []int64{0, 2}}} {
		equal(t, "holds", w.Holds(Sequence{r}), false)
	}
}
