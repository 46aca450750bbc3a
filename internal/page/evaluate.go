package page

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/go-json-experiment/json/jsontext"

	"pillion/internal/cdp"
	"pillion/internal/op"
	"pillion/internal/outline"
)

const (
	scriptTimeout = 30 * time.Second
	maxResult     = 8 << 20
)

var (
	errUnstoppable = op.Errorf(op.Timeout, "a script holds up the page, and this browser does not let pillion stop it").
			WithHint("browser_navigate with a url leaves the page")
	errScriptSlow    = op.Errorf(op.Timeout, "the script did not finish within %s, and was stopped", scriptTimeout)
	errValueTooLarge = op.Errorf(op.LimitReached, "the script's value is larger than %d bytes", maxResult).WithHint("return a part of it")
)

// Evaluate runs source among the page's own scripts, and returns its value as JSON.
// If source is a function it is called, with the target's element if there is one.
func (t *Tab) Evaluate(ctx context.Context, source, target string) (value json.RawMessage, err error) {
	_, err = t.act(ctx, func(ctx context.Context, a *action) error {
		var args []*runtime.CallArgument
		d, err := t.main(ctx)
		if err == nil && target != "" {
			d, args, err = t.elementArgument(ctx, target)
		}
		if err != nil {
			return err
		}
		return d.runScript(ctx, a, func(ctx context.Context) (err error) {
			a.did = "ran the script"
			value, err = d.evaluate(ctx, source, args)
			return err
		})
	})
	if t.Privacy.Learn(); len(value) > 0 {
		value = t.Privacy.Secrets.JSON(value)
	}
	return value, err
}

// runScript has call run a caller's script in d, and stops the script if call's context ends first.
func (d *document) runScript(ctx context.Context, a *action, call func(ctx context.Context) error) error {
	if err := d.plant(ctx); err != nil {
		return err
	}
	d.send("begin", true)
	a.doc, d.holding = d, true
	running, cancel := context.WithTimeoutCause(ctx, scriptTimeout, errScriptSlow)
	defer cancel()
	err := call(running)
	if running.Err() != nil && !op.HasCode(err, op.DialogOpen) && !d.stopScript(context.WithoutCancel(ctx)) && ctx.Err() == nil {
		return errUnstoppable
	}
	return err
}

func unreturnable(refusal *cdp.Error) error {
	return op.Errorf(op.ScriptError, "the script's value cannot be returned: %s", refusal.Message)
}

// stopScript ends the script that is running, if one is. Ending none would end the page's next.
// It returns false if the browser refuses, as it does to an extension.
func (d *document) stopScript(ctx context.Context) bool {
	ping := cdp.Send(d.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "0", UniqueContextID: d.unique})
	if !op.HasCode(d.within(ctx, recheckTimeout, ping.Done()), op.Timeout) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, recheckTimeout)
	defer cancel()
	return !isRefusal(cdp.Send(d.session, runtime.TerminateExecution, proto.Empty{}).Err(ctx))
}

// elementArgument hands a target's element from the isolated world to the page's.
func (t *Tab) elementArgument(ctx context.Context, target string) (*document, []*runtime.CallArgument, error) {
	el, err := t.sight(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	handle, err := el.doc.handle(ctx, "current", el.local)
	if err != nil {
		return nil, nil, err
	}
	if handle == "" {
		return nil, nil, t.stale(ctx, el)
	}
	_, handle, err = el.doc.inPageWorld(ctx, handle, objectGroup)
	return el.doc, []*runtime.CallArgument{{ObjectID: handle}}, err
}

func (d *document) evaluate(ctx context.Context, source string, args []*runtime.CallArgument) (json.RawMessage, error) {
	d.tab.mu.Lock()
	var pageWorld string
	if f := d.tab.frames[d.frame]; f != nil {
		pageWorld = f.pageWorld
	}
	d.tab.mu.Unlock()

	// In parentheses, an anonymous function and an object literal are expressions.
	if trimmed := strings.TrimRight(strings.TrimSpace(source), ";"); strings.HasSuffix(trimmed, "}") &&
		(strings.HasPrefix(trimmed, "function") || strings.HasPrefix(trimmed, "async function") || strings.HasPrefix(trimmed, "{")) {
		source = "(" + trimmed + "\n)"
	}
	// As in the console, await works at the top and a let may be declared again.
	first, err := cdp.Call(ctx, d.session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: source, UniqueContextID: pageWorld, ObjectGroup: objectGroup, ReplMode: new(true), AwaitPromise: new(true), UserGesture: new(true),
	})
	result := runtime.CallFunctionOnResult(first)
	if err == nil && result.ExceptionDetails == nil && result.Result.ObjectID != "" {
		result, err = cdp.Call(ctx, d.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
			FunctionDeclaration: plainValue(), ObjectID: result.Result.ObjectID, Arguments: args,
			ReturnByValue: new(true), AwaitPromise: new(true), UserGesture: new(true),
		})
	}
	if refusal, ok := errors.AsType[*cdp.Error](err); ok {
		if d.tab.isNavigating() || d.tab.documentOf(d.frame) != d {
			return nil, nil // it left the page, which the answer shows
		}
		return nil, unreturnable(refusal)
	}
	switch {
	case err != nil:
		return nil, err
	case result.ExceptionDetails != nil:
		return nil, op.Errorf(op.ScriptError, "the script threw %s", outline.Brief(d.tab.mask(describeException(result.ExceptionDetails)), 600))
	case len(result.Result.Value) > maxResult:
		return nil, errValueTooLarge
	case result.Result.UnserializableValue != "":
		return json.RawMessage(outline.Quote(string(result.Result.UnserializableValue))), nil
	case len(result.Result.Value) == 0:
		return nil, nil
	}
	return wellFormed(result.Result.Value)
}

// wellFormed rewrites the browser's JSON without lone surrogates, which model APIs reject, and keeps its keys in order.
func wellFormed(value jsontext.Value) (json.RawMessage, error) {
	err := value.Format(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.EscapeForJS(true))
	return json.RawMessage(value), err
}
