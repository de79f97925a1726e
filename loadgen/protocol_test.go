package loadgen

import (
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func withHeader(d workload.Definition, name, value string) workload.Definition {
	d.Header = append(d.Header, workload.Field{Key: name, Value: workload.Const{Value: value}})
	return d
}

func TestRedirectKeepsTheMethodOfAWriteThatMoved(t *testing.T) {
	for _, c := range []struct {
		method, from string
		status       int
		to, want     string
	}{
		{"POST", "/old", 301, "/new", "GET "},
		{"PUT", "/old", 301, "/new", "PUT data"},
		{"PATCH", "/old", 302, "/new", "PATCH data"},
		{"DELETE", "/old", 301, "/new", "DELETE data"},
		{"DELETE", "/tasks/7", 302, "/tasks/7/", "DELETE data"},
		{"PUT", "/tasks/7/", 301, "/v2/tasks/7", "PUT data"},
		{"DELETE", "/tasks/7", 303, "/tasks", "GET "},
		// These say which page to show after the write.
		{"DELETE", "/tasks/7", 302, "/tasks", ""},
		{"PUT", "/tasks/open", 302, "/", ""},
		{"PATCH", "/tasks/7", 302, "/projects/3", ""},
		{"PATCH", "/tasks/7", 302, "/tasks/7", ""},
		{"DELETE", "/tasks?id=7", 302, "/tasks/", ""},
		{"DELETE", "/session", 302, "/account", ""},
	} {
		var arrived []string
		g := serve(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			arrived = append(arrived, r.Method+" "+string(body))
			if len(arrived) == 1 {
				http.Redirect(w, r, c.to, c.status)
			}
		})
		step := request(c.method, c.from, true)
		step.Body, step.Encoding = workload.Const{Value: "data"}, workload.Raw
		one(t, g, step)
		if got := strings.Join(arrived[1:], ","); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestCookiesGoBackAsTheyCame(t *testing.T) {
	for _, c := range []struct {
		set            []string
		want, mismatch string
	}{
		{set: []string{`j={"a":"b\\c"}`, "user[id]=7", "a:b=é"}, want: `j={"a":"b\\c"}; user[id]=7; a:b=é`},
		{set: []string{"a=x y,z", `q="x y"`}, want: `a=x y,z; q="x y"`},
		{set: []string{"a=1; Domain=.example.test"}, want: "a=1", mismatch: `Domain "example.test"`},
		{set: []string{"a=1; Secure"}, want: "a=1", mismatch: "Secure"},
		{set: []string{"a=1", "a=2", "b=1; Path=/other", "c=1", "c=; Max-Age=0", "nameless"}, want: "a=2"},
		{set: []string{"a=1", "a=; Domain=app.test; Expires=Thu, 01 Jan 1970 00:00:00 GMT"}, want: "a=1"},
	} {
		g := serve(t, Config{Host: "app.test"}, func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Set-Cookie"] = c.set
			fmt.Fprint(w, r.Header.Get("Cookie"))
		})
		_, cookies := walk(t, g, Cookies{}, nil, get("/"))
		replies, _ := walk(t, g, cookies, nil, withHeader(get("/"), "Cookie", "own=1"))
		said := strings.Join(cookies.Mismatches(), "")
		if got := string(replies[0].Response.Body); got != "own=1; "+c.want || !strings.Contains(said, c.mismatch) || (said == "") != (c.mismatch == "") {
			t.Errorf("%q: got %q and %q", c.set, got, said)
		}
	}
}

func TestCompressedResponsesAreRead(t *testing.T) {
	encoders := map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { encoder, _ := zstd.NewWriter(w); return encoder },
	}
	plain := strings.Repeat("plain text ", 50_000)
	for _, codings := range []string{"gzip", "deflate", "br", "zstd", "gzip, BR"} {
		body := plain
		for coding := range strings.SplitSeq(strings.ToLower(codings), ", ") {
			var packed strings.Builder
			encoder := encoders[coding](&packed)
			fmt.Fprint(encoder, body)
			encoder.Close()
			body = packed.String()
		}
		g := serve(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", codings)
			fmt.Fprint(w, body)
		})
		if got := one(t, g, get("/")); string(got.Response.Body) != plain || got.Bytes != int64(len(plain)) {
			t.Errorf("%s: got %+v, %v", codings, got.Measurement, got.Err)
		}
		if got := one(t, g, request("HEAD", "/", false)); got.Outcome != traces.Useful {
			t.Errorf("%s by HEAD: got %+v, %v", codings, got.Measurement, got.Err)
		}
	}
}

func TestOriginAndRefererNameTheTarget(t *testing.T) {
	g := serve(t, Config{Host: "app.test"}, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["Origin"], r.Header["Referer"])
	})
	post := request("POST", "/", false)
	for want, step := range map[string]workload.Definition{
		"[] []":                                  get("/"),
		"[] [http://app.test/]":                  withHeader(get("/"), "Cookie", "a=1"),
		"[http://app.test] [http://app.test/]":   post,
		"[https://app.test] [https://app.test/]": withHeader(post, "X-Forwarded-Proto", "https"),
		"[https://spa.test] [https://spa.test/]": withHeader(post, "Origin", "https://spa.test"),
		"[http://app.test] []":                   withHeader(post, "Referer", ""),
	} {
		if got := string(one(t, g, step).Response.Body); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOtherOriginGetsOnlyTheLogin(t *testing.T) {
	var seen []string
	identity := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, fmt.Sprint(r.Host == "app.test", r.Header["Cookie"], len(r.TLS.PeerCertificates)))
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	}))
	identity.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	identity.StartTLS()
	defer identity.Close()
	roots := x509.NewCertPool()
	roots.AddCert(identity.Certificate())
	config := Config{Host: "app.test", TLS: &tls.Config{RootCAs: roots, Certificates: identity.TLS.Certificates}}
	g := serve(t, config, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=1")
		fmt.Fprint(w, r.Host, r.Header["Authorization"])
	})
	login := withHeader(request("GET", identity.URL+"/token?to="+url.QueryEscape(g.base+"/back"), true), "Authorization", "Basic client")
	login.Origin = identity.URL
	if got := one(t, g, login); got.Outcome != traces.Skipped {
		t.Errorf("outside a login: got %+v", got.Measurement)
	}

	_, cookies := walk(t, g, Cookies{}, nil, get("/"))
	visitor := g.Open(t.Context(), cookies)
	defer visitor.Close()
	visitor.Exempt = true
	reply, err := visitor.Send(visitOf(t, login), 0, nil)
	if err != nil || string(reply.Response.Body) != "app.test[]" || fmt.Sprint(seen) != "[false [] 0]" {
		t.Errorf("got %q, %v, %v; the other origin saw %q", reply.Response.Body, reply.Err, err, seen)
	}
}
