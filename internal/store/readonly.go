package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// isReadOnly reports whether SQLite could not write to a file, or create the files that go beside it.
func isReadOnly(err error) bool {
	const primaryCode = 0xff
	var failure *sqlite.Error
	return errors.As(err, &failure) && (failure.Code()&primaryCode == sqlite3.SQLITE_READONLY || failure.Code()&primaryCode == sqlite3.SQLITE_CANTOPEN)
}

// openReadOnly opens a file that cannot be written, such as a backup or a CI job's artifact. Every write to the store fails.
func openReadOnly(ctx context.Context, path string) (*Store, error) {
	// Without a write-ahead log nobody has the file open, so it can be read without the lock file that we cannot create.
	options := "?immutable=1"
	if _, err := os.Stat(path + "-wal"); err == nil {
		options = "?mode=ro&_pragma=busy_timeout(15000)"
	}
	s, err := connectSQLite(path, options)
	if err != nil || s.isCurrent(ctx) {
		return s, err
	}
	s.Close()
	folder, err := os.MkdirTemp("", "gaprof-db-")
	if err != nil {
		return nil, err
	}
	s, err = openUpgradedCopy(ctx, path, folder)
	if err != nil {
		_ = os.RemoveAll(folder) // it is among the temporary files anyway
		return nil, err
	}
	s.name, s.scratch = "the database "+path, folder
	return s, nil
}

// openUpgradedCopy reads a file through a copy in a folder of ours, where its log can be applied and its schema upgraded.
func openUpgradedCopy(ctx context.Context, path, folder string) (*Store, error) {
	copied := filepath.Join(folder, "gaprof.db")
	if err := copyFile(path, copied); err != nil {
		return nil, err
	}
	if err := copyFile(path+"-wal", copied+"-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s, err := connectSQLite(copied, sqliteOptions)
	if err != nil {
		return nil, err
	}
	err = s.migrate(ctx)
	s.Close()
	if err != nil {
		return nil, err
	}
	return connectSQLite(copied, "?mode=ro")
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
