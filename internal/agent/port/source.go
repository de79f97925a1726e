package port

import (
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/wire"
)

// stackBytes holds the first two goroutines of a dump, which are the caller and the main one, at 100 frames each.
const stackBytes = 256 << 10

// source finds the main package by the main goroutine's stack, which needs no help from the build.
func (a *Agent) source(call string, _ url.Values) ([]byte, error) {
	if call != wire.PathSourceMain {
		return nil, fmt.Errorf("no call %q", call)
	}
	dump := make([]byte, stackBytes)
	_, frame, _ := strings.Cut(string(dump[:runtime.Stack(dump, true)]), "\nmain.main()\n\t")
	frame, _, _ = strings.Cut(frame, "\n")
	line := strings.LastIndexByte(frame, ':')
	if line < 0 {
		return nil, errors.New("main.main is not running")
	}
	return []byte(frame[:line]), nil
}
