package rewrite

// Host is a package of the standard library that takes in part of the agent.
type Host struct {
	// Path is the host's import path.
	Path string
	// guests are the packages of the agent whose files it takes in.
	guests  []string
	patches []patch
}

// patch splices code into a declaration of the host. In it, the agent's names carry guestPrefix.
type patch struct {
	// target is a function as declaredName spells it, or a struct type.
	target string
	place  place
	code   string
}

type place int

const (
	atStart place = iota
	// atEnd is before a function's closing brace or final return, or after a struct's last field.
	atEnd
)

// handlerProbe marks the handler before Observe removes its tag, and marks its end before its trace can be collected.
const handlerProbe = "if gaprof_processAgent != nil { end := gaprof_MarkHandler(req);" +
	"if finish := gaprof_processAgent.Observe(req); finish != nil { defer finish() }; if end != nil { defer end() } };"

const (
	queryProbe    = "if gaprof_Traced() { defer gaprof_StartQuery(db.Driver(), query).StopQuery() };"
	preparedProbe = "if gaprof_Traced() { defer gaprof_StartQuery(s.db.Driver(), s.query).StopQuery() };"
	rowsProbe     = "if rs.gaprof != nil { defer gaprof_StartRows(rs.gaprof).StopRows() };"
)

// Hosts lists all that the agent needs of the standard library's internals.
var Hosts = []Host{
	{Path: "runtime", guests: []string{tracerGuest}, patches: []patch{
		{"g", atEnd, "gaprof gaprof_binding;"},
		{"newproc1", atEnd, "gaprof_onGo(newg, callergp);"},
		{"gdestroy", atStart, "gaprof_onGoexit(gp);"},
		{"gopark", atStart, "gaprof_onPark(reason);"},
		{"gopark", atEnd, "gaprof_onUnpark();"},
		{"retake", atStart, "gaprof_onMonitor();"},
	}},
	{Path: "net/http", guests: []string{"port", "wire"}, patches: []patch{
		{"serverHandler.ServeHTTP", atStart, handlerProbe},
	}},
	{Path: "database/sql", guests: []string{"sqlhook"}, patches: []patch{
		{"(*DB).execDC", atStart, queryProbe},
		{"(*DB).queryDC", atStart, queryProbe},
		{"(*Stmt).ExecContext", atStart, preparedProbe},
		{"(*Stmt).QueryContext", atStart, preparedProbe},
		{"Rows", atEnd, "gaprof *gaprof_Statement;"},
		{"(*Rows).initContextClose", atStart, "rs.gaprof = gaprof_CurrentStatement();"},
		{"(*Rows).nextLocked", atStart, rowsProbe},
		{"(*Rows).NextResultSet", atStart, rowsProbe},
		{"(*Rows).close", atStart, rowsProbe},
	}},
}
