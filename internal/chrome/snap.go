package chrome

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
)

const snapProgram = "/snap/bin/chromium"

// snapRoot is where Chromium's snap and this process see the same files. A snap
// has a private /tmp and may not use hidden folders in $HOME, such as ~/.local.
func snapRoot() string {
	return filepath.Join(os.Getenv("HOME"), "snap", "chromium", "common")
}

// isSnap reports whether program is a snap's link, or a script that runs one,
// like Ubuntu's chromium-browser.
func isSnap(program string) bool {
	if target, err := filepath.EvalSymlinks(program); err == nil && filepath.Base(target) == "snap" {
		return true
	}
	f, err := os.Open(program)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 8<<10))
	return bytes.HasPrefix(head, []byte("#!")) && bytes.Contains(head, []byte(snapProgram))
}
