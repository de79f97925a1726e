package source

import (
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
)

func TestCallsAreLocatedThroughDecorators(t *testing.T) {
	lines := strings.Split("def show(text):\n  links = urlize(text)\n  return escape(links)", "\n")
	library := func(name, within string) *traces.Method {
		return &traces.Method{Name: name, Within: within, Library: true, Package: "web"}
	}
	show, wrapper := &traces.Method{Name: "app.show", Line: 1}, library("web.lazy.wrapper", "web.lazy")
	urlize, escape := library("web.urlize", ""), library("web.escape", "")
	for name, c := range map[string]struct {
		stacks [][]*traces.Method
		want   int
	}{
		"one decorator":               {[][]*traces.Method{{show, wrapper, urlize, escape}}, 2},
		"two decorators":              {[][]*traces.Method{{show, wrapper, library("web.safe.inner", "web.safe"), escape}}, 3},
		"one decorator of two":        {[][]*traces.Method{{show, wrapper, urlize}, {show, wrapper, escape}}, 0},
		"a function under other name": {[][]*traces.Method{{show, library("web.linkify", ""), escape}}, 0},
	} {
		var sum traces.Stacks
		for _, stack := range c.stacks {
			sum.Add(stack, time.Millisecond, false)
		}
		profile := LocateCalls(sum.Trace(), func(caller, callee *traces.Method) int { return CallLine(lines, caller.Line, callee) })
		if got := profile.Nodes[2].Line; got != c.want {
			t.Errorf("%s: got line %d, want %d", name, got, c.want)
		}
	}
}
