package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gaprof/gaprof/internal/fault"
)

// Runtime says how to know the processes of a language's runtime.
type Runtime struct {
	// Key is its key under `traces`, and Name what a message calls one of its processes.
	Key, Name string
	// Mapped matches a file that such a process has in memory, which only Linux tells. Program matches its name elsewhere.
	Mapped, Program *regexp.Regexp
}

// Find returns the process, if it is one of this runtime. It sends no signal.
func (r Runtime) Find(ctx context.Context, pid int) (*process.Process, error) {
	p := &process.Process{Pid: int32(pid)}
	name, err := p.NameWithContext(ctx)
	if pid < 1 || pid > math.MaxInt32 || err != nil {
		return nil, fault.Input("traces.%s: there is no process %d on this machine; give the app's process id, which changes at each start", r.Key, pid)
	}
	is, err := r.runs(ctx, p)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("traces.%s: may not inspect process %d (%s); run gaprof as its user, or as root", r.Key, pid, name)
	case is:
		return p, nil
	}
	remedy := "give the app's process id"
	children, _ := p.ChildrenWithContext(ctx)
	for _, child := range children {
		if is, _ := r.runs(ctx, child); is {
			remedy = fmt.Sprintf("its child is: write `%s: %d`", r.Key, child.Pid)
		}
	}
	return nil, fault.Input("traces.%s: process %d (%s) is not %s; %s", r.Key, pid, name, r.Name, remedy)
}

func (r Runtime) runs(ctx context.Context, p *process.Process) (bool, error) {
	if runtime.GOOS == "linux" {
		maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.Pid))
		return r.Mapped.Match(maps), err
	}
	program, err := p.ExeWithContext(ctx)
	return r.Program.MatchString(filepath.Base(program)), err
}
