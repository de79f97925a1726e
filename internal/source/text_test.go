package source

import (
	"strings"
	"testing"
)

func TestLooped(t *testing.T) {
	for text, want := range map[string]string{
		"func f() {\n\tfor _, r := range rows() {\n\t\tif u := db.User(r); ok {\n\t\t}\n\t}\n\tdone()\n}\nfunc g() {\n\tfor {\n\t\th()": "User",
		"@a\n@b\ndef f(\n  x,\n):\n  y = [db.user(r) for r in rows()]\n  done()\ndef g():\n  while x:\n    h()":                         "user",
		"async f() {\n  return (await rows()).map(async (r) => {\n    await user(r);\n  });\n}":                                         "user",
		"def f():\n  for attempt in range(3):\n    fetch()":                                                                             "",
		"def f():\n  fetch(url('for you'))  # once for all":                                                                             "",
	} {
		if got := Looped(strings.Split(text, "\n"), 1); got != want {
			t.Errorf("got %q, want %q, in\n%s", got, want, text)
		}
	}
}
