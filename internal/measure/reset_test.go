package measure

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheAppIsResetAtTheEnd(t *testing.T) {
	const count = "echo x >> resets"
	for name, c := range map[string]struct {
		reset, want, warning string
		atStart              bool
	}{
		"after an interrupt":         {reset: count, atStart: true, want: "x\nx\n"},
		"not if it was never reset":  {reset: count},
		"not if the command is bad":  {reset: count + "; exit 3", atStart: true, want: "x\n"},
		"with a warning if it fails": {reset: count + "; mkdir once", atStart: true, want: "x\nx\n", warning: "may still hold"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, "reset: "+c.reset+"\n"+twoReads, func(http.ResponseWriter, *http.Request) {})
			ctx, interrupt := context.WithCancel(t.Context())
			_ = b.Start(ctx, c.atStart) // the count of resets shows how it went
			interrupt()
			b.Close()
			b.Close()
			resets, _ := os.ReadFile(filepath.Join(filepath.Dir(b.campaign.Path), "resets"))
			warnings := strings.Join(b.warnings, "")
			if string(resets) != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("got the resets %q and the warnings %q", resets, warnings)
			}
		})
	}
}
