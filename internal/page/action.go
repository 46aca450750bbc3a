package page

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"pillion/internal/cdp"
	"pillion/internal/op"
	"pillion/internal/outline"
)

const (
	// actionableTimeout is how long an element may stay hidden, covered, disabled or moving.
	actionableTimeout = 2500 * time.Millisecond
	// requestsTimeout caps the wait for the requests that an action started.
	requestsTimeout = 2500 * time.Millisecond
	// A page that shows no reaction is given a moment for one: longer where it usually comes after a delay.
	reactionPatience   = 120 * time.Millisecond
	suggestionPatience = 600 * time.Millisecond
)

// ErrClosed is the cause with which a tab that was closed ends.
var ErrClosed = op.Errorf(op.NotFound, "the tab has closed").WithHint("browser_tabs lists the others")

// An action is one intention of the caller's, carried out with real input.
type action struct {
	// did says what was done. It is set just before the input is sent, so that it
	// stands if the input opens a dialog or closes the tab.
	did      string
	doc      *document // where the input went
	patience time.Duration
	// final says that no input follows the one under way, unless that fails.
	final bool
	// over says that a frame without change has passed since the last input.
	over bool
}

// act runs do, waits for what it started, and returns what was done.
func (t *Tab) act(ctx context.Context, do func(ctx context.Context, a *action) error) (string, error) {
	var a action
	t.update(t.traffic.begin)
	defer t.update(t.traffic.end)
	err := t.run(ctx, func(ctx context.Context) error {
		if err := do(ctx, &a); err != nil || milestoneOf(ctx).name == "commit" {
			return err
		}
		t.lastActed = a.doc
		return t.settle(ctx, a)
	})
	if a.did != "" && (op.HasCode(err, op.DialogOpen) || errors.Is(err, ErrClosed)) {
		err = nil
	}
	if op.HasCode(err, op.DialogOpen) {
		known := op.AsError(err)
		err = known.WithHint("%s, then repeat what was not done", known.Hint)
	}
	if op.HasCode(err, op.Timeout) || op.HasCode(err, op.BrowserCrashed) {
		err = op.After(a.did, err)
	}
	return a.did, err
}

// settle waits until a frame passes in which the page neither changes, loads nor asks for anything.
func (t *Tab) settle(ctx context.Context, a action) error {
	var deadline time.Time
	var loaded *document
	for range 20 { // a page that redirects without end is reported as it is
		if err := t.awaitLoad(ctx); err != nil || t.isNavigating() {
			return err
		}
		main, err := t.main(ctx)
		if err != nil {
			return err
		}
		if main != loaded {
			loaded, deadline = main, time.Now().Add(requestsTimeout)
		}
		if err := t.awaitTraffic(ctx, deadline); err != nil {
			return err
		}
		t.mu.Lock()
		before := t.traffic.awaited
		t.mu.Unlock()
		if before > 0 {
			a.patience, a.over = 0, false // a request is a reaction, and its answer may bring more
		}
		if !t.isNavigating() && (!a.over || a.doc != main) {
			if err := t.quiet(ctx, main, a.doc, a.patience, before > 0); err != nil {
				return err
			}
		}
		a.patience, a.over = 0, false

		t.mu.Lock()
		still := !t.load.busy() && t.documentLocked(main.frame) == main
		still = still && (t.traffic.awaited == before || time.Now().After(deadline))
		if still {
			t.pending = t.traffic.unfinished()
		}
		t.mu.Unlock()
		if still {
			break
		}
	}
	return nil
}

// quiet waits for a frame without change where the input went, and in the main frame.
// Unless anew is set, one that has passed since the input counts.
func (t *Tab) quiet(ctx context.Context, main, acted *document, patience time.Duration, anew bool) error {
	if acted != nil && acted != main && acted.parent != nil {
		// A child frame that hangs or leaves is the snapshot's to report.
		_, _ = acted.send("settle", true, patience.Milliseconds(), anew).wait(ctx, recheckTimeout+patience)
	}
	if acted != main {
		patience = 0
	}
	return t.answered(ctx, main, main.send("settle", true, patience.Milliseconds(), anew).reply.Done())
}

