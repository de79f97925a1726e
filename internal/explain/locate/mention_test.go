package locate

import (
	"strings"
	"testing"
)

func TestLineThatNamesALibrary(t *testing.T) {
	lines := strings.Split(`func check(text string) error {
    var node toml.Node

    err := toml.Unmarshal(text, &node)
    log.Print(json.Marshal(node))
    return json.NewEncoder(w).Encode(err)
}

func other() { toml.Marshal(1) }`, "\n")
	if index, ok := onlyMention(lines, []string{"example.com/toml/v2"}); !ok || index != 3 {
		t.Errorf("got line %d, %v", index, ok)
	}
	if _, ok := onlyMention(lines, []string{"encoding/json"}); ok {
		t.Error("one of two calls was picked")
	}
}
