//go:build unix

package process

import (
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// group is a process group. Its watchdog kills it if gaprof itself is killed, since that closes the leash.
type group struct {
	id       int
	watchdog *exec.Cmd
	leash    io.Closer
}

func startGroup(leader *exec.Cmd) (g group, err error) {
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := leader.Start(); err != nil {
		return g, err
	}
	g.id = leader.Process.Pid
	g.watchdog = exec.Command("sh", "-c", "read _; kill -s KILL -- -"+strconv.Itoa(g.id))
	g.watchdog.SysProcAttr = leader.SysProcAttr // out of the reach of Ctrl-C
	if g.leash, err = g.watchdog.StdinPipe(); err == nil {
		err = g.watchdog.Start()
	}
	if err != nil {
		_ = syscall.Kill(-g.id, syscall.SIGKILL)
		_ = leader.Wait()
	}
	return g, err
}

func (g group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) } // fails if none is left

func (g group) kill() {
	g.leash.Close()
	_ = g.watchdog.Wait() // likewise
}
