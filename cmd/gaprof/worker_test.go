//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

// ownPostgres starts a server that the test may restart, and returns its URL.
func ownPostgres(t *testing.T) (url string, restart func()) {
	inDebian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl")
	control := need.Program(t, append([]string{"pg_ctl"}, inDebian...)...)
	dir, err := os.MkdirTemp("", "gaprof-postgres-") // only the test's own user can enter t.TempDir
	if err != nil || os.Chmod(dir, 0o777) != nil {
		t.Fatal("cannot make a folder for Postgres", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	run := func(args ...string) {
		args = append([]string{control, "-D", filepath.Join(dir, "data"), "-l", filepath.Join(dir, "log"), "-w", "-t", "180"}, args...)
		if os.Geteuid() == 0 { // Postgres refuses to run as root
			args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
		}
		command := exec.Command(args[0], args[1:]...)
		command.Dir = dir
		if said, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, said)
		}
	}
	address := loopbackAddress(t)
	_, port, _ := net.SplitHostPort(address)
	run("initdb", "-o", "-U gaprof -A trust -E UTF8 --no-locale --no-sync")
	run("start", "-o", "-h 127.0.0.1 -p "+port+" -k "+dir+" -c fsync=off")
	t.Cleanup(func() { run("stop", "-m", "immediate") })
	return "postgres://gaprof@" + address + "/postgres", func() { run("restart", "-m", "immediate") }
}

// storedGenerations returns a digest of each, and checks that their numbers have no gap.
func storedGenerations(t *testing.T, db *sql.DB) []string {
	t.Helper()
	var digests string
	var last int
	until(t, "the database", func() bool {
		return db.QueryRow(`SELECT coalesce(string_agg(md5(data), ' ' ORDER BY number), ''), coalesce(max(number), 0) FROM generations`).Scan(&digests, &last) == nil
	})
	if all := strings.Fields(digests); len(all) != last {
		t.Fatalf("%d generations are numbered up to %d", len(all), last)
	}
	return strings.Fields(digests)
}

func TestARunOutlivesItsWorkersAndPostgres(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a Postgres, and waits for leases to lapse")
	}
	t.Parallel()
	address, restart := ownPostgres(t)
	db, err := sql.Open("pgx", address)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	// The app holds the run back until all has befallen it.
	var hurry atomic.Bool
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if !hurry.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		fmt.Fprint(w, r.URL.RawQuery)
	})
	server, env := remote{addr: loopbackAddress(t)}, []string{"GAPROF_DB=" + address, tokenVariable + "="}
	daemon(t, os.Args[0], env, "serve", "--addr", server.addr, "--workers", "0")
	var workers []*os.Process
	addWorker := func() { workers = append(workers, daemon(t, os.Args[0], env, "worker", "--lease", "4s")) }
	addWorker()
	addWorker()
	server.call(t, "POST", "/campaigns", fmt.Sprintf(`{"name": "app", "source": "target: %s\nthreshold: {ms: 60000}\ntimeout: 1m\nrequests: [{get: /a, query: {n: 1..1000000}}]"}`, app.URL), new(any))
	var job result.Job
	server.call(t, "POST", "/jobs", `{"campaign": "app", "requests": 4000, "time": "20m"}`, &job)

	// goesOn waits for two more generations, of which one may have been on its way. Those that were stored must still be.
	var stored []string
	goesOn := func(after string) {
		t.Helper()
		least := len(storedGenerations(t, db)) + 2
		until(t, "a generation after "+after, func() bool {
			before := stored
			stored = storedGenerations(t, db)
			if len(stored) < len(before) || !slices.Equal(stored[:len(before)], before) {
				t.Fatalf("after %s the generations went from %q to %q", after, before, stored)
			}
			server.call(t, "GET", "/jobs/"+job.ID, "", &job)
			if !job.Active() {
				t.Fatalf("after %s the job has ended: %+v", after, job)
			}
			return len(stored) >= least
		})
	}
	signalHolder := func(signal syscall.Signal) *os.Process {
		holder := workers[slices.IndexFunc(workers, func(p *os.Process) bool { return strings.HasSuffix(job.Worker, fmt.Sprint("/", p.Pid)) })]
		if err := holder.Signal(signal); err != nil {
			t.Fatal(err)
		}
		return holder
	}
	goesOn("the launch")
	signalHolder(syscall.SIGKILL)
	goesOn("kill -9")
	restart()
	goesOn("a restart of Postgres")
	addWorker()
	stalled := signalHolder(syscall.SIGSTOP)
	goesOn("a stall")
	if err := stalled.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	goesOn("the stalled worker's waking")
	hurry.Store(true)

	run, all := server.outcome(t, &job), storedGenerations(t, db)
	t.Logf("%d generations in %d attempts", len(all), job.Attempts)
	if run.Status != result.Done || job.Attempts < 3 || run.Generations != len(all) || !slices.Equal(all[:len(stored)], stored) || run.Requests.Sent > 4000 {
		t.Errorf("the run has %d generations: %+v", run.Generations, run.Summary)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) != len(all) {
		t.Errorf("only %d of the generations differ", len(distinct))
	}
}
