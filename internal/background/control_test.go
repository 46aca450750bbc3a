package background

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func claim(t *testing.T, folder Folder) *Socket {
	t.Helper()
	socket, err := folder.Claim(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(socket.Close)
	return socket
}

func TestOneServerToAFolder(t *testing.T) {
	folder := Folder(t.TempDir())
	first := claim(t, folder)
	if _, err := folder.Claim(t.Context()); !errors.Is(err, ErrTaken) {
		t.Errorf("a second claim: got %v", err)
	}
	for path, want := range map[string]os.FileMode{folder.dir(): 0o700, folder.socket(): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v; want the mode %v", path, info, err, want)
		}
	}
	first.Close()
	claim(t, folder)
}

func TestAwaitDisuse(t *testing.T) {
	const busy = time.Hour
	for name, c := range map[string]struct {
		use  func(*Control, *Socket, *atomic.Int32)
		want time.Duration
	}{
		"never used": {func(*Control, *Socket, *atomic.Int32) {}, idleLimit},
		"a session": {func(_ *Control, _ *Socket, sessions *atomic.Int32) {
			sessions.Store(1)
			time.Sleep(busy)
			sessions.Store(0)
		}, busy + idleLimit},
		"a long call": {func(c *Control, _ *Socket, _ *atomic.Int32) {
			c.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil))
		}, busy + idleLimit},
		"a deleted socket": {func(_ *Control, socket *Socket, sessions *atomic.Int32) {
			sessions.Store(1)
			_ = os.Remove(socket.path)
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			socket := claim(t, Folder(t.TempDir()))
			synctest.Test(t, func(t *testing.T) {
				control := &Control{Next: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(busy) })}
				var sessions atomic.Int32
				start := time.Now()
				go c.use(control, socket, &sessions)
				control.AwaitDisuse(t.Context(), socket, func() int { return int(sessions.Load()) })
				if got := time.Since(start); (got - c.want).Abs() > idleCheck {
					t.Errorf("returned after %v, want %v", got, c.want)
				}
			})
		})
	}
}
