package rewrite

import "github.com/gaprof/gaprof/internal/agent/wire"

// libraryHosts are the libraries that bypass net/http or database/sql. Each still imports the package
// that it bypasses, and calls the agent there. Any version fits in which the patched code compiles.
var libraryHosts = []Host{
	{Path: "github.com/jackc/pgx/v5", name: "pgx", Untraced: "statements that bypass database/sql", support: pgxSupport, patches: []patch{
		{"(*Conn).Exec", atStart, "if gaprof_Traced() { defer gaprof_StopQuery(c.gaprof_start(sql, arguments)) };"},
		{"(*Conn).Query", atStart, "if gaprof_Traced() { defer gaprof_StopQuery(c.gaprof_start(sql, args)) };"},
		{"(*Conn).SendBatch", atStart, "if gaprof_Traced() { c.gaprof_countBatch(b) };"},
		{"(*Conn).CopyFrom", atStart, `if gaprof_Traced() { defer gaprof_StopQuery(c.gaprof_start("COPY "+tableName.Sanitize()+" FROM STDIN", nil)) };`},
		{"Conn", atEnd, "gaprof *gaprof_Statement;"},
		{"baseRows", atEnd, "gaprof *gaprof_Statement;"},
		{"(*Conn).getRows", atEnd, "r.gaprof, c.gaprof = c.gaprof, nil;"},
		{"(*baseRows).Next", atStart, "if rows.gaprof != nil { defer gaprof_StopRows(gaprof_StartRows(rows.gaprof)) };"},
		{"(*baseRows).Close", atStart, "if rows.gaprof != nil && !rows.closed { gaprof_CountRows(rows.gaprof, int64(rows.rowCount));" +
			"defer gaprof_StopRows(gaprof_StartRows(rows.gaprof)) };"},
	}},
	{Path: "github.com/valyala/fasthttp", name: "fasthttp", Untraced: "requests that it serves or sends", support: fasthttpSupport, patches: []patch{
		{"s.Handler", atCall, "gaprof_serve(s.Handler, "},
		{"(*HostClient).Do", atStart, "if gaprof_Traced() { defer gaprof_CloseCall(gaprof_OpenCall(string(req.Header.Method()), c.Addr)) };"},
	}},
}

const pgxSupport = `
type gaprof_Work struct { statement *gaprof_Statement; start int64 }

//go:linkname gaprof_StartQuery database/sql.gaprof_StartQuery
func gaprof_StartQuery(sqlDriver any, query string, args []any) gaprof_Work

//go:linkname gaprof_stopQuery database/sql.gaprof_StopQuery
func gaprof_stopQuery(gaprof_Work)

//go:linkname gaprof_StartRows database/sql.gaprof_StartRows
func gaprof_StartRows(*gaprof_Statement) gaprof_Work

//go:linkname gaprof_StopRows database/sql.gaprof_StopRows
func gaprof_StopRows(gaprof_Work)

// gaprof_start leaves the statement with the connection for its rows to take, unless database/sql has counted it.
func (c *Conn) gaprof_start(query string, args []any) (*Conn, gaprof_Work) {
	if prepared := c.preparedStatements[query]; prepared != nil {
		query = prepared.SQL
	}
	work := gaprof_StartQuery(c, query, args)
	c.gaprof = work.statement
	return c, work
}

func gaprof_StopQuery(c *Conn, work gaprof_Work) {
	c.gaprof = nil
	gaprof_stopQuery(work)
}

func (c *Conn) gaprof_countBatch(b *Batch) {
	for _, queued := range b.QueuedQueries {
		gaprof_StopQuery(c.gaprof_start(queued.SQL, queued.Arguments))
	}
}
`

const fasthttpSupport = `
//go:linkname gaprof_IsStarted net/http.gaprof_IsStarted
func gaprof_IsStarted() bool

//go:noescape
//go:linkname gaprof_ServeTagged net/http.gaprof_ServeTagged
func gaprof_ServeTagged(tag string, handle func())

func gaprof_serve(handler RequestHandler, ctx *RequestCtx) {
	if !gaprof_IsStarted() {
		handler(ctx)
		return
	}
	const header = "` + wire.TraceHeader + `"
	tag := string(ctx.Request.Header.Peek(header))
	if tag != "" {
		ctx.Request.Header.Del(header)
	}
	gaprof_ServeTagged(tag, func() { handler(ctx) })
}
`
