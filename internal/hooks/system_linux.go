package hooks

import "syscall"

// attributes pass on even SIGKILL, which this process cannot catch.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
