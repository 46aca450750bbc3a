package controller

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"pillion/internal/door/controller/controllertest"
	"pillion/internal/door/doortest"
	"pillion/internal/op"
	"pillion/internal/wait"
)

// TestMain makes runs repeatable. Pass -rapid.seed=0 to explore.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	prompt = time.Minute // a loaded machine makes any server slow
	os.Exit(m.Run())
}

// A puppet is a Browser whose actions do as their payload says.
type puppet struct {
	started chan string // gets the mark of each "hold"
	release chan struct{}
	moved   chan struct{}

	mu      sync.Mutex
	runs    map[string]int // by mark
	windows []int
	focused int
	absent  error // why it lists no windows
}

type orders struct {
	Lane    string        `json:"lane,omitempty"`
	Mark    string        `json:"mark,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Opens   int           `json:"opens,omitempty"` // a window, of which no event tells
	Data    any           `json:"data,omitempty"`
}

func newPuppet() *puppet {
	return &puppet{started: make(chan string, 2000), release: make(chan struct{}), moved: make(chan struct{}, 1), runs: map[string]int{}, windows: []int{1}, focused: 1}
}

func (p *puppet) Prepare(action string, payload json.RawMessage) (Request, error) {
	var o orders
	if !slices.Contains([]string{"echo", "hold", "fail"}, action) || json.Unmarshal(payload, &o) != nil {
		return Request{}, fmt.Errorf("unknown: %s %s", action, payload)
	}
	return Request{Lane: o.Lane, Timeout: o.Timeout, Run: func(ctx context.Context) (any, error) {
		p.mu.Lock()
		if p.runs[o.Mark]++; o.Opens != 0 {
			p.windows = append(p.windows, o.Opens)
		}
		p.mu.Unlock()
		switch action {
		case "fail":
			return nil, op.Errorf(op.NotFound, "no %s", o.Mark)
		case "hold":
			p.started <- o.Mark
			select {
			case <-p.release:
			case <-ctx.Done():
				return nil, errors.New("interrupted")
			}
		}
		return o.Data, nil
	}}, nil
}

func (p *puppet) Windows(context.Context) ([]int, int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.windows, p.focused, p.absent
}

func (p *puppet) WindowsChanged(ctx context.Context) error {
	select {
	case <-p.moved:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *puppet) move(focused int, windows ...int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.windows, p.focused = windows, focused
	wait.Wake(p.moved)
}

func (p *puppet) ran(mark string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runs[mark]
}

// A stage is a controller that dials a server of the test's.
type stage struct {
	*Controller
	*puppet
	t      *testing.T
	server *controllertest.Server
	dial   Server
	limits Limits
	log    *slog.Logger
}

func newStage(t *testing.T) *stage {
	server := controllertest.Listen(t)
	return &stage{
		puppet: newPuppet(), t: t, server: server, limits: Limits{MaxConcurrent: 100, MaxQueue: 1000}, log: slog.New(slog.DiscardHandler),
		dial: Server{
			URL: server.URL, ConnectTimeout: time.Minute, Delay: time.Millisecond, MaxDelay: time.Millisecond, Multiplier: 1,
			HeartbeatInterval: time.Hour, HeartbeatLimit: time.Hour,
		},
	}
}

// start returns the first socket.
func (s *stage) start() *controllertest.Peer {
	s.run()
	return s.server.Accept()
}

func (s *stage) run() {
	s.Controller = New(s.t.Context(), s.puppet, s.limits, s.log)
	ended := make(chan error, 1)
	go func() { ended <- s.Dial(s.dial) }()
	s.t.Cleanup(func() {
		if err := doortest.Await(s.t, ended, "the end of Dial"); err != nil {
			s.t.Error(err)
		}
		s.Close()
	})
}

// until waits for statistics, which announce themselves to nobody.
func (s *stage) until(what string, holds func(Stats) bool) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(s.Stats()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("timed out waiting until %s: %+v", what, s.Stats())
		}
	}
}

func wantFrames(t *testing.T, peer *controllertest.Peer, frames ...string) {
	t.Helper()
	for _, want := range frames {
		if got := peer.Next().Raw; got != want {
			t.Fatalf("got  %.300s\nwant %s", got, want)
		}
	}
}
