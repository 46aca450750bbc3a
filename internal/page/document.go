package page

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"

	"pillion/internal/cdp"
	"pillion/internal/op"
	"pillion/internal/outline"
	"pillion/internal/wait"
)

// objectGroup holds the handles that pillion takes; the next look at their document releases them.
const objectGroup = "pillion"

// errGone means that a document went away during a call.
var errGone = errors.New("the document is gone")

// A document is the page script's world in one document of one frame.
type document struct {
	tab     *Tab
	frame   proto.FrameID
	session *cdp.Session
	context runtime.ExecutionContextID
	unique  string
	origin  string // guarded by the tab's mutex
	prefix  string // makes its lines' keys unique in the tab

	// The rest belongs to whoever holds the tab's turn.
	parent     *document // nil for the main frame
	unanswered <-chan struct{}
	version    int
	holding    bool // it may have handles in objectGroup
	discreet   bool // the page script knows that the session holds secrets
	judged     bool // the guard has allowed its origin
	masked     int  // the version of the secrets that lines are masked for
	title      string
	lines      []outline.Line
	refs       []refRange
	scope      scope
	learn      func(context.Context) error // ends the learning that its last walk began, if that is still to do
	adopted    map[proto.BackendNodeID]bool
}

// A scriptCall is a call into the page script that has been sent.
type scriptCall struct {
	doc   *document
	name  string
	reply cdp.Reply[runtime.CallFunctionOnResult]
}

// send calls a function of the page script's api. An argument is a handle or a JSON value.
func (d *document) send(name string, byValue bool, args ...any) scriptCall {
	params := runtime.CallFunctionOnParams{
		FunctionDeclaration: "pillion()." + name,
		UniqueContextID:     d.unique,
		ReturnByValue:       &byValue,
		AwaitPromise:        new(true),
		ObjectGroup:         objectGroup,
	}
	for _, arg := range args {
		if handle, ok := arg.(runtime.RemoteObjectID); ok {
			params.Arguments = append(params.Arguments, &runtime.CallArgument{ObjectID: handle})
			continue
		}
		value, err := json.Marshal(arg)
		if err != nil {
			panic(err) // only this package's own types are passed
		}
		params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: value})
	}
	return scriptCall{d, name, cdp.Send(d.session, runtime.CallFunctionOn, params)}
}

// release lets go of the handles that have been taken.
func (d *document) release() {
	if d.holding {
		d.holding = false
		cdp.Send(d.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: objectGroup})
	}
}

// isRefusal reports whether err is the browser's answer to a command.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*cdp.Error](err)
	return refused
}

// command sends a command to a document's process and waits for the result.
func command[P, R any](ctx context.Context, d *document, cmd proto.Command[P, R], params P) (R, error) {
	return resultOf(ctx, d, cdp.Send(d.session, cmd, params), answerTimeout)
}

// resultOf waits for a reply about a document. A refusal means that the document, or the node in question, has gone.
func resultOf[R any](ctx context.Context, d *document, reply cdp.Reply[R], limit time.Duration) (result R, err error) {
	if err = d.within(ctx, limit, reply.Done()); err == nil {
		result, err = reply.Wait(ctx)
	}
	if isRefusal(err) || errors.Is(err, cdp.ErrDetached) {
		err = fmt.Errorf("%w: %w", errGone, err)
	}
	return result, err
}

func (c scriptCall) wait(ctx context.Context, limit time.Duration) (*runtime.RemoteObject, error) {
	result, err := resultOf(ctx, c.doc, c.reply, limit)
	if err != nil {
		return nil, err
	}
	if result.Result.ObjectID != "" {
		c.doc.holding = true
	}
	if result.ExceptionDetails != nil {
		return nil, fmt.Errorf("page script %s: %s", c.name, outline.Brief(describeException(result.ExceptionDetails), 300))
	}
	return result.Result, nil
}

// into waits for the call and decodes its value, unless result is nil.
func (c scriptCall) into(ctx context.Context, result any) error {
	object, err := c.wait(ctx, answerTimeout)
	if err != nil || result == nil || len(object.Value) == 0 {
		return err
	}
	return cdp.Unmarshal(object.Value, result)
}

// call runs a function of the page script and decodes its value into result, which may be nil.
func (d *document) call(ctx context.Context, result any, name string, args ...any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return d.send(name, true, args...).into(ctx, result)
}

// handle runs a function that returns a node. The handle is empty for null.
func (d *document) handle(ctx context.Context, name string, args ...any) (runtime.RemoteObjectID, error) {
	object, err := d.send(name, false, args...).wait(ctx, answerTimeout)
	if err != nil {
		return "", err
	}
	return object.ObjectID, nil
}

// within waits for an answer from the document's process, and remembers if none came.
func (d *document) within(ctx context.Context, limit time.Duration, answered <-chan struct{}) error {
	if d.stuck() {
		limit = min(limit, recheckTimeout)
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-answered:
		d.unanswered = nil
		return nil
	case <-timer.C:
		d.unanswered = answered
		return d.tab.silence()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// stuck reports whether a command that timed out is still unanswered.
func (d *document) stuck() bool { return d.unanswered != nil && !wait.Over(d.unanswered) }

// silence explains why the page does not answer. Chromium holds commands back while a navigation is under way.
func (t *Tab) silence() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.load.loader != "" {
		return op.Errorf(op.Timeout, "the tab is still waiting for %s", outline.URL(t.maskURL(t.load.url))).
			WithHint("try again, or use browser_navigate to go elsewhere")
	}
	return errStuck
}

func (d *document) ownOrigin() string {
	d.tab.mu.Lock()
	defer d.tab.mu.Unlock()
	return d.origin
}

// main returns the main frame's document, waiting out the moment between two.
func (t *Tab) main(ctx context.Context) (*document, error) {
	var d *document
	var url string
	found, err := t.await(ctx, answerTimeout, func() bool {
		d, url = t.documentLocked(t.mainID()), t.url
		return d != nil && t.load.loader == ""
	})
	if err == nil && !found {
		err = t.silence()
	}
	if err == nil && t.Relayed && !d.judged {
		// A sandboxed page has no origin, and a blank one has its opener's.
		if err = cmp.Or(t.Guard.CheckURL(d.ownOrigin()), t.Guard.CheckURL(url)); err != nil {
			return nil, err
		}
		d.judged = true
	}
	return d, err
}
