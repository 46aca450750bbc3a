// Package background runs and finds the server of a state folder, which commands
// reach over a socket that is private to the user.
//
// A state folder has at most one such server: it holds a lock for as long as it
// lives, so a socket without the lock is stale. Whoever starts or stops a server
// holds a second lock meanwhile, so any number of commands at once start exactly
// one. The system frees both locks when a process dies.
package background

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// maxSocketPath is below every system's limit; macOS has the lowest, 104.
	maxSocketPath = 100
	// lockRetry is how often a lock is tried, as the system cannot wait for one with a deadline.
	lockRetry   = 5 * time.Millisecond
	lockTimeout = 30 * time.Second
)

// ErrTaken means that the state folder already has a server.
var ErrTaken = errors.New("another server has this state folder's socket")

// A Folder is a state folder, as the place where its server is found.
type Folder string

// The files have a folder of their own because it must be private, which a
// state folder that the user made may not be.
func (f Folder) dir() string              { return filepath.Join(string(f), "run") }
func (f Folder) socket() string           { return filepath.Join(f.dir(), "server.sock") }
func (f Folder) log() string              { return filepath.Join(f.dir(), "server.log") }
func (f Folder) serverLock() *flock.Flock { return flock.New(filepath.Join(f.dir(), "server.lock")) }

// locked runs change while no other process starts or stops a server.
func (f Folder) locked(ctx context.Context, change func() error) error {
	if err := os.MkdirAll(f.dir(), 0o700); err != nil {
		return fmt.Errorf("make the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(f.dir(), "start.lock"))
	if err := acquire(ctx, lock); err != nil {
		return fmt.Errorf("wait for another command to start or stop the server: %w", err)
	}
	defer lock.Close()
	return change()
}

func acquire(ctx context.Context, lock *flock.Flock) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	_, err := lock.TryLockContext(ctx, lockRetry)
	return err
}

// A Socket is the claim to be a state folder's server.
type Socket struct {
	Listener net.Listener

	path string
	file fs.FileInfo
	lock *flock.Flock
}

// Claim takes the socket for a server that the user started, or returns [ErrTaken].
func (f Folder) Claim(ctx context.Context) (socket *Socket, err error) {
	err = f.locked(ctx, func() error {
		socket, err = f.claimLocked()
		return err
	})
	return socket, err
}

func (f Folder) claimLocked() (*Socket, error) {
	s := &Socket{path: f.socket(), lock: f.serverLock()}
	switch free, err := s.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock the state folder: %w", err)
	case !free:
		return nil, ErrTaken
	}
	if err := s.listen(); err != nil {
		s.Close()
		return nil, fmt.Errorf("listen on %s: %w", s.path, err)
	}
	return s, nil
}

func (s *Socket) listen() error {
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := viaShortPath(s.path, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	s.Listener = listener
	if err := os.Chmod(s.path, 0o600); err != nil {
		return err
	}
	s.file, err = os.Lstat(s.path)
	return err
}

// reachable is false once the socket's file is deleted or is another server's.
func (s *Socket) reachable() bool {
	file, err := os.Lstat(s.path)
	return err == nil && os.SameFile(file, s.file)
}

// Close gives the claim up. Call it last, since commands take it to mean that
// the server's browser is closed.
func (s *Socket) Close() {
	if s.reachable() {
		_ = os.Remove(s.path) // the next server replaces what is left
	}
	if s.Listener != nil {
		_ = s.Listener.Close()
	}
	_ = s.lock.Close()
}

func (f Folder) dial(ctx context.Context) (net.Conn, error) {
	return viaShortPath(f.socket(), func(path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}

// viaShortPath calls use with a path to the socket that fits in an address. A
// long one goes through a passing link, so the socket stays in its private folder.
func viaShortPath[T any](socket string, use func(path string) (T, error)) (none T, _ error) {
	if len(socket) <= maxSocketPath {
		return use(socket)
	}
	dir, err := os.MkdirTemp(shortTempDir, "pillion-")
	if err != nil {
		return none, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	link := filepath.Join(dir, "run")
	if err := os.Symlink(filepath.Dir(socket), link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, filepath.Base(socket)))
}
