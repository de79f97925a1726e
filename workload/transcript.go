package workload

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Line is one request of a visit, written for people. It holds no secret.
type Line struct {
	Endpoint *Endpoint
	// Shown is the message as it was sent, with each secret as ${NAME}.
	Shown Message
	// Script is the message to send next time: values that the visit's own writes created are variables too.
	Script Message
	// Variables lists the names that stand in Script. Any other ${...} in it is plain text.
	Variables []string
	// Captures are the variables that this request's answer sets.
	Captures []Capture
}

// Capture says where an answer holds the value of a variable.
type Capture struct {
	Variable string
	// Filter is a jq filter. It is empty if the value is not in a JSON body: Rule then says where it is.
	Filter string
	Rule   Rule
}

// Transcript returns the requests that the visit sent. The secrets that it
// saved are captured even if it did not use them, as a login's are.
func (v *Visit) Transcript() []Line {
	lines := make([]Line, len(v.steps))
	for i, s := range v.steps {
		if !s.sent {
			continue
		}
		lines[i].Endpoint = v.Endpoint(i)
		lines[i].Shown, _ = v.write(i, shown)
		var n *notes
		lines[i].Script, n = v.write(i, script)
		lines[i].Variables = n.variables
		for _, save := range v.Endpoint(i).Save {
			if items := s.saved[save.Name]; save.Secret && len(items) > 0 {
				lines[i].Captures = append(lines[i].Captures, v.capture(i, save.Name, items[0]))
			}
		}
		for j, captures := range n.captures {
			for _, capture := range captures {
				if !slices.Contains(lines[j].Captures, capture) {
					lines[j].Captures = append(lines[j].Captures, capture)
				}
			}
		}
	}
	return slices.DeleteFunc(lines, func(line Line) bool { return line.Endpoint == nil })
}

func (v *Visit) capture(step int, name string, found item) Capture {
	c := Capture{Variable: name}
	for _, save := range v.Endpoint(step).Save {
		if save.Name == name {
			if c.Rule = save.From.rule; save.Secret {
				c.Variable = strings.ToUpper(name)
			}
		}
	}
	if found.at != nil {
		c.Filter = jqPath(found.at)
		items := v.steps[step].saved[name]
		if k := slices.IndexFunc(items, func(other item) bool { return other.at.Compare(found.at) == 0 }); k > 0 {
			c.Variable += "_" + strconv.Itoa(k)
		}
	}
	return c
}

// A variable travels through the encoders as a word that none of them escapes.
const markStart, markEnd = "gaprof0variable0", "0elbairav0forpag"

func (r *renderer) variable(name string) string {
	if !slices.Contains(r.notes.variables, name) {
		r.notes.variables = append(r.notes.variables, name)
	}
	return markStart + name + markEnd
}

// bare makes a variable stand in JSON without quotes.
func bare(variable string) any { return json.Number(variable) }

func (v *Visit) write(i int, m mode) (Message, *notes) {
	r := v.renderer(i, m)
	message, _ := r.message()
	unmark := strings.NewReplacer(markStart, "${", markEnd, "}")
	message.URL = unmark.Replace(message.URL)
	if message.Body != nil {
		message.Body = []byte(unmark.Replace(string(message.Body)))
	}
	for _, values := range message.Header {
		values[0] = unmark.Replace(values[0])
	}
	return message, r.notes
}
