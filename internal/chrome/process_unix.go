//go:build unix

package chrome

import (
	"os"
	"os/exec"
	"syscall"
)

// startWithPipes hands the pipes over as descriptors 3 and 4. The browser gets
// a process group of its own, which also keeps the terminal's Ctrl-C from it.
func startWithPipes(cmd *exec.Cmd, commands, replies *os.File) error {
	cmd.ExtraFiles = []*os.File{commands, replies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

func killTree(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL) // fails if the group is already empty
}
