package measure

import (
	"net/http"
	"strings"

	"github.com/gaprof/gaprof/internal/hint"
	"github.com/gaprof/gaprof/workload"
)

// readBytes of a response are searched for secrets. Only their start is shown, so a secret that the end cuts in two is not.
const readBytes = 64 << 10

// Text returns the start of a response without its secrets and its markup, or nothing if it is not text.
func Text(response workload.Response, redact func(string) string) string {
	body := response.Body[:min(len(response.Body), readBytes)]
	kind := http.DetectContentType(body)
	if !strings.HasPrefix(kind, "text/") {
		return ""
	}
	text := redact(string(body))
	if !strings.HasPrefix(kind, "text/plain") {
		text = hint.WithoutMarkup(text)
	}
	return text
}
