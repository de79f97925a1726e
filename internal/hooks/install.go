package hooks

import (
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

//go:embed ruby/*.rb python/*.py python/gaprof_hook/*.py node/*.cjs
var sources embed.FS

// plainPath matches a folder that needs no quoting in RUBYOPT, which has none, and leaves room in a socket's 104 bytes.
var plainPath = regexp.MustCompile(`^/[\w./-]{0,52}$`)

// install writes the hooks into a folder for this user and this version of them, and returns it.
//
// The folder is never removed: a process that outlives the command still names it in its
// environment, and Ruby and Node refuse to start without a file that they are told to load.
func install() (string, error) {
	if runtime.GOOS == "windows" {
		return "", errors.New("the hooks need Linux or macOS")
	}
	files, digest := map[string][]byte{}, sha256.New()
	err := fs.WalkDir(sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = sources.ReadFile(name)
			digest.Write(files[name])
		}
		return err
	})
	if err != nil {
		return "", err
	}
	for _, parent := range []string{os.TempDir(), "/tmp", "/dev/shm"} {
		if !plainPath.MatchString(parent) {
			continue
		}
		// The second name is for when another user has taken the first.
		for _, name := range []string{fmt.Sprintf("%d-%.5x", os.Geteuid(), digest.Sum(nil)), rand.Text()[:16]} {
			dir := filepath.Join(parent, "gaprof-hooks-"+name)
			err = writeAll(dir, files)
			if err == nil {
				return filepath.EvalSymlinks(dir)
			}
		}
	}
	return "", fmt.Errorf("no folder for the hooks: %w; set TMPDIR to a short path that this user can write to", err)
}

// writeAll makes the files readable by all, whatever the umask, since a server may hand its workers to another user.
func writeAll(dir string, files map[string][]byte) error {
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Lstat(dir); err != nil || !isPrivate(info) {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	for name, content := range files {
		file := filepath.Join(dir, name)
		// Another gaprof exec may be starting an app from these files, so each is replaced in one step.
		draft := file + "." + rand.Text()
		err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(draft, content, 0o644), os.Chmod(draft, 0o644), os.Rename(draft, file))
		for folder := name; folder != "." && err == nil; {
			folder = path.Dir(folder)
			err = os.Chmod(filepath.Join(dir, folder), 0o755)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// environment returns this process's, with the hooks in front of what the user has each runtime load.
func environment(dir, socket, key string) []string {
	prepend := func(name, value, separator string) string {
		return name + "=" + strings.TrimSuffix(value+separator+os.Getenv(name), separator)
	}
	return append(os.Environ(),
		"GAPROF_HOOK_SOCKET="+socket, "GAPROF_HOOK_KEY="+key,
		prepend("RUBYOPT", "-r"+dir+"/ruby/hook.rb", " "),
		prepend("PYTHONPATH", dir+"/python", ":"),
		prepend("NODE_OPTIONS", "--require="+dir+"/node/hook.cjs", " "),
	)
}
