package rewrite

import "slices"

// Host is a package that takes in part of the agent.
type Host struct {
	// Path is the host's import path, and name that of its package.
	Path, name string
	// Untraced says what is lost if the agent does not fit the host. It is empty if the agent cannot do without it.
	Untraced string
	// guests are the packages of the agent whose files it takes in, and offers their functions that other hosts call.
	guests, offers []string
	// support declares what the patches of a host without guests need.
	support string
	patches []patch
}

// HostOf returns the host that has an import path.
func HostOf(importPath string) (Host, bool) {
	hosts := slices.Concat(standardHosts, libraryHosts)
	i := slices.IndexFunc(hosts, func(h Host) bool { return h.Path == importPath })
	if i < 0 {
		return Host{}, false
	}
	return hosts[i], true
}

// patch splices code into a declaration of the host. In it, the agent's names carry guestPrefix.
type patch struct {
	// target is a function as declaredName spells it, a struct type, or for atCall a function as its callers spell it.
	target string
	place  place
	code   string
}

type place int

const (
	atStart place = iota
	// atEnd is before a function's closing brace or final return, or after a struct's last field.
	atEnd
	// atCall takes the place of a call's function and opening parenthesis.
	atCall
)

// handlerProbe marks the handler before Observe removes its tag, and marks its end before its trace can be collected.
const handlerProbe = "if gaprof_processAgent != nil { end := gaprof_MarkHandler(req);" +
	"if finish := gaprof_processAgent.Observe(req); finish != nil { defer finish() }; if end != nil { defer end() } };"

const (
	callProbe     = "if gaprof_Traced() && req.URL != nil { defer gaprof_CloseCall(gaprof_OpenCall(valueOrDefault(req.Method, MethodGet), req.URL.Host)) };"
	queryProbe    = "if gaprof_Traced() { defer gaprof_StopQuery(gaprof_StartQuery(db.Driver(), query, args)) };"
	preparedProbe = "if gaprof_Traced() { defer gaprof_StopQuery(gaprof_StartQuery(s.db.Driver(), s.query, args)) };"
	rowsProbe     = "if rs.gaprof != nil { defer gaprof_StopRows(gaprof_StartRows(rs.gaprof)) };"
)

// standardHosts lists all that the agent needs of the standard library's internals.
var standardHosts = []Host{
	{Path: "runtime", name: "runtime", guests: []string{tracerGuest}, patches: []patch{
		{"g", atEnd, "gaprof gaprof_binding;"},
		{"newproc1", atEnd, "gaprof_onGo(newg, callergp);"},
		{"gdestroy", atStart, "gaprof_onGoexit(gp);"},
		{"gopark", atStart, "gaprof_onPark(reason);"},
		{"gopark", atEnd, "gaprof_onUnpark();"},
		{"retake", atStart, "gaprof_onMonitor();"},
		{"(*cpuProfile).add", atStart, "gaprof_onSample(tagPtr, stk);"},
	}},
	{Path: "net/http", name: "http", guests: []string{"port", "wire"}, offers: []string{"IsStarted", "ServeTagged"}, patches: []patch{
		{"serverHandler.ServeHTTP", atStart, handlerProbe},
		{"(*Transport).roundTrip", atStart, callProbe},
	}},
	{Path: "database/sql", name: "sql", guests: []string{"sqlhook", "wire"}, offers: []string{"StartQuery", "StopQuery", "StartRows", "StopRows"}, patches: []patch{
		{"(*DB).execDC", atStart, queryProbe},
		{"(*DB).queryDC", atStart, queryProbe},
		{"(*Stmt).ExecContext", atStart, preparedProbe},
		{"(*Stmt).QueryContext", atStart, preparedProbe},
		{"Rows", atEnd, "gaprof *gaprof_Statement;"},
		{"(*Rows).initContextClose", atStart, "rs.gaprof = gaprof_CurrentStatement();"},
		{"(*Rows).nextLocked", atStart, rowsProbe},
		{"(*Rows).nextLocked", atEnd, "if rs.gaprof != nil { gaprof_CountRows(rs.gaprof, 1) };"},
		{"(*Rows).NextResultSet", atStart, rowsProbe},
		{"(*Rows).close", atStart, rowsProbe},
	}},
}
