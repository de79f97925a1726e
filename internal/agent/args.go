package agent

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// valueFlags are the flags of go build that may take their value from the next argument.
	valueFlags = strings.Fields(`C o p asmflags buildmode compiler covermode coverpkg gccgoflags gcflags installsuffix
		ldflags mod modfile overlay pgo pkgdir tags toolexec debug-actiongraph debug-runtime-trace debug-trace`)
	// loadingFlags decide which packages and files a build has.
	loadingFlags = strings.Fields("tags mod modfile overlay race msan asan buildvcs")
)

// buildArgs are the arguments of go build, taken apart.
type buildArgs struct {
	// chdir is the value of -C, which is not among flags.
	chdir string
	// listFlags are those of flags that go list needs too.
	flags, listFlags []string
	packages         []string
}

func parseArgs(args []string) (buildArgs, error) {
	var parsed buildArgs
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "--" {
		name, value, inline := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		flag := args[:1]
		if !inline && slices.Contains(valueFlags, name) {
			if len(args) == 1 {
				return parsed, fmt.Errorf("flag -%s needs a value", name)
			}
			flag, value = args[:2], args[1]
		}
		args = args[len(flag):]
		switch {
		case name == "toolexec":
			return parsed, errors.New("gaprof build needs -toolexec for itself; leave that flag out")
		case name == "compiler" && value != "gc":
			return parsed, errors.New("the agent needs the gc compiler; leave -compiler out")
		case name == "C":
			parsed.chdir = value
			continue
		case slices.Contains(loadingFlags, name):
			parsed.listFlags = append(parsed.listFlags, flag...)
		}
		parsed.flags = append(parsed.flags, flag...)
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") && arg != "--" {
			return parsed, fmt.Errorf("flag %s follows a package; put the flags first", arg)
		}
	}
	parsed.packages = args
	return parsed, nil
}

// workDir returns the directory in which go works when it is started in dir.
func (a buildArgs) workDir(dir string) string {
	if filepath.IsAbs(a.chdir) {
		return a.chdir
	}
	return filepath.Join(dir, a.chdir)
}
