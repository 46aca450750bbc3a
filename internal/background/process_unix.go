//go:build unix

package background

import "syscall"

// shortTempDir is not $TMPDIR, which may be as long as the state folder.
const shortTempDir = "/tmp"

// detached keeps a process clear of the terminal's Ctrl-C and hang-up.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}
