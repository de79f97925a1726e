package source

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// attributes give a profiler a group of its own, since Windows interrupts only groups.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func interrupt(p *os.Process) error {
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(p.Pid))
}
