package chrome

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInstall(t *testing.T) {
	// A stand-in program makes the file "browser" beside itself, or fails.
	const installs, fails = `case "$*" in *headless*) exit 1;; *install*) : > "${0%/*}/browser";; esac`, "exit 100"
	for name, c := range map[string]struct {
		programs map[string]string
		isRoot   bool
		want     []string
	}{
		"already there": {map[string]string{"browser": ""}, true, []string{"already installed"}},
		"apt as root": {
			map[string]string{"apt-get": "", "env": installs}, true,
			[]string{"$ apt-get update\n$ env DEBIAN_FRONTEND=noninteractive apt-get install", "going on without the headless shell"},
		},
		"dnf by sudo":     {map[string]string{"dnf": fails, "sudo": installs}, false, []string{"$ sudo dnf install -y chromium\ninstalled"}},
		"no sudo":         {map[string]string{"dnf": installs}, false, []string{"there is no sudo", "downloaded"}},
		"package fails":   {map[string]string{"zypper": fails}, true, []string{"exit status 100", "downloaded"}},
		"package is void": {map[string]string{"pacman": ""}, true, []string{"gave no browser", "downloaded"}},
		"no manager":      {nil, true, []string{"no known package manager", "downloaded"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("PATH", dir)
			for program, body := range c.programs {
				script(t, dir, program, body)
			}
			var out strings.Builder
			browser := filepath.Join(dir, "browser")
			check(t, installer{
				out:      &out,
				managers: packageManagers["linux"],
				isRoot:   c.isRoot,
				find: func() (string, error) {
					if _, err := os.Stat(browser); err != nil {
						return "", ErrNotFound
					}
					return browser, nil
				},
				download: func(context.Context) error {
					out.WriteString("downloaded\n")
					return os.WriteFile(browser, nil, 0o600)
				},
			}.install(deadline(t)))

			wantText(t, out.String(), append(c.want, browser)...)
			if strings.Contains(out.String(), "downloaded") && c.want[len(c.want)-1] != "downloaded" {
				t.Errorf("a needless download:\n%s", &out)
			}
		})
	}
}

func TestInstallDoesNotMaskAWrongPath(t *testing.T) {
	var out strings.Builder
	wantError(t, Install(t.Context(), Options{Path: "no-such-browser"}, &out), "CHROME_PATH")
}
