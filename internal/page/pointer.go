package page

import (
	"context"
	"fmt"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"pillion/internal/cdp"
	"pillion/internal/keyboard"
	"pillion/internal/op"
)

// Click says how to click.
type Click struct {
	// Button is left, right or middle. Empty means left.
	Button string
	Double bool
	// Modifiers are the keys held down, such as Shift.
	Modifiers []string
}

var buttonBits = map[input.MouseButton]int64{input.MouseButtonLeft: 1, input.MouseButtonRight: 2, input.MouseButtonMiddle: 4}

// alignments is how many ways there are to scroll an element into view.
const alignments = 3

// An intent is what an element is wanted for.
type intent struct {
	Enabled bool `json:"enabled"` // it must not be disabled
	Press   bool `json:"press"`   // a press follows, which the page script watches until it is disarmed
	Scroll  int  `json:"scroll"`
}

// A spot is where an element can be touched, in the tab's viewport.
type spot struct {
	point
	scrolled bool
}

// aim finds where el can be touched, with nothing over it in its own frame or in any frame around it.
func (t *Tab) aim(ctx context.Context, el element, want intent, attempt int) (spot, obstacle, error) {
	var found struct {
		obstacle
		point
		Scrolled bool `json:"scrolled"`
	}
	// Only the frames around it can tell that an element is out of sight, so it is scrolled for them.
	if el.doc.parent != nil && attempt <= alignments {
		want.Scroll = attempt
	}
	if err := el.doc.call(ctx, &found, "aim", el.local, want); err != nil || found.Blocked != "" {
		found.doc = el.doc
		return spot{}, found.obstacle, err
	}
	at := spot{found.point, found.Scrolled}
	for d := el.doc; d.parent != nil; d = d.parent {
		if at.scrolled {
			// A scroll reaches a frame in another process a moment later.
			if err := d.parent.call(ctx, nil, "nextFrame"); err != nil {
				return spot{}, obstacle{}, err
			}
		}
		toParent, err := d.toParent(ctx)
		if toParent == nil {
			return spot{}, obstacle{Blocked: "hidden"}, err
		}
		at.point = toParent(at.point)
		var o obstacle
		if err := d.parent.call(ctx, &o, "frameObstacle", d.frame, at.point, attempt > alignments); err != nil || o.Blocked != "" {
			o.doc = d.parent
			return spot{}, o, err
		}
	}
	return at, obstacle{}, nil
}

// reach waits until el can be touched, and returns where.
func (t *Tab) reach(ctx context.Context, el element, mustBeEnabled bool) (at spot, err error) {
	err = t.retry(ctx, el, func(attempt int) (o obstacle, err error) {
		at, o, err = t.aim(ctx, el, intent{Enabled: mustBeEnabled}, attempt)
		return o, err
	})
	return at, err
}

func (t *Tab) sendMouse(params input.DispatchMouseEventParams, at point) cdp.Reply[proto.Empty] {
	params.X, params.Y = at.X, at.Y
	t.pointer = at
	return cdp.Send(t.session, input.DispatchMouseEvent, params)
}

func (t *Tab) sendMove(at point) cdp.Reply[proto.Empty] {
	return t.sendMouse(input.DispatchMouseEventParams{Type: "mouseMoved"}, at)
}

// PointAway takes the mouse off the page, so that nothing is hovered that an earlier action left it on.
func (t *Tab) PointAway(ctx context.Context) error {
	return t.run(ctx, func(ctx context.Context) error {
		main, err := t.main(ctx)
		if err != nil {
			return err
		}
		return t.handled(ctx, main, t.sendMove(point{X: -1, Y: -1}))
	})
}

// handled waits until the page has handled an input event, and with it all earlier ones.
func (t *Tab) handled(ctx context.Context, d *document, reply cdp.Reply[proto.Empty]) error {
	if err := d.within(ctx, answerTimeout, reply.Done()); err != nil {
		return err
	}
	return reply.Err(ctx)
}

// sendClick moves the mouse and clicks, without waiting in between: a move alone waits for a frame.
func (t *Tab) sendClick(at point, c Click, modifiers int64) (last cdp.Reply[proto.Empty]) {
	button := input.MouseButton(c.Button)
	if button == "" {
		button = input.MouseButtonLeft
	}
	t.sendMove(at)
	for count := int64(1); count == 1 || count == 2 && c.Double; count++ {
		event := input.DispatchMouseEventParams{Type: "mousePressed", Button: button, Buttons: buttonBits[button], ClickCount: count, Modifiers: modifiers, Force: 0.5}
		t.sendMouse(event, at)
		event.Type, event.Buttons, event.Force = "mouseReleased", 0, 0
		last = t.sendMouse(event, at)
	}
	return last
}

