//go:build unix

package hooks

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/gaprof/gaprof/internal/process"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

// database has 50 books, each with an author of its own.
type database struct {
	url string
	// direct and completed are for Postgres only. The second counts the statements that the server has completed for the app.
	direct    *sql.DB
	completed *atomic.Int64
}

func schema() string {
	text := "CREATE TABLE authors (id integer PRIMARY KEY, name text);\nCREATE TABLE books (id integer PRIMARY KEY, title text, author_id integer);\n"
	for id := 1; id <= 50; id++ {
		text += fmt.Sprintf("INSERT INTO authors VALUES (%d, 'author %[1]d');\nINSERT INTO books VALUES (%[1]d, 'book %[1]d', %[1]d);\n", id)
	}
	return text
}

func fill(t testing.TB, driver, address string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, address)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(schema())
	must(t, err)
	return db
}

func sqlite(t testing.TB) database {
	file := storetest.SQLite(t)
	fill(t, "sqlite", file)
	return database{url: "sqlite://" + file}
}

// postgres puts a proxy before the server. It counts what pg_stat_statements would, which only a restart of the server can load.
func postgres(t testing.TB) database {
	address := storetest.Postgres(t)
	d := database{direct: fill(t, "pgx", address), completed: new(atomic.Int64)}
	u, err := url.Parse(address)
	must(t, err)
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { proxy.Close() })
	go func(server string) {
		for app, err := proxy.Accept(); err == nil; app, err = proxy.Accept() {
			go d.relay(app, server)
		}
	}(u.Host)
	u.Scheme, u.Host, u.RawQuery = "postgres", proxy.Addr().String(), ""
	d.url = u.String()
	return d
}

func (d database) relay(app net.Conn, address string) {
	defer app.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, app)
		server.Close()
	}()
	// A message is counted before the app can see it.
	for messages := pgproto3.NewFrontend(server, io.Discard); ; {
		message, err := messages.Receive()
		if err != nil {
			return
		}
		if _, ok := message.(*pgproto3.CommandComplete); ok {
			d.completed.Add(1)
		}
		data, _ := message.Encode(nil)
		_, _ = app.Write(data)
	}
}

// mysql starts a MariaDB of its own.
func mysql(t testing.TB) database {
	server := need.Program(t, "mariadbd", "/usr/sbin/mariadbd")
	dir, port := t.TempDir(), freePort(t)
	script := filepath.Join(dir, "init.sql")
	must(t, os.WriteFile(script, []byte("CREATE DATABASE app;\nUSE app;\n"+schema()), 0o600))
	must(t, os.Mkdir(filepath.Join(dir, "data"), 0o700))
	command := exec.Command(server, strings.Fields("--no-defaults --skip-grant-tables --skip-innodb --default-storage-engine=MyISAM --bind-address=127.0.0.1 --socket= --user=root")...)
	command.Args = append(command.Args, "--port="+port, "--datadir="+filepath.Join(dir, "data"), "--init-file="+script)
	log := logTo(t, command)
	must(t, command.Start())
	t.Cleanup(func() { process.Kill(command) })
	await(t, "MariaDB to start", log, func() bool { return strings.Contains(log(), "ready for connections") })
	return database{url: "mysql://app@127.0.0.1:" + port + "/app"}
}
