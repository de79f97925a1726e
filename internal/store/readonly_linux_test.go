package store

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// obeyPermissions has the test's thread act as an ordinary user, since root may write anywhere.
func obeyPermissions(t *testing.T) {
	const nobody = 65534
	if os.Getuid() == 0 {
		runtime.LockOSThread()
		must(t, unix.Setfsuid(nobody))
		t.Cleanup(func() { must(t, unix.Setfsuid(0)) })
	}
}

func TestReadOnlyCopyIsRead(t *testing.T) {
	for name, fill := range map[string]func(t *testing.T, path string){
		"closed": func(t *testing.T, path string) {
			s := opened(t, path)
			must(t, s.Save(t.Context(), sampleRun("a", 1), Setup{}, nil))
			s.Close()
		},
		"copied with its log": func(t *testing.T, path string) {
			live := filepath.Join(t.TempDir(), "live.db")
			must(t, opened(t, live).Save(t.Context(), sampleRun("a", 1), Setup{}, nil))
			must(t, copyFile(live, path))
			must(t, copyFile(live+"-wal", path+"-wal"))
		},
		"of the first release": func(t *testing.T, path string) {
			packed, err := os.ReadFile("testdata/format1/sqlite.db.gz")
			must(t, err)
			unpacked, err := gzip.NewReader(bytes.NewReader(packed))
			must(t, err)
			data, err := io.ReadAll(unpacked)
			must(t, err)
			must(t, os.WriteFile(path, data, 0o644))
		},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			path := filepath.Join(folder, "copy.db")
			fill(t, path)
			before, _ := os.ReadFile(path)
			must(t, os.Chmod(filepath.Dir(folder), 0o755))
			must(t, os.Chmod(path, 0o444))
			must(t, os.Chmod(folder, 0o555))
			t.Cleanup(func() { must(t, os.Chmod(folder, 0o755)) })
			obeyPermissions(t)
			if os.WriteFile(filepath.Join(folder, "other"), nil, 0o600) == nil {
				t.Fatal("the folder can be written")
			}

			s, err := Open(t.Context(), path, false)
			must(t, err)
			_, _, err = s.Report(t.Context(), "")
			must(t, err)
			failsWith(t, s.Save(t.Context(), sampleRun("b", 2), Setup{}, nil), "readonly")
			s.Close()
			if _, err := os.Stat(s.scratch); err == nil {
				t.Errorf("%s is left behind", s.scratch)
			}
			after, _ := os.ReadFile(path)
			equal(t, "contents", after, before)
			_, err = Open(t.Context(), path, true)
			failsWith(t, err, "can be written")
		})
	}
}
