// Package link connects pillion to its extension in the user's own browser.
//
// The extension dials a port on loopback. A web page is refused by its Origin. Any other
// process is refused unless it proves that it knows the pairing's secret, and the
// extension asks the same of pillion before it takes a call.
//
// Calls reach the extension in the order in which they were sent, and sending never
// blocks: beyond 65,536 that are unanswered, it fails. Replies and events are handled in the
// order in which it wrote them, on one goroutine, so a handler may send but must never wait.
// When a link ends its pending calls fail, and the extension detaches from every tab and dials again.
package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"

	"pillion/internal/cdp"
	"pillion/internal/op"
	"pillion/internal/wait"
)

const (
	// maxMessage is Chromium's own limit for what its debugger sends.
	maxMessage = 256 << 20
	// maxPending bounds the calls that await a reply, and with them the write queue.
	maxPending = 1 << 16
)

// ErrClosed means that the link has ended.
var ErrClosed = errors.New("the connection to the extension has ended")

// A ChromeError is the failure of a chrome.* function. The extension's own refusals are [*op.Error].
type ChromeError struct {
	// Message is Chrome's. For debugger.sendCommand it can be the protocol's error, as JSON.
	Message string
}

func (e *ChromeError) Error() string { return e.Message }

// A Link is one connection to the extension. It is safe for concurrent use.
type Link struct {
	// Agent is the browser's User-Agent.
	Agent string

	conn   *websocket.Conn
	life   context.Context
	end    context.CancelFunc
	queued chan struct{} // wakes the writer
	heard  atomic.Bool

	mu      sync.Mutex
	lastID  int64
	queue   []byte                                 // calls, each after a comma
	pending map[int64]func(json.RawMessage, error) // nil once the link has ended
	onEvent func(name string, args json.RawMessage)
}

func newLink(ctx context.Context, conn *websocket.Conn, agent string) *Link {
	l := &Link{Agent: agent, conn: conn, queued: make(chan struct{}, 1), pending: map[int64]func(json.RawMessage, error){}}
	l.life, l.end = context.WithCancel(ctx)
	return l
}

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.life.Done() }

// Close ends the link. It does not wait, so a handler may call it.
func (l *Link) Close() { l.end() }

// OnEvent sets the handler of events, whose args are a JSON array. Events before it are dropped.
func (l *Link) OnEvent(handle func(name string, args json.RawMessage)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.onEvent = handle
}

// Relay queues a call whose args are a JSON array. Unless that fails, done runs once, as a handler does.
func (l *Link) Relay(api string, args json.RawMessage, done func(value json.RawMessage, err error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending == nil {
		return ErrClosed
	}
	if len(l.pending) >= maxPending {
		return op.Errorf(op.LimitReached, "the extension has too many unanswered calls")
	}
	l.lastID++
	l.pending[l.lastID] = done
	l.queue = fmt.Appendf(l.queue, ",[%d,", l.lastID)
	l.queue, _ = jsontext.AppendQuote(l.queue, api) // it mends bad UTF-8
	l.queue = fmt.Appendf(l.queue, ",%s]", args)
	wait.Wake(l.queued)
	return nil
}

// A Pending is the answer to a call that has been sent. It may be ignored.
type Pending struct {
	done  chan struct{}
	value json.RawMessage
	err   error
}

// Send queues a call of a chrome.* function, such as "tabs.query", and returns at once.
func (l *Link) Send(api string, args ...any) *Pending {
	p := &Pending{done: make(chan struct{})}
	finish := func(value json.RawMessage, err error) {
		p.value, p.err = value, err
		close(p.done)
	}
	if encoded, err := json.Marshal(append([]any{}, args...)); err != nil {
		finish(nil, fmt.Errorf("encode the arguments of %s: %w", api, err))
	} else if err := l.Relay(api, encoded, finish); err != nil {
		finish(nil, err)
	}
	return p
}

// Call sends a call and decodes its value into result, which may be nil. It sends nothing if ctx has ended.
func (l *Link) Call(ctx context.Context, api string, result any, args ...any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.Send(api, args...).Wait(ctx, result)
}

// Err waits for the call and drops its value. If ctx ends first, it returns the cause.
func (p *Pending) Err(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Wait decodes the call's value into result, which may be nil.
func (p *Pending) Wait(ctx context.Context, result any) error {
	if err := p.Err(ctx); err != nil || result == nil {
		return err
	}
	return json.Unmarshal(p.value, result)
}

// run carries messages until the link ends. It calls ready when the extension takes calls.
func (l *Link) run(ready func()) {
	var writer sync.WaitGroup
	writer.Go(l.write)
	l.read(sync.OnceFunc(ready))
	l.end()
	writer.Wait()

	l.mu.Lock()
	pending := l.pending
	l.pending = nil
	l.mu.Unlock()
	for _, done := range pending {
		done(nil, ErrClosed)
	}
}

// write sends all that is queued as one array, since each message is a task for the service worker.
// An empty one answers a heartbeat.
func (l *Link) write() {
	defer l.end()
	for {
		select {
		case <-l.Done():
			return
		case <-l.queued:
		}
		l.mu.Lock()
		calls := l.queue
		l.queue = nil
		select {
		case <-l.queued: // a later call of the burst woke it too, and an empty message would follow
		default:
		}
		l.mu.Unlock()
		if l.conn.Write(l.life, websocket.MessageText, fmt.Appendf(nil, "[%s]", bytes.TrimPrefix(calls, []byte(",")))) != nil {
			return
		}
	}
}

// A message is a reply, an event or, with neither id nor event, a heartbeat.
type message struct {
	ID    int64          `json:"id"`
	Value jsontext.Value `json:"value"`
	Error *op.Error      `json:"error"`
	Event string         `json:"event"`
	Args  jsontext.Value `json:"args"`
}

func (l *Link) read(ready func()) {
	l.conn.SetReadLimit(maxMessage)
	for {
		_, data, err := l.conn.Read(l.life)
		var msg message
		if err != nil || cdp.Unmarshal(data, &msg) != nil {
			return
		}
		l.heard.Store(true)
		ready()
		l.handle(&msg)
	}
}

func (l *Link) handle(msg *message) {
	l.mu.Lock()
	done, onEvent := l.pending[msg.ID], l.onEvent
	delete(l.pending, msg.ID)
	l.mu.Unlock()
	switch {
	case done != nil:
		done(msg.outcome())
	case msg.Event == "":
		wait.Wake(l.queued)
	case onEvent != nil:
		onEvent(msg.Event, json.RawMessage(msg.Args))
	}
}

func (m *message) outcome() (json.RawMessage, error) {
	switch {
	case m.Error != nil && m.Error.Code == "":
		return nil, &ChromeError{m.Error.Message}
	case m.Error != nil:
		return nil, m.Error
	case len(m.Value) == 0:
		return json.RawMessage("null"), nil
	}
	return json.RawMessage(m.Value), nil
}
