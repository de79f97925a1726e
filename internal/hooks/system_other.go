//go:build !linux

package hooks

import "syscall"

func attributes() *syscall.SysProcAttr { return nil }
