package chrome

import (
	"fmt"
	"regexp"
	"strings"
)

// causes maps what a dying browser prints to advice, which may use the pattern's groups.
var causes = []struct{ pattern, advice string }{
	{
		`error while loading shared libraries: ([^:\s]+)`,
		"the library $1 is missing; install the system's chromium package, which brings every library that it needs",
	},
	{
		`Missing X server|cannot open display|Failed to connect to Wayland display`,
		"there is no display; run it headless, set DISPLAY, or use xvfb-run",
	},
	{
		`No usable sandbox|SUID sandbox helper binary|Failed to move to new namespace`,
		"its sandbox is unavailable; install chromium-sandbox or allow unprivileged user namespaces, " +
			"or pass --chrome-arg=--no-sandbox if a container isolates it instead",
	},
	{
		`Opening in existing browser session|Failed to create \S+SingletonLock: File exists|profile appears to be in use`,
		"the profile is in use by another browser; close that one or use another profile",
	},
	{
		`requires the chromium snap to be installed`,
		"it only stands in for a snap; run `sudo snap install chromium`",
	},
	{
		`remote debugging is disallowed`,
		"a system policy forbids remote debugging; ask the administrator to set RemoteDebuggingAllowed",
	},
}

// earlyExit explains why a browser ended before its first answer.
func earlyExit(path, status, output string) error {
	advice := "check that it is Chrome, Chromium or Edge, and try it without --chrome-arg"
	for _, cause := range causes {
		pattern := regexp.MustCompile(cause.pattern)
		if match := pattern.FindString(output); match != "" {
			advice = pattern.ReplaceAllString(match, cause.advice)
			break
		}
	}
	return fmt.Errorf("%s ended at once (%s): %s%s", path, status, advice, quoteOutput(output))
}

// quoteOutput renders the last lines that a browser printed, for the end of an error.
func quoteOutput(output string) string {
	const maxLines = 6
	var lines []string
	for line := range strings.Lines(output) {
		// Every launch on a server complains about D-Bus, and none fails for it.
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "dbus/") {
			lines = append(lines, fmt.Sprintf("\n  %.300s", line))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "\nit printed:" + strings.Join(lines[max(0, len(lines)-maxLines):], "")
}
