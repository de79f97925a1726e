package store

import (
	"bytes"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

func TestConcurrentOpensAndWriters(t *testing.T) {
	storetest.EachAndPooled(t, func(t *testing.T, address string) {
		const writers, saves = 6, 5
		var group sync.WaitGroup
		for i := range writers {
			group.Go(func() {
				s, err := Open(t.Context(), address, true)
				if err != nil {
					t.Error(err)
					return
				}
				defer s.Close()
				for run := sampleRun(fmt.Sprint("run", i), i); run.Generations <= saves; run.Generations++ {
					if err := s.Save(t.Context(), run, Setup{}, sampleGeneration(2, 3)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		s := opened(t, address)
		for i := range writers {
			equal(t, "generations", len(generationsOf(t, s, fmt.Sprint("run", i))), saves)
		}
	})
}

func TestNewerSchemaIsRefusedUntouched(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := opened(t, address)
		must(t, s.Save(t.Context(), sampleRun("a", 1), Setup{}, nil))
		execute(t, s, `INSERT INTO gaprof_migrations (version_id, is_applied) VALUES (9999, true)`)
		before := storetest.Contents(t, s.db)
		_, err := Open(t.Context(), address, true)
		failsWith(t, err, "upgrade gaprof")
		equal(t, "contents", storetest.Contents(t, s.db), before)
	})
}

func TestPaths(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, path := range []string{filepath.Join(dir, "a b", "c?mode=ro#d%41é.db"), "/" + dir + "/slashes.db", ":memory:", "me@work/x.db", DefaultPath} {
		must(t, opened(t, path).Save(t.Context(), sampleRun("a", 1), Setup{}, nil))
		_, err := os.Stat(path)
		must(t, err)
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(t.Context(), filepath.Join(dir, "new", "x.db"), false)
	must(t, err)
	defer s.Close()
	_, _, err = s.Run(t.Context(), "")
	failsWith(t, err, "has no runs")
	files, _ := os.ReadDir(dir)
	equal(t, "files", len(files), 0)
}

func TestOtherFileIsRefusedUntouched(t *testing.T) {
	path, text := storetest.SQLite(t), bytes.Repeat([]byte("target: http://127.0.0.1\n"), 99)
	must(t, os.WriteFile(path, text, 0o600))
	_, err := Open(t.Context(), path, true)
	failsWith(t, err, "check that it is a gaprof database")
	after, _ := os.ReadFile(path)
	equal(t, "contents", after, text)
}

func TestMalformedAddressesHideTheirPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, address := range []string{
		"postgres://ann:hunter2@127.0.0.1:port/db", "postgres://ann:%hunter2@127.0.0.1/db", "postgres://127.0.0.1:1/hunter2@127.0.0.1/db",
		"postgres://ann:a@hunter2@127.0.0.1:1/db", "postgres:/ann:hunter2@127.0.0.1/db", "mysql://ann:hunter2@127.0.0.1/db",
		"ann:hunter2@127.0.0.1/db", "host=127.0.0.1 password=hunter2", "",
	} {
		if _, err := Open(t.Context(), address, true); !fault.IsInput(err) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestRefusedLoginHidesItsPassword(t *testing.T) {
	address, err := url.Parse(storetest.Postgres(t))
	must(t, err)
	address.User = url.UserPassword("nobody_at_all", "hunter2")
	_, err = Open(t.Context(), address.String(), true)
	failsWith(t, err, "cannot reach")
	if fault.IsInput(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestMissingPrivilegeIsNamed(t *testing.T) {
	address, err := url.Parse(storetest.Postgres(t))
	must(t, err)
	owner, err := sql.Open("pgx", address.String())
	must(t, err)
	defer owner.Close()
	role := strings.TrimPrefix(address.Path, "/")
	_, err = owner.Exec(`REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE ` + role + ` LOGIN PASSWORD 'plain'`)
	must(t, err)
	defer owner.Exec(`DROP ROLE ` + role) //nolint:errcheck // a role that is left over does no harm
	address.User = url.UserPassword(role, "plain")
	_, err = Open(t.Context(), address.String(), true)
	failsWith(t, err, "permission denied for schema public")
	failsWith(t, err, "GRANT")
}
