package controller

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"pillion/internal/op"
	"pillion/internal/wait"
)

const (
	listTimeout = 30 * time.Second
	// A failed listing is tried again after a wait that doubles between these.
	firstRelist, lastRelist = time.Second, time.Minute
)

// windows is what is known of the browser's windows, from listing them and from replies.
type windows struct {
	// listed is closed when the first listing has ended, well or not.
	listed chan struct{}
	// changed is signalled when there may be something to announce.
	changed chan struct{}

	mu      sync.Mutex
	open    map[int]bool
	named   map[int]bool // by a reply since the last listing began, which may have missed them
	focused int
	// relist ends the wait for a change, which would miss a window that came and went.
	relist context.CancelFunc
}

func newWindows() *windows {
	return &windows{listed: make(chan struct{}), changed: make(chan struct{}, 1), open: map[int]bool{}, named: map[int]bool{}, relist: func() {}}
}

// watch follows the browser until ctx ends. While that cannot be read, as in a hand-off, the last list stands.
func (w *windows) watch(ctx context.Context, browser Browser, log *slog.Logger) {
	err := w.list(ctx, browser)
	close(w.listed)
	for delay := firstRelist; ctx.Err() == nil; err = w.list(ctx, browser) {
		waiting, done := w.untilOutdated(ctx)
		if err == nil {
			err = browser.WindowsChanged(waiting)
		}
		if err == nil || waiting.Err() != nil {
			delay = firstRelist
		} else {
			if delay == firstRelist {
				log.Warn("the browser's windows cannot be followed for now", loggable(op.AsError(err))...)
			}
			_ = wait.For(waiting, delay)
			delay = min(2*delay, lastRelist)
		}
		done()
	}
}

// loggable gives the words of an error only if there is no browser: those are the operator's to mend, and hold nothing of a page.
func loggable(err *op.Error) []any {
	if err.Code != op.BrowserUnavailable {
		return []any{"code", err.Code}
	}
	return []any{"code", err.Code, "cause", err.Message, "hint", err.Hint}
}

// untilOutdated returns a context that ends when a reply has named a window that the last listing lacks.
func (w *windows) untilOutdated(ctx context.Context) (context.Context, context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx, w.relist = context.WithCancel(ctx); len(w.named) > 0 {
		w.relist()
	}
	return ctx, w.relist
}

func (w *windows) list(ctx context.Context, browser Browser) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	w.mu.Lock()
	clear(w.named)
	w.mu.Unlock()
	ids, focused, err := browser.Windows(ctx)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open, w.focused = maps.Clone(w.named), focused
	for _, id := range ids {
		w.open[id] = true
	}
	wait.Wake(w.changed)
	return nil
}

// A view is what one socket has been told. Its ids are nil until it has been told anything.
type view struct {
	ids     []int
	focused int
}

// news returns the notices that bring told up to date, and counts them as told.
// The windows that the next reply names count as open, though they may have closed since.
func (w *windows) news(told *view, named []int) (notices []notice) {
	w.mu.Lock()
	for _, id := range named {
		if !w.open[id] {
			w.open[id], w.named[id] = true, true
			w.relist()
		}
	}
	before, now := *told, view{ids: slices.AppendSeq([]int{}, maps.Keys(w.open)), focused: w.focused}
	w.mu.Unlock()
	slices.Sort(now.ids)
	*told = now
	// "focused" makes a controller the server's primary, which merely connecting must not.
	if before.ids == nil {
		return []notice{{Type: "register_windows", WindowIDs: now.ids}}
	}
	for _, id := range now.ids {
		if !slices.Contains(before.ids, id) {
			notices = append(notices, notice{Type: "window_created", WindowID: id})
		}
	}
	for _, id := range before.ids {
		if !slices.Contains(now.ids, id) {
			notices = append(notices, notice{Type: "window_removed", WindowID: id})
		}
	}
	if now.focused != before.focused && slices.Contains(now.ids, now.focused) {
		notices = append(notices, notice{Type: "focused", WindowID: now.focused})
	}
	return notices
}
