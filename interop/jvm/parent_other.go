//go:build !linux

package jvm

import "os/exec"

// Only Linux can end a child with its parent.
func endWithParent(*exec.Cmd) {}
