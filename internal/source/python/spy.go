package python

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/source"
)

// tick is py-spy's default. It takes a few percent of a core, and twice that rate falls behind on deep stacks.
const tick = 10 * time.Millisecond

// spy runs py-spy on one process.
type spy struct{ source.Profiler }

// findSpy looks on the PATH, and then in these folders.
func findSpy(pid int, dirs ...string) (spy, error) {
	for _, dir := range append([]string{""}, dirs...) {
		if path, err := exec.LookPath(filepath.Join(dir, "py-spy")); err == nil {
			return spy{source.Profiler{Path: path, PID: pid, Banner: "Sampling process", Upgrade: "`pip install --upgrade py-spy`"}}, nil
		}
	}
	return spy{}, errors.New("py-spy is not on the PATH; install it with `pip install py-spy`")
}

func (s spy) probe(ctx context.Context) error {
	return s.Probe(ctx, "dump", "--pid", strconv.Itoa(s.PID), "--nonblocking")
}

// record returns once py-spy is sampling.
func (s spy) record(ctx context.Context, flags ...string) (*source.Recording, error) {
	return s.Record(ctx, func(file string) []string {
		return append([]string{
			"record", "--pid", strconv.Itoa(s.PID), "--nonblocking", "--subprocesses", "--function", "--full-filenames", "--format", "speedscope", "--output", file,
			"--rate", strconv.Itoa(int(time.Second / tick)), "--duration", strconv.Itoa(int(source.LongestRecording.Seconds())),
		}, flags...)
	})
}

func read(ctx context.Context, r *source.Recording, n *namer) ([]thread, error) {
	profile, err := r.Read(ctx)
	if err != nil {
		return nil, err
	}
	return parse(profile, n)
}
