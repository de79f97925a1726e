// Command adapters is a fasthttp server that reaches Postgres through pgx, with and without
// database/sql. It prints its URL, and ends when its standard input does.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/valyala/fasthttp"
)

var ctx = context.Background()

func native(conn *pgx.Conn) {
	rows := must(conn.Query(ctx, "SELECT unnest($1::int[])", pgx.QueryExecModeExec, []int32{4, 5, 6}))
	must(pgx.CollectRows(rows, pgx.RowTo[int]))
	must(conn.Prepare(ctx, "sleep", "SELECT pg_sleep(0.01)"))
	must(conn.Exec(ctx, "sleep"))
	batch := &pgx.Batch{}
	batch.Queue("SELECT 1")
	batch.Queue("SELECT 2")
	must(0, conn.SendBatch(ctx, batch).Close())
}

func portable(db *sql.DB) {
	for rows := must(db.Query("SELECT generate_series(1, $1)", 5)); rows.Next(); {
	}
}

func main() {
	conn := must(pgx.Connect(ctx, os.Getenv("DATABASE_URL")))
	db := must(sql.Open("pgx", os.Getenv("DATABASE_URL")))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Fprintf(os.Stderr, "app: listening on http://%s\n", listener.Addr())
	go fasthttp.Serve(listener, func(c *fasthttp.RequestCtx) {
		c.Write(c.Request.Header.Peek("Gaprof-Trace"))
		if string(c.Path()) == "/sql" {
			native(conn)
			portable(db)
			_, _, err := fasthttp.Get(nil, "http://"+listener.Addr().String())
			must(0, err)
		}
	})
	io.Copy(io.Discard, os.Stdin)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
