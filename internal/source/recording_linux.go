package source

import (
	"os"
	"syscall"
)

// attributes make a profiler end with gaprof, however that ends.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

func interrupt(p *os.Process) error { return p.Signal(os.Interrupt) }
