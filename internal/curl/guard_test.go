package curl_test

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

func TestALineSendsNothingWithoutWhatItNeeds(t *testing.T) {
	need.Program(t, "curl")
	a := &app{}
	server := httptest.NewServer(a)
	defer server.Close()
	const requests = `requests: [{post: /, save: {cart: $.id}}, {post: "/{cart}", json: {p: "${PASSWORD}"}}]`
	lines := send(t, server.URL, requests, []int{0, 1})
	a.next()
	for want, line := range map[string]string{
		"PASSWORD: must be set": curl.Target{URL: server.URL}.Line(lines, false),
		"log in first":          curl.Target{URL: server.URL, HasSession: true}.Line(lines[:1], true),
	} {
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Dir, command.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
		if out, err := command.CombinedOutput(); err == nil || !strings.Contains(string(out), want) || len(a.next()) > 0 {
			t.Errorf("%s\ngave %q, %v", line, out, err)
		}
	}
	if got := curl.Needs(curl.Target{URL: "${TARGET}"}.Line(lines, false)); !slices.Equal(got, []string{"TARGET", "PASSWORD"}) {
		t.Errorf("it needs %q", got)
	}
}
