package chrome

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"go.uber.org/goleak"

	"pillion/internal/cdp"
)

// ownerVariable turns the test binary into a pillion that holds a browser until
// it is killed. Its arguments are then the state folder and the browser's path.
const ownerVariable = "CHROME_TEST_OWNER"

func TestMain(m *testing.M) {
	if os.Getenv(ownerVariable) == "" {
		goleak.VerifyTestMain(m)
		return
	}
	b, err := Launch(context.Background(), Options{Home: os.Args[1], Path: os.Args[2], Args: offline})
	if err == nil {
		_, err = openTab(context.Background(), b.Conn)
	}
	if err != nil {
		panic(err)
	}
	fmt.Println(b.PID())
	_, _ = io.Copy(io.Discard, os.Stdin)
	b.Close()
}

// offline keeps a browser on this machine.
var offline = []string{"--host-resolver-rules=MAP * ~NOTFOUND,EXCLUDE 127.0.0.1"}

// bothKinds runs a test with the browser that a throwaway session gets, which
// is the headless shell where there is one, and with the full browser.
func bothKinds(t *testing.T, test func(t *testing.T, path string)) {
	t.Run("throwaway", func(t *testing.T) { test(t, must(Find(Options{}))) })
	t.Run("full", func(t *testing.T) { test(t, fullBrowser()) })
}

func fullBrowser() string { return must(Find(Options{Headed: true})) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func wantNoScratch(t *testing.T, home string) {
	t.Helper()
	if left := must(filepath.Glob(filepath.Join(stateRoot(home), "*"))); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func launch(t *testing.T, o Options) *Browser {
	t.Helper()
	o.Args = append(o.Args, offline...)
	b, err := Launch(deadline(t), o)
	check(t, err)
	t.Cleanup(b.Close)
	return b
}

// evaluate returns the JSON of an expression's value in a new tab.
func evaluate(t *testing.T, b *Browser, expression string) string {
	t.Helper()
	tab, err := openTab(deadline(t), b.Conn)
	check(t, err)
	result, err := cdp.Call(deadline(t), tab, runtime.Evaluate, runtime.EvaluateParams{Expression: expression})
	check(t, err)
	return string(result.Result.Value)
}

// script writes a shell script that stands in for a program.
func script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}
