// Package wholefile writes the files that users keep, such as a campaign or a baseline.
package wholefile

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// Write writes a file whole or not at all. A file that it replaces keeps its permissions, and a link to it stays.
func Write(name string, data []byte) error {
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() { // such as a pipe
		return os.WriteFile(name, data, 0o666)
	}
	isNew := err != nil
	// Opening it refuses a file that is read-only, and gives a new one the usual permissions.
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(name)
	if err = cmp.Or(err, file.Close()); err == nil {
		err = atomic.WriteFile(resolved, bytes.NewReader(data))
	}
	if err != nil && isNew {
		return errors.Join(err, os.Remove(name))
	}
	return err
}
