package chrome

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// members lists the live processes of a process group.
func members(group int) []string {
	var live []string
	for _, file := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(file) // it may have ended since
		name, rest, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(rest); len(fields) > 2 && fields[0] != "Z" && fields[2] == strconv.Itoa(group) {
			live = append(live, name)
		}
	}
	return live
}

// awaitEmpty polls, since nothing announces the end of a process group.
func awaitEmpty(t *testing.T, group int) {
	t.Helper()
	ctx := deadline(t)
	for len(members(group)) > 0 {
		select {
		case <-ctx.Done():
			t.Fatalf("still running: %v", members(group))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func TestKilledOwnerLeavesNothing(t *testing.T) {
	bothKinds(t, func(t *testing.T, path string) {
		home := t.TempDir()
		owner := exec.CommandContext(deadline(t), os.Args[0], home, path)
		owner.Env = append(os.Environ(), ownerVariable+"=1")
		defer must(owner.StdinPipe()).Close()
		stdout := must(owner.StdoutPipe())
		check(t, owner.Start())
		var group int
		must(fmt.Fscan(stdout, &group))
		if len(members(group)) < 2 {
			t.Fatalf("the browser's group holds only %v", members(group))
		}

		Sweep(home)
		profiles := must(filepath.Glob(filepath.Join(stateRoot(home), "*", "profile")))
		if len(profiles) != 1 {
			t.Fatalf("a sweep left the live owner with the profiles %v", profiles)
		}

		check(t, owner.Process.Kill())
		wantError(t, owner.Wait(), "killed")
		awaitEmpty(t, group)
		Sweep(home)
		wantNoScratch(t, home)
	})
}

// With Debian's headless shell, the process that is killed is only a wrapper.
func TestKilledBrowserEndsTheConnection(t *testing.T) {
	bothKinds(t, func(t *testing.T, path string) {
		home := t.TempDir()
		b := launch(t, Options{Path: path, Home: home})
		check(t, syscall.Kill(b.PID(), syscall.SIGKILL))
		select {
		case <-b.Conn.Done():
		case <-deadline(t).Done():
			t.Fatal("the connection is still open")
		}
		awaitEmpty(t, b.PID())
		b.Close()
		wantNoScratch(t, home)
	})
}

func TestCloseEndsAFrozenBrowser(t *testing.T) {
	b := launch(t, Options{Path: fullBrowser(), Home: t.TempDir()})
	socket := must(os.Readlink(filepath.Join(b.scratch.profile(), "SingletonSocket")))
	check(t, syscall.Kill(-b.PID(), syscall.SIGSTOP))
	b.Close()
	awaitEmpty(t, b.PID())
	if _, err := os.Stat(filepath.Dir(socket)); err == nil {
		t.Errorf("left behind: %s", filepath.Dir(socket))
	}
}

func TestHeadedWithoutADisplay(t *testing.T) {
	t.Setenv("DISPLAY", "")
	_, err := Launch(deadline(t), Options{Headed: true, Home: t.TempDir(), Args: append(offline, "--ozone-platform=x11")})
	wantError(t, err, "there is no display")
}
