package jvm

import (
	"os/exec"
	"syscall"
)

// EndWithParent makes the command end when this process does.
func EndWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
