package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pillion/internal/background"
)

// browsers counts the processes whose arguments name a path in the state folder.
func (u *user) browsers() (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if arguments, _ := os.ReadFile(file); bytes.Contains(arguments, []byte(u.home)) {
			n++
		}
	}
	return n
}

func (u *user) profiles() []string {
	found, _ := filepath.Glob(filepath.Join(u.home, "tmp", "*", "profile"))
	return found
}

// open has call open the site, and returns the profile of the browser that this started.
func (u *user) open(call func(string, args) string) string {
	u.t.Helper()
	u.find(call("browser_navigate", args{"url": u.site}), "Order a coffee")
	if u.browsers() == 0 || len(u.profiles()) != 1 {
		u.t.Fatalf("there are %d browser processes and the profiles %q", u.browsers(), u.profiles())
	}
	return u.profiles()[0]
}

func (u *user) awaitNoBrowser() {
	u.t.Helper()
	u.eventually("no browser is left", func() bool { return u.browsers() == 0 })
}

func TestEveryEndClosesTheBrowser(t *testing.T) {
	for name, end := range map[string]func(*exec.Cmd, mcpClient) error{
		"the client leaves": func(_ *exec.Cmd, client mcpClient) error { return client.Close() },
		"SIGTERM": func(cmd *exec.Cmd, client mcpClient) error {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			_ = client.Wait()
			return client.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			cmd := u.command("mcp")
			client := u.connect(&sdk.CommandTransport{Command: cmd}, "")
			u.open(client.call)
			u.must(end(cmd, client))
			u.awaitNoBrowser()
			if left := u.profiles(); len(left) > 0 {
				t.Errorf("%q is left", left)
			}
		})
	}
}

func TestKilledServer(t *testing.T) {
	u := newUser(t)
	openSite := func(string, args) string { return u.run("open", u.site) }
	orphan := u.open(openSite)

	status, err := background.Folder(u.home).Status(u.ctx)
	u.must(err)
	u.must(syscall.Kill(status.PID, syscall.SIGKILL))
	u.awaitNoBrowser()
	if !slices.Contains(u.profiles(), orphan) {
		t.Fatal("the killed server left nothing to sweep")
	}

	// The next command replaces the stale socket, and its server sweeps up.
	u.find(u.run("open", u.site), "Order a coffee")
	u.eventually("the killed server's profile is swept", func() bool { return !slices.Contains(u.profiles(), orphan) })
}

func TestServerOfAnotherBuild(t *testing.T) {
	u := newUser(t)
	older := u.command("open", u.site)
	program, err := os.ReadFile(older.Path)
	u.must(err)
	older.Path = filepath.Join(t.TempDir(), "pillion")
	u.must(os.WriteFile(older.Path, program, 0o700))
	first := u.open(func(string, args) string {
		out, _ := older.CombinedOutput()
		return string(out)
	})
	if second := u.open(func(string, args) string { return u.run("open", u.site) }); second == first {
		t.Error("the older server still answers")
	}
}
