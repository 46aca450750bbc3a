package chrome

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestFeatureListsAreMerged(t *testing.T) {
	args := flags(Options{Args: []string{"--disable-features=A,B", "--enable-features=Translate", "--disable-features=C"}}, "p")
	if n := strings.Count(strings.Join(args, " "), "--disable-features="); n != 1 {
		t.Errorf("%d lists in %q, and Chromium reads one", n, args)
	}
	disabled := listOf(args, "--disable-features=")
	for feature, want := range map[string]bool{"A": true, "B": true, "C": true, "MediaRouter": true, "Translate": false} {
		if slices.Contains(disabled, feature) != want {
			t.Errorf("%s disabled should be %t: %q", feature, want, disabled)
		}
	}
}

func TestFlags(t *testing.T) {
	for _, headed := range []bool{false, true} {
		args := flags(Options{Headed: headed}, "p")
		for flag, want := range map[string]bool{"--headless": !headed, "--mute-audio": !headed, "--no-sandbox": os.Geteuid() == 0} {
			if slices.Contains(args, flag) != want {
				t.Errorf("headed %t: %s should be %t", headed, flag, want)
			}
		}
	}
}