func (c Click) verb() string {
	switch {
	case c.Double:
		return "double-clicked"
	case c.Button == "right" || c.Button == "middle":
		return c.Button + "-clicked"
	}
	return "clicked"
}

// Click clicks a target.
func (t *Tab) Click(ctx context.Context, target string, c Click) (string, error) {
	return t.act(ctx, func(ctx context.Context, a *action) error {
		el, err := t.sight(ctx, target)
		if err != nil {
			return err
		}
		if el.line.Role == "option" {
			if done, err := t.chooseOption(ctx, a, el); done || err != nil {
				return err
			}
		}
		a.final = true
		return t.click(ctx, a, el, c, c.verb()+" "+el.String())
	})
}

func (t *Tab) click(ctx context.Context, a *action, el element, c Click, did string) error {
	modifiers, err := keyboard.Modifiers(c.Modifiers)
	if err != nil {
		return err
	}
	earlier := a.did
	a.doc, a.patience = el.doc, reactionPatience
	err = t.retry(ctx, el, func(attempt int) (obstacle, error) {
		at, o, err := t.aim(ctx, el, intent{Enabled: true, Press: true}, attempt)
		if err != nil || o.Blocked != "" {
			return o, err
		}
		if el.doc.parent != nil {
			if o, err := t.enterFrame(ctx, el, at.point); err != nil || o.Blocked != "" {
				return o, err
			}
		}
		if ctx.Err() != nil {
			return o, context.Cause(ctx)
		}
		a.did = did
		err = t.handled(ctx, el.doc, t.sendClick(at.point, c, modifiers))
		if err == nil {
			err = t.verdict(ctx, a, &o, "disarm")
		}
		if err != nil {
			return o, err
		}
		if o.doc = el.doc; o.Blocked != "" {
			a.did = earlier
		}
		return o, nil
	})
	if err != nil {
		el.doc.send("disarm", true)
	}
	return err
}

// enterFrame moves the mouse into el's frame and checks that it arrived. The
// browser routes input by the last picture drawn, and moving can open a layer
// in a frame further out.
func (t *Tab) enterFrame(ctx context.Context, el element, at point) (obstacle, error) {
	for range 3 {
		if err := t.handled(ctx, el.doc, t.sendMove(at)); err != nil {
			return obstacle{}, err
		}
		var arrived bool
		if err := el.doc.call(ctx, &arrived, "pointerArrived"); err != nil {
			return obstacle{}, err
		}
		if arrived {
			again, o, err := t.aim(ctx, el, intent{Enabled: true, Press: true}, 0)
			if o.Blocked == "" && again.point != at {
				o.Blocked = "moving"
			}
			return o, err
		}
	}
	return obstacle{Blocked: "moving"}, nil
}

// ClickAt clicks a point of the viewport, whatever is there.
func (t *Tab) ClickAt(ctx context.Context, x, y float64, c Click) (string, error) {
	return t.act(ctx, func(ctx context.Context, a *action) error {
		modifiers, err := keyboard.Modifiers(c.Modifiers)
		if err != nil {
			return err
		}
		d, err := t.main(ctx)
		if err != nil {
			return err
		}
		var there *description
		if err := d.call(ctx, &there, "describeAt", x, y); err != nil {
			return err
		}
		if there == nil {
			return op.Errorf(op.InvalidArgument, "the point %g,%g is outside the viewport", x, y).WithHint("x and y are CSS pixels from its top left corner")
		}
		*a = action{did: fmt.Sprintf("%s %s at %g,%g", c.verb(), d.element(*there), x, y), doc: d, patience: reactionPatience}
		return t.handled(ctx, d, t.sendClick(point{x, y}, c, modifiers))
	})
}

// Hover moves the mouse over a target, and leaves it there.
func (t *Tab) Hover(ctx context.Context, target string) (string, error) {
	return t.act(ctx, func(ctx context.Context, a *action) error {
		el, err := t.sight(ctx, target)
		if err != nil {
			return err
		}
		at, err := t.reach(ctx, el, false)
		if err != nil {
			return err
		}
		*a = action{did: "hovering over " + el.String(), doc: el.doc, patience: suggestionPatience}
		return t.handled(ctx, el.doc, t.sendMove(at.point))
	})
}
