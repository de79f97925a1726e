//go:build !linux && !windows

package source

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return nil }

func interrupt(p *os.Process) error { return p.Signal(os.Interrupt) }
