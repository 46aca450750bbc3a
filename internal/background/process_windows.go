package background

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// shortTempDir is empty, which means the user's own.
const shortTempDir = ""

// detached keeps a process clear of the console's Ctrl-C and closing.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
