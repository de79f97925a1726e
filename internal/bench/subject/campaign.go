package subject

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
)

// Campaign returns the subject's campaign file. It reads TARGET and AGENT from the environment, and sets no budget.
func (s *Subject) Campaign() []byte {
	out := bytes.NewBufferString("name: subject\ntarget: ${TARGET}\ntraces: {agent: \"${AGENT}\"}\nrequests:\n")
	for _, e := range s.endpoints {
		inBody, section := e.Verb == http.MethodPost, "query"
		if inBody {
			section = "json"
		}
		fmt.Fprintf(out, "  - %s: %s\n    %s:\n", strings.ToLower(e.Verb), e.Path, section)
		var required []string
		for _, p := range e.Params {
			fmt.Fprintf(out, "      %s: %s\n", p.Name, campaignValue(p, inBody))
			if !p.Optional && !inBody {
				required = append(required, p.Name)
			}
		}
		if len(required) > 0 {
			fmt.Fprintf(out, "    required: [%s]\n", strings.Join(required, ", "))
		}
		out.WriteString("    expect: $.ok\n")
		if e.Role == model.Create {
			fmt.Fprintf(out, "    save: {%s: $.id}\n", model.Slot(e.Path[1:]))
		}
	}
	return out.Bytes()
}

func campaignValue(p model.Param, inBody bool) string {
	span := fmt.Sprintf("%d..%d", p.Low, p.High)
	switch p.Type {
	case model.Choice:
		list := "[" + strings.Join(p.Choices, ", ") + "]"
		if inBody {
			return "{$any: " + list + "}"
		}
		return list
	case model.Text:
		return fmt.Sprintf("{$string: %s, $alphabet: %q}", span, p.Alphabet)
	case model.List:
		return fmt.Sprintf(`{$array: %s, $of: 0..%d, $join: ","}`, span, model.MaxItem)
	default:
		return span
	}
}
