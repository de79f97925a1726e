package storetest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

// PgBouncerPassword is the only one that the pooler accepts. It has the characters that a URL cannot hold as they are.
const PgBouncerPassword = "p/a@s?s#%"

// PgBouncer returns the URL, with its password, of a new database behind a pooler in transaction mode.
// Its few connections are handed out in turn, so that whatever rests on a session fails.
func PgBouncer(t testing.TB) string {
	t.Helper()
	program := need.Program(t, "pgbouncer", "/usr/sbin/pgbouncer")
	direct, err := pgx.ParseConfig(Postgres(t))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	must(t, listener.Close())

	// PgBouncer refuses to run as root, and then has to read its files as another user.
	folder, err := os.MkdirTemp("", "gaprof-pgbouncer-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	must(t, os.Chmod(folder, 0o755))
	users, settings := filepath.Join(folder, "users.txt"), filepath.Join(folder, "pgbouncer.ini")
	server := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", direct.Host, direct.Port, direct.Database, direct.User)
	if direct.Password != "" {
		server += " password='" + strings.ReplaceAll(direct.Password, "'", "''") + "'"
	}
	must(t, os.WriteFile(users, []byte(`"gaprof" "`+PgBouncerPassword+`"`+"\n"), 0o644))
	must(t, os.WriteFile(settings, fmt.Appendf(nil, "[databases]\npooled = %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = %s\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n",
		server, port, users), 0o644))
	args := []string{"--quiet", settings}
	if os.Getuid() == 0 {
		args = append(args, "--user=nobody")
	}
	pooler := exec.Command(program, args...)
	must(t, pooler.Start())
	t.Cleanup(func() { _, _ = pooler.Process.Kill(), pooler.Wait() })

	address := url.URL{Scheme: "postgres", User: url.UserPassword("gaprof", PgBouncerPassword), Host: fmt.Sprint("127.0.0.1:", port), Path: "/pooled"}
	awaitServer(t, address.String())
	return address.String()
}

func awaitServer(t testing.TB, address string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := pgx.Connect(t.Context(), address)
		if err == nil {
			must(t, conn.Close(context.Background()))
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
