package jvm

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/testbed/live"
)

// play gives a reader lines of the forms "begin", "tick" and "THREAD STATE METHOD...". Classes named a are the app's.
func play(script string) string {
	r := newReader(source.Frames{}, nil)
	var names []string
	for line := range strings.Lines(script + "\nend") {
		words := strings.Fields(line)
		e := event{Kind: words[0], Nanos: time.Second}
		if len(words) > 1 {
			e = event{Kind: "thread", Thread: int64(words[0][0]), State: words[1]}
		}
		for _, name := range words[min(2, len(words)):] {
			if dot := strings.LastIndex(name, "."); !slices.Contains(names, name) {
				names = append(names, name)
				must(0, r.read(event{Kind: "method", Class: name[:dot], Name: name[dot+1:], Origin: map[bool]string{true: "file:/app/"}[name[:dot] == "a"]}))
			}
			e.Stack = append(e.Stack, slices.Index(names, name))
		}
		must(0, r.read(e))
	}
	return strings.TrimSpace(live.Outline(r.take()))
}

func TestWhatBelongsToARequest(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"idle pools and selectors": {"1 WAITING l.pool l.park\n2 NATIVE l.loop l.epollWait\n3 NATIVE l.takeList\nbegin\ntick", ""},
		"the app's own idle loop": {
			"1 WAITING a.loop l.park\nbegin\ntick\n1 RUNNABLE a.loop a.work\ntick\n1 WAITING a.loop l.park\ntick",
			"a.loop 1s 0s\na.loop a.work 1s 0s",
		},
		"a poller":               {"1 TIMED_WAITING a.poll java.lang.Thread.sleep\nbegin\n1 RUNNABLE a.poll a.work\ntick", ""},
		"a job that never stops": {"1 RUNNABLE a.job\nbegin\ntick\n1 RUNNABLE a.job a.step\ntick", ""},
		"a thread that was still ending the last request": {
			"1 RUNNABLE a.last\nbegin\n1 RUNNABLE a.next\ntick\n1 WAITING l.pool l.park", "a.next 1s 0s",
		},
		"a socket": {"begin\n1 NATIVE l.run a.query l.jdbc l.read0\ntick", "a.query 1s 0s\na.query l.jdbc 1s 1s"},
		"a hand-off": {
			"begin\n1 WAITING a.handle l.get\n2 RUNNABLE l.pool a.work\n3 RUNNABLE l.pool a.work\ntick\n2 WAITING l.pool\n3 WAITING l.pool\ntick",
			"a.handle 2s 0s\na.handle a.work 1s 0s\na.handle l.get 1s 1s",
		},
	} {
		if got := play(c.script); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestLibraries(t *testing.T) {
	const fat, boot = "file:/srv/app.jar", "jar:nested:/srv/app.jar/!BOOT-INF/"
	for _, c := range []struct {
		main, class, origin string
		want                bool
	}{
		{"com.acme.Main", "java.util.HashMap", "", true},
		{"com.acme.Main", "com.acme.io.csv.Reader", fat, false},
		{"com.acme.Main", "com.acme.shaded.unheard.Of", fat, true},
		{"com.acme.Main", "org.unheard.Of", fat, true},
		{"com.acme.Main", "com.acme.billing.Tax", boot + "lib/billing.jar!/", false},
		{"com.acme.Main", "tools.Report", "file:/srv/out/", false},
		{"io.github.ann.Main", "io.github.bob.Retry", fat, true},
		{"tool.Run", "com.github.ann.tool.Matcher", fat, false},
		{"tool.Run", "tool.net.unheard.of.Diff", fat, true},
		{"tool.Run", "tool.com.fasterxml.jackson.Parser", fat, true},
		{"org.springframework.samples.Main", "org.springframework.samples.Owners", boot + "classes/!/", false},
		{"org.springframework.samples.Main", "org.springframework.web.Servlet", boot + "lib/web.jar!/", true},
		{"org.springframework.samples.Main", "org.unheard.Of", boot + "lib/of.jar!/", true},
		{"org.apache.catalina.startup.Bootstrap", "org.apache.catalina.Valve", "file:/tomcat/lib/catalina.jar", true},
		{"org.apache.catalina.startup.Bootstrap", "com.acme.Cart", "file:/tomcat/webapps/a/WEB-INF/lib/cart.jar", false},
		{"jdk.compiler/com.sun.tools.javac.launcher.Main", "App", "file:/srv/App.java", false},
		{"shop/com.acme.Main", "com.acme.Cart", "jrt:/shop", false},
	} {
		if got := newNamer(c.main, source.Frames{}).isLibrary(c.class, c.origin); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestLibrariesAreNamedByTheirJars(t *testing.T) {
	for _, c := range []struct{ class, origin, want string }{
		{"com.google.common.base.Splitter", "jar:file:/shop-1.0.jar!/BOOT-INF/lib/guava-32.1.2-jre.jar!/", "guava 32.1.2-jre"},
		{"com.fasterxml.jackson.databind.ObjectMapper", "file:/opt/lib/jackson-databind-2.15.0.jar", "jackson-databind 2.15.0"},
		{"com.fasterxml.jackson.databind.ObjectMapper", "file:/opt/shop-1.0.jar", "com.fasterxml.jackson "},
		{"java.util.HashMap", "", " "},
	} {
		if m := (namer{}).method(event{Class: c.class, Name: "run", Origin: c.origin}); m.Package+" "+m.Version != c.want {
			t.Errorf("%+v: got %+v", c, m)
		}
	}
}

func TestNames(t *testing.T) {
	for name, within := range map[string]string{"lambda$total$3": "a.Cart.total", "$anonfun$total$1": "a.Cart.total", "total$lambda$0": "a.Cart.total", "total": ""} {
		if m := (namer{}).method(event{Class: "a.Cart", Name: name}); m.Within != within || m.File != "a/Cart.java" {
			t.Errorf("%s: got %+v", name, m)
		}
	}
	for _, class := range []string{"a.Cart$$Lambda$12/0x0001", "a.Cart$$SpringCGLIB$$0", "jdk.proxy2.$Proxy71"} {
		if m := (namer{}).method(event{Class: class, Name: "run"}); m != nil {
			t.Errorf("%s was kept", m.Name)
		}
	}
}

const done = `{"kind":"done"}` + "\n"

// mock opens a session with a sampler that answers the first calls, and leaves the rest to the test.
func mock(t *testing.T) (source.Sampler, net.Conn) {
	ours, theirs := net.Pipe()
	go func() {
		for range 3 {
			_, _ = theirs.Read(make([]byte, 1))
			_, _ = io.WriteString(theirs, done)
		}
	}()
	s := must(open(t.Context(), ours, source.Config{}))
	t.Cleanup(func() { _ = s.Close() })
	return s, theirs
}

func TestGarbledEventsAreErrors(t *testing.T) {
	for _, garbled := range []string{"<html>\n", `{"kind":"thread","stack":[0]}` + "\n", strings.Repeat("x", maxEventBytes+1)} {
		s, sampler := mock(t)
		go io.Copy(io.Discard, sampler)     //nolint:errcheck // ends with the session
		go io.WriteString(sampler, garbled) //nolint:errcheck // likewise
		if err := s.Begin(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "lost") {
			t.Errorf("%.30q gave %v", garbled, err)
		}
	}
}

func TestACancelledCallKeepsItsResponse(t *testing.T) {
	s, sampler := mock(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = sampler.Read(make([]byte, 1))
		cancel()
	}()
	if err := s.Begin(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	go func() {
		_, _ = io.WriteString(sampler, `{"kind":"begin"}`+"\n"+done)
		_, _ = sampler.Read(make([]byte, 1))
		_, _ = io.WriteString(sampler, `{"kind":"end"}`+"\n"+done)
	}()
	must(0, s.End(t.Context(), 1))
	if must(s.Collect(t.Context(), []uint64{1}))[0] == nil {
		t.Error("End took the response to Begin")
	}
}
