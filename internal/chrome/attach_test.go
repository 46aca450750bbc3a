package chrome

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAttach(t *testing.T) {
	running := launch(t, Options{Path: fullBrowser(), Home: t.TempDir(), Args: []string{"--remote-debugging-port=0"}})
	if got := evaluate(t, running, "1"); got != "1" { // by now the port is open too
		t.Fatal(got)
	}
	port, path, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(running.scratch.profile(), "DevToolsActivePort")))), "\n")
	host := "127.0.0.1:" + port

	for _, endpoint := range []string{port, host, "http://" + host + "/", "ws://" + host + path} {
		b, err := Attach(deadline(t), endpoint)
		check(t, err)
		if b.Product != running.Product || b.PID() != 0 {
			t.Errorf("%s: product %q, pid %d", endpoint, b.Product, b.PID())
		}
		must(os.Stat(b.TempDir()))
		b.Close()
		if _, err := os.Stat(b.TempDir()); err == nil {
			t.Errorf("%s: left behind: %s", endpoint, b.TempDir())
		}
	}
	if got := evaluate(t, running, "6 * 7"); got != "42" {
		t.Errorf("after detaching, the browser answers %s", got)
	}
}

func TestAttachErrors(t *testing.T) {
	serve := func(h http.HandlerFunc) *httptest.Server {
		s := httptest.NewServer(h)
		t.Cleanup(s.Close)
		return s
	}
	missing := serve(http.NotFound)
	other := serve(func(w http.ResponseWriter, _ *http.Request) { must(w.Write([]byte("{}"))) })
	closed := serve(http.NotFound)
	closed.Close()

	for endpoint, want := range map[string]string{
		"ftp://127.0.0.1": "must be a port",
		"ws://":           "must be a port",
		missing.URL:       "404",
		other.URL:         "names no debugger URL",
		closed.URL:        "connection refused",
		"ws://" + closed.Listener.Addr().String(): "--remote-debugging-port",
	} {
		_, err := Attach(deadline(t), endpoint+"/?token=hunter2")
		wantError(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error repeats a credential: %v", err)
		}
	}
}
