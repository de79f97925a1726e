package wholefile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWriteNeverWritesIntoTheOldFile(t *testing.T) {
	dir := t.TempDir()
	old, second, link := filepath.Join(dir, "old.yaml"), filepath.Join(dir, "second-name"), filepath.Join(dir, "link.yaml")
	if err := errors.Join(os.WriteFile(old, []byte("old"), 0o640), os.Link(old, second), os.Symlink(old, link)); err != nil {
		t.Fatal(err)
	}
	if err := Write(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	// The old file's second name shows that its bytes were never touched, so no failure could have left half of them.
	replaced, _ := os.ReadFile(old)
	kept, _ := os.ReadFile(second)
	info, _ := os.Stat(old)
	if files, _ := os.ReadDir(dir); string(replaced) != "new" || string(kept) != "old" || info.Mode().Perm() != 0o640 || len(files) != 3 {
		t.Errorf("got %q with mode %v, %q under the second name, and the files %v", replaced, info.Mode(), kept, files)
	}
}
