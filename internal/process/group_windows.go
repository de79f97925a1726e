package process

import (
	"os/exec"
	"strconv"
)

// group is a tree of processes.
type group struct{ id int }

func startGroup(leader *exec.Cmd) (group, error) {
	if err := leader.Start(); err != nil {
		return group{}, err
	}
	return group{leader.Process.Pid}, nil
}

// terminate ends the tree at once: Windows has no way to ask a console program.
func (g group) terminate() {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.id)).Run() // fails if none is left
}

func (group) kill() {}
