package chrome

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCandidates(t *testing.T) {
	env := map[string]string{"HOME": "/Users/ada", "ProgramFiles": `C:\Program Files`, "LocalAppData": `C:\Users\ada\AppData\Local`}
	for goos, inOrder := range map[string][]string{
		"linux": {"chromium-headless-shell", "chromium", "google-chrome", "microsoft-edge", "/snap/bin/chromium", "/state/chrome/chrome"},
		"darwin": {
			"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
			"/Users/ada/Applications/Chromium.app/Contents/MacOS/Chromium",
			"/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
			"/state/chrome/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
		},
		"windows": {
			`C:\Program Files\Google\Chrome\Application\chrome.exe`,
			`C:\Users\ada\AppData\Local\Chromium\Application\chrome.exe`,
			`C:\Program Files\Microsoft\Edge\Application\msedge.exe`,
			"/state/chrome/chrome.exe",
		},
	} {
		all := candidates(Options{Home: "/state"}, goos, func(name string) string { return env[name] })
		var got []string
		for _, candidate := range all {
			if strings.HasPrefix(candidate, `\`) {
				t.Errorf("%s: an unset variable gave %s", goos, candidate)
			}
			if slices.Contains(inOrder, candidate) {
				got = append(got, candidate)
			}
		}
		if !slices.Equal(got, inOrder) {
			t.Errorf("%s: got %q, want among them %q", goos, all, inOrder)
		}
	}
}

func TestOnlyThrowawayHeadlessLaunchesGetTheShell(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	shell, named := script(t, dir, "chromium-headless-shell", ""), script(t, dir, "named", "")
	script(t, dir, "chromium", "")
	if got := must(Find(Options{})); got != shell {
		t.Errorf("got %s, want the shell", got)
	}
	for _, o := range []Options{{Headed: true}, {Profile: "work"}, {Path: named}} {
		if must(Find(o)) == shell {
			t.Errorf("%+v got the shell", o)
		}
	}
}

func TestSnapsGetAFolderThatTheyCanUse(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	home, link := filepath.Join(dir, ".local", "state"), filepath.Join(dir, "chromium")
	check(t, os.Symlink(script(t, t.TempDir(), "snap", ""), link))
	for program, want := range map[string]string{
		link: filepath.Join(dir, "snap/chromium/common"),
		script(t, dir, "ubuntu", `exec /snap/bin/chromium "$@"`):         filepath.Join(dir, "snap/chromium/common"),
		script(t, dir, "debian", `exec /usr/lib/chromium/chromium "$@"`): filepath.Join(home, "tmp"),
	} {
		root := scratchRoot(home, program)
		if root != want {
			t.Errorf("%s: got %s, want %s", program, root, want)
		}
		check(t, must(newScratch(root)).lock.Unlock()) // as if its owner had died
		Sweep(home)
		if left := must(os.ReadDir(root)); len(left) > 0 {
			t.Errorf("%s: a sweep left %v", program, left)
		}
	}
}
