package hooks

import (
	"encoding/json"
	"time"
)

// The events of a hook. Each is one line of JSON, and names its kind in the field "event".
const (
	// eventHello opens a connection, with key, runtime and pid. The reply is one byte.
	eventHello = "hello"
	// eventInspector opens a connection that goes on in the protocol of Node's inspector. It has the same fields.
	eventInspector = "inspector"
	// eventServing says that the process has loaded a web server or a framework. The first one opens the side port.
	eventServing = "serving"
	// eventApp has frameworks, own and libraries. It comes before the process's first request, and again if they change.
	eventApp = "app"
	// eventBegin has the tag of a request, and a number for it that is unique on this connection.
	eventBegin = "begin"
	// eventStart has request, operation, kind, text and callers. If the tag asked for examples, it may have values or example.
	eventStart = "start"
	// eventStop has request, operation, time and rows. It may come again, with more of both, as rows are fetched.
	eventStop = "stop"
	// eventCached is like eventStart, for a statement that a query cache answered.
	eventCached = "cached"
	// eventEnd has request, cpu and allocations.
	eventEnd = "end"
	// eventFault has the text of an error in the hook, and the request that it has spoiled, if any.
	eventFault = "fault"
)

// What this process writes to a hook.
const (
	acknowledgement = "\n"
	// askForInspector makes Node's hook open a connection with eventInspector.
	askForInspector = "+"
)

// event has the fields of all events.
type event struct {
	Event string

	Key, Runtime string
	PID          int

	Frameworks []string
	// Own and Libraries are those of source.Layout.
	Own, Libraries []string

	Request, Operation int64
	Tag                string
	// Kind is http, postgres, mysql, sqlite or sql. A % after it says that the placeholders are Python's %s and %(name)s.
	Kind string
	// Text is a statement as the driver got it, or a method and a URL.
	Text string
	// Base64 takes the place of Text in Ruby, which without its json gem is slow to escape the quotes in a statement.
	Base64 []byte
	// Callers is a list of frames, innermost first. Most recur, so it is decoded only once.
	Callers json.RawMessage
	// Values is a list, or an object for named placeholders. Example is the statement with its values written in.
	Values  json.RawMessage
	Example string

	Time, CPU         time.Duration
	Rows, Allocations int64
}

// frame is a place in the app's code. Ruby's have only the file and the line.
type frame struct {
	File string
	Line int
	// Function is the runtime's name for the function, and empty in a template. First and Column say where it starts.
	Function      string
	First, Column int
	// Member names a class's attribute that stands in for a function, such as a serializer's field.
	Member string
}
