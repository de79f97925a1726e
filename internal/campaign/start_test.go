package campaign

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

func TestAnOptionStaysOneWord(t *testing.T) {
	need.Program(t, "sh")
	const value = `a  b; $(echo c) 'd' "e" * \`
	c := load(t, target+`requests: [{get: /}]
options: {x: [on, 'a  b; $(echo c) ''d'' "e" * \'], y: 010}
start: |
  # it's a comment
  printf '<%s>' {x} "1 {x}" '2 {x}' \"{y} '\{x}' "${N}"
`)
	equal(t, "values", c.Start.Options, []Option{{"x", []string{"on", value}}, {"y", []string{"010"}}})
	shell := exec.Command("sh", "-c", c.Start.Command)
	shell.Env = append(c.Environ(), c.Start.Environ([]int{1, 0})...)
	output, err := shell.Output()
	must(t, err)
	equal(t, "words", string(output), "<"+value+"><1 "+value+"><2 "+value+`><"010><{x}><5>`)
}

func TestASecretInStartIsNotStored(t *testing.T) {
	c := load(t, target+"requests: [{get: /}]\noptions: {n: [1, 2]}\nstart: ./app -n {n} --password 'hunter22'")
	if strings.Contains(string(c.Source), "hunter22") {
		t.Errorf("stored:\n%s", c.Source)
	}
	equal(t, "command", c.Start.Command, `./app -n "${GAPROF_OPTION_1}" --password 'hunter22'`)
}

func TestWrongStart(t *testing.T) {
	for _, c := range [][3]string{
		{"options: {a: [1, 2]}", "2: options", "needs a command"},
		{"start: [a, b]", "2: start", "must be one value"},
		{"start: app {cahce}\noptions: {cache: [1]}", "2: start", `did you mean "cache"?`},
		{"start: app\noptions: {a: [1]}", "3: options.a", "put {a} into `start`"},
		{"start: app {a}\noptions: {a: 1..9}", "3: options.a", "must list 1 to 16 values"},
		{"start: app {a}\noptions: {a: []}", "3: options.a", "must list 1 to 16 values"},
		{"start: app {a}\noptions: {a: [[1]]}", "3: options.a", "must be one value"},
		{"start: app\noptions: {a b: [1]}", "3: options.a b", "cannot be a slot"},
		{"start: app\noptions: [a]", "3: options", "must map"},
	} {
		refused(t, target+c[0], "c.yaml:"+c[1]+": ", c[2])
	}
}
