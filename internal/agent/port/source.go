package port

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
)

// stackBytes holds the first two goroutines of a dump, which are the caller and the main one, at 100 frames each.
const stackBytes = 256 << 10

// maxSourceBytes is far more than a file that people write.
const maxSourceBytes = 16 << 20

// ErrNotSource refuses a file that is not known to be the app's own code.
var ErrNotSource = errors.New("that is no source file of the app")

func (a *Agent) source(call string, form url.Values) ([]byte, error) {
	switch call {
	case wire.PathSourceMain:
		return mainFile()
	case wire.PathSourceLines:
		return tracedLines(form)
	}
	return nil, fmt.Errorf("no call %q", call)
}

// tracedLines reads only Go files, and only in the folder of a package that is traced.
func tracedLines(form url.Values) ([]byte, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	built, err := os.Stat(program)
	if err != nil {
		return nil, err
	}
	file := form.Get("file")
	for dir, labels := range selectedLabels() {
		isTraced := path.Ext(file) == ".go" && path.Join(labels[0], path.Base(file)) == file
		if isTraced && filepath.IsAbs(dir) {
			return SourceLines(filepath.Join(dir, path.Base(file)), built.ModTime(), form)
		}
	}
	return nil, ErrNotSource
}

// SourceLines answers a call to wire.PathSourceLines from a file that the caller knows to be the app's.
// It refuses a file that has changed since the app was built or started, whose lines may be others.
func SourceLines(file string, since time.Time, form url.Values) ([]byte, error) {
	from, fromErr := strconv.Atoi(form.Get("from"))
	count, countErr := strconv.Atoi(form.Get("count"))
	if fromErr != nil || countErr != nil || from < 1 || count < 1 || count > wire.MaxSourceLines {
		return nil, fmt.Errorf("ask for 1 to %d lines, from line 1 on", wire.MaxSourceLines)
	}
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return nil, errors.New("the app's machine does not have its source")
	case !info.Mode().IsRegular() || info.Size() > maxSourceBytes:
		return nil, ErrNotSource
	case info.ModTime().After(since):
		return nil, errors.New("the file has changed since the app was made from it")
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, errors.New("the app may not read its source")
	}
	lines := strings.Split(string(text), "\n")
	lines = lines[min(from-1, len(lines)):]
	return []byte(strings.Join(lines[:min(count, len(lines))], "\n")), nil
}

// mainFile finds the main package by the main goroutine's stack, which needs no help from the build.
func mainFile() ([]byte, error) {
	dump := make([]byte, stackBytes)
	_, frame, _ := strings.Cut(string(dump[:runtime.Stack(dump, true)]), "\nmain.main()\n\t")
	frame, _, _ = strings.Cut(frame, "\n")
	line := strings.LastIndexByte(frame, ':')
	if line < 0 {
		return nil, errors.New("main.main is not running")
	}
	return []byte(frame[:line]), nil
}
