package workload

import (
	"slices"
	"strconv"
)

// Line is one request of a visit, written for people. It holds no secret.
type Line struct {
	Endpoint *Endpoint
	// Shown is the message as it was sent, with each secret as ${NAME}.
	Shown Message
	// Script is the message to send next time: values that the visit's own writes created are variables too.
	Script Message
	// Variables lists the names that stand in Script. If there are none, Script is plain text. Otherwise it has
	// ${NAME} for a value as it is, ${NAME|json}, ${NAME|uri} or a chain of both for one that must be
	// escaped first, and ${$} for a dollar sign that would be taken for the start of these.
	Variables []string
	// Runs has those of the Variables that stand for the repeats of a Pattern. Whoever sends Script makes their texts.
	Runs map[string]Run
	// Captures are the variables that this request's response sets.
	Captures []Capture
	// Lookups are the requests from before the search that set the variables of Private values, one variable each.
	Lookups []Line
}

// Capture says where a response holds the value of a variable.
type Capture struct {
	Variable string
	// Filter is a jq filter. It is empty if the value is not in a JSON body: Rule then says where it is.
	Filter string
	Rule   Rule
	// Skip counts the values that Rule finds before this one.
	Skip int
}

// Transcript returns the requests that the visit sent. The secrets that it
// saved are captured even if it did not use them, as a login's are.
func (v *Visit) Transcript() []Line {
	lines := make([]Line, len(v.steps))
	v.lookups = map[string]*Line{}
	for i, s := range v.steps {
		if !s.sent {
			continue
		}
		v.steps[i].runs = map[string]Run{}
		lines[i].Endpoint, lines[i].Runs = v.Endpoint(i), v.steps[i].runs
		lines[i].Shown, _, _ = v.write(i, shown)
		var needed map[int][]Capture
		lines[i].Script, lines[i].Variables, needed = v.write(i, script)
		for _, name := range lines[i].Variables {
			if lookup := v.lookups[name]; lookup != nil {
				lines[i].Lookups = append(lines[i].Lookups, *lookup)
			}
		}
		for _, save := range v.Endpoint(i).Save {
			if items := s.saved[save.Name]; save.Secret && len(items) > 0 {
				lines[i].Captures = append(lines[i].Captures, v.capture(i, save, items[0]))
			}
		}
		for j, captures := range needed {
			for _, capture := range captures {
				if !slices.Contains(lines[j].Captures, capture) {
					lines[j].Captures = append(lines[j].Captures, capture)
				}
			}
		}
	}
	return slices.DeleteFunc(lines, func(line Line) bool { return line.Endpoint == nil })
}

func (v *Visit) capture(i int, save Save, found item) Capture {
	c := Capture{Variable: variableName(save.Name, save.Secret), Rule: save.From.rule}
	if found.rule != nil {
		c.Rule = *found.rule
	}
	// The plain name is that of the last step to save it, which is what a login's name means.
	if slices.ContainsFunc(v.steps[i+1:], func(later step) bool { return len(later.saved[save.Name]) > 0 }) {
		c.Variable = stepVariable(c.Variable, i)
	}
	position := slices.IndexFunc(v.steps[i].saved[save.Name], found.is)
	if position > 0 {
		c.Variable += "_" + strconv.Itoa(position)
	}
	if found.at != nil {
		c.Filter = jqPath(found.at)
	} else {
		c.Skip = position
	}
	return c
}

// stepVariable returns the variable for what one step of several saved under a name.
func stepVariable(name string, step int) string { return name + "_s" + strconv.Itoa(step+1) }

// is reports whether two items of one save are the same: by their place in JSON, and elsewhere by their text.
func (found item) is(other item) bool {
	if found.at != nil {
		return other.at.Compare(found.at) == 0
	}
	return found.value == other.value
}

// write makes the message of step i again, once the earlier steps have been written in the same mode.
func (v *Visit) write(i int, m mode) (message Message, variables []string, captures map[int][]Capture) {
	r := v.renderer(i, m)
	message, _ = r.message()
	v.steps[i].used[m] = r.uses()
	return message, v.unmark(&message, m), r.notes.captures
}