// answered waits for a reply from d's process. A navigation holds replies back, so it ends the wait too.
func (t *Tab) answered(ctx context.Context, d *document, reply <-chan struct{}) error {
	timer := time.NewTimer(answerTimeout)
	defer timer.Stop()
	for {
		t.mu.Lock()
		leaving, changed := t.load.loader != "", t.changed.Next()
		t.mu.Unlock()
		if leaving {
			return nil
		}
		select {
		case <-reply:
			return nil
		case <-changed:
		case <-timer.C:
			d.unanswered = reply
			return errStuck
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// afterInput reads the page script's verdict on some input. A page that is leaving
// has taken the input, and then result stays as it is.
func (t *Tab) afterInput(ctx context.Context, verdict scriptCall, result any) error {
	err := t.answered(ctx, verdict.doc, verdict.reply.Done())
	if err == nil && !t.isNavigating() {
		err = verdict.into(ctx, result)
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

// verdict is afterInput for a function of the page script's verdicts. After a final input, the same call waits for a frame.
func (t *Tab) verdict(ctx context.Context, a *action, result any, name string, args ...any) error {
	if !a.final || a.doc.parent != nil {
		return t.afterInput(ctx, a.doc.send(name, true, args...), result)
	}
	var end struct {
		Verdict jsontext.Value `json:"verdict"`
		Over    bool           `json:"over"`
	}
	err := t.afterInput(ctx, a.doc.send("conclude", true, append([]any{a.patience.Milliseconds(), name}, args...)...), &end)
	if a.over = end.Over; err != nil || len(end.Verdict) == 0 {
		return err
	}
	return cdp.Unmarshal(end.Verdict, result)
}

// An obstacle is the page script's reason why an element takes no input.
type obstacle struct {
	Blocked string       `json:"blocked"`
	By      *description `json:"by"`
	// Controls are those of what is in the way.
	Controls []description `json:"controls"`

	doc *document // where By is
}

// lasting reports whether waiting cannot help.
func (o obstacle) lasting() bool { return o.Blocked == "stale" || o.Blocked == "behind" }

// refuse turns an obstacle into the error for an action on el.
func (t *Tab) refuse(ctx context.Context, el element, o obstacle) error {
	by := "another element"
	if o.By != nil {
		by = o.doc.element(*o.By).String()
	}
	reason, hint := "is hidden", "hover over its row, or open the menu, tab or section that holds it"
	switch o.Blocked {
	case "stale":
		return t.stale(ctx, el)
	case "covered":
		reason, hint = "is covered by "+by, "close or answer what covers it"
		var controls []string
		for _, control := range o.Controls {
			controls = append(controls, o.doc.element(control).String())
		}
		if len(controls) > 0 {
			hint += " (it has " + strings.Join(controls, ", ") + ")"
		}
	case "behind":
		reason, hint = "is behind the modal "+by, "close or answer the dialog"
	case "inert":
		reason, hint = "is inert", "the page has switched that part off; look for an open dialog"
	case "disabled":
		reason, hint = "is disabled", "fill in what it depends on, or wait"
	case "unclickable":
		reason, hint = "ignores the pointer", "the page has switched it off; fill in what it depends on, or wait"
	case "moving":
		reason, hint = "is still moving", "wait for it to stop"
	case "offscreen":
		reason, hint = "cannot be brought into view", "open the panel that holds it"
	case "whole":
		reason, hint = "takes only a whole value", "leave out part"
	case "unfocusable":
		reason, hint = "does not take the focus", "click it first, and type into the field that appears"
	}
	return op.Errorf(op.NotActionable, "%s %s; nothing was done", el, reason).WithHint("%s, then try again", hint)
}

// retry calls try until it meets no obstacle, one that lasts, or the deadline.
func (t *Tab) retry(ctx context.Context, el element, try func(attempt int) (obstacle, error)) error {
	deadline := time.Now().Add(actionableTimeout)
	for attempt := 0; ; attempt++ {
		o, err := try(attempt)
		if errors.Is(err, errGone) {
			return t.stale(ctx, el)
		}
		if err != nil || o.Blocked == "" {
			return err
		}
		// Movement ends by itself, so it is worth a longer wait.
		if late := time.Since(deadline); o.lasting() || late > 0 && (o.Blocked != "moving" || late > actionableTimeout) {
			return t.refuse(ctx, el, o)
		}
		// Nothing announces that an element is free, so it is looked at again, ever less often.
		if _, err := t.await(ctx, time.Duration(min(attempt, 6))*15*time.Millisecond, func() bool { return false }); err != nil {
			return err
		}
	}
}

func quoteAll(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = outline.Brief(text, 80)
	}
	return quoted
}
