package html

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

func TestNoteShowsItsLineAndAdvice(t *testing.T) {
	statement := result.Statement{Statement: "SELECT 1 FROM posts", Calls: 30, Site: &result.Site{File: "post.rb", Line: 12}}
	note := result.Note{ID: "a90b12", Slow: &result.Side{}, SQL: []result.Statement{statement}, Advice: "Preload them."}
	got := text(render(t, &result.Run{Target: "http://app", Notes: []result.Note{note}}, nil).Find("#notes"))
	if !strings.Contains(got, "post.rb:12") || !strings.Contains(got, note.Advice) {
		t.Errorf("got %q", got)
	}
}
