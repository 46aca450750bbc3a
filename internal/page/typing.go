package page

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"pillion/internal/op"
)

const (
	// MaxText is the most that can be typed at once, in bytes.
	MaxText = 1 << 20
	// maxKeys is the most that is typed key by key.
	maxKeys = 2000
)

// Typing says how to type.
type Typing struct {
	// Submit presses Enter afterwards.
	Submit bool
	// Slowly presses a key for each character.
	Slowly bool
}

// Type replaces the value of a field, and checks that it took the text.
func (t *Tab) Type(ctx context.Context, target, text string, how Typing) (string, error) {
	return t.act(ctx, func(ctx context.Context, a *action) error {
		f, err := t.fieldFor(ctx, target, text)
		if err != nil {
			return err
		}
		if f.Kind != "text" && f.Kind != "picker" {
			return f.misuse("takes no text")
		}
		if err := t.enter(ctx, a, f, text, how.Slowly); err != nil || !how.Submit {
			return err
		}
		a.did, a.patience = a.did+" and pressed Enter", reactionPatience
		return t.handled(ctx, f.doc, t.sendKey("Enter"))
	})
}

// enter gives a text field or a picker its value.
func (t *Tab) enter(ctx context.Context, a *action, f field, text string, slowly bool) error {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if err := f.accepts(text, slowly); err != nil {
		return err
	}
	ready := f.Selected != nil && f.Selected.Blocked == ""
	if !ready {
		if err := t.approach(ctx, f); err != nil {
			return err
		}
	}
	a.doc = f.doc
	if f.Kind == "picker" {
		return t.pick(ctx, a, f, text)
	}
	if f.Suggests {
		a.patience = suggestionPatience
	}
	var err error
	empty := ready && f.Selected.Empty
	if !ready {
		if empty, err = t.selectAll(ctx, f); err != nil {
			return err
		}
	}
	a.did = fmt.Sprintf("typed into @%d", f.line.Ref)

	var held reading
	// Masks and split codes take only keys.
	if slowly = slowly || f.overflows(text); !slowly {
		held, err = t.insert(ctx, f, text, empty)
		slowly = held.Verdict == "refused" && utf8.RuneCountInString(text) <= maxKeys
	}
	if slowly {
		held, err = t.typeKeys(ctx, f, text)
	}
	if err != nil {
		return err
	}
	switch held.Verdict {
	case "refused":
		now := "holds " + held.Shown
		if held.Shown == "" {
			now = "holds something else"
		}
		return op.Errorf(op.NotActionable, "%s did not take the text, and now %s", f, now).WithHint("check the form of text that the field expects")
	case "formatted":
		a.did += " (it shows " + held.Shown + ")"
	}
	return nil
}

// codeUnits is a text's length as a page counts it.
func codeUnits(text string) int { return len(utf16.Encode([]rune(text))) }

func (f field) overflows(text string) bool { return f.MaxLength >= 0 && codeUnits(text) > f.MaxLength }

// accepts refuses text that the field is known not to take, before anything is changed.
func (f field) accepts(text string, slowly bool) error {
	switch {
	case len(text) > MaxText:
		return op.Errorf(op.LimitReached, "the text is longer than %d bytes", MaxText)
	case slowly && utf8.RuneCountInString(text) > maxKeys:
		return op.Errorf(op.LimitReached, "at most %d characters are typed slowly", maxKeys)
	case f.ReadOnly:
		return op.Errorf(op.NotActionable, "%s is read-only; nothing was done", f).WithHint("if it opens a picker, click it")
	case f.overflows(text) && !f.Followed:
		return op.Errorf(op.NotActionable, "%s takes at most %d characters; nothing was done", f, f.MaxLength).WithHint("shorten the text")
	case !f.Multiline && strings.Contains(text, "\n"):
		return op.Errorf(op.InvalidArgument, "%s takes one line, and the text has a line break; nothing was done", f).WithHint("to press Enter, set submit")
	}
	return nil
}

// approach waits until a person could use the field.
func (t *Tab) approach(ctx context.Context, f field) error {
	return t.retry(ctx, f.element, func(attempt int) (obstacle, error) {
		_, o, err := t.aim(ctx, f.element, intent{Enabled: true}, attempt)
		if o.Blocked == "covered" && attempt == 0 {
			f.doc.send("leaveOthers", true, f.local)
		}
		return o, err
	})
}

// A selection is the outcome of focusing a field and selecting what it holds.
type selection struct {
	Blocked string `json:"blocked"`
	Empty   bool   `json:"empty"`
}

func (t *Tab) selectAll(ctx context.Context, f field) (empty bool, err error) {
	var result selection
	if err := t.ask(ctx, f.element, &result, "selectAll"); err != nil {
		return false, err
	}
	if result.Blocked != "" {
		return false, t.refuse(ctx, f.element, obstacle{Blocked: result.Blocked})
	}
	return result.Empty, nil
}

// A reading is the page script's verdict on what a field holds: held, formatted, taken or refused.
type reading struct {
	Verdict string `json:"verdict"`
	Shown   string `json:"shown"`
	Length  int    `json:"length"`
}

func (t *Tab) readBack(ctx context.Context, f field, text string) (reading, error) {
	var held reading
	err := f.doc.call(ctx, &held, "readBack", text)
	if errors.Is(err, errGone) {
		return reading{Verdict: "taken"}, nil
	}
	return held, err
}

// insert puts the text in at once, but for its last character: that is a key, for pages that listen only to keys.
func (t *Tab) insert(ctx context.Context, f field, text string, empty bool) (reading, error) {
	last, size := utf8.DecodeLastRuneInString(text)
	var err error
	switch {
	case text == "" && empty:
	case text == "":
		err = t.handled(ctx, f.doc, t.sendKey("Backspace"))
	case last >= utf8.RuneSelf || !hasKey(last):
		err = t.handled(ctx, f.doc, t.sendText(text))
	default:
		if head := text[:len(text)-size]; head != "" {
			t.sendText(head)
		}
		err = t.handled(ctx, f.doc, t.sendRune(last))
	}
	if err != nil {
		return reading{}, err
	}
	return t.readBack(ctx, f, text)
}

// typeKeys empties the field and presses a key for each character.
func (t *Tab) typeKeys(ctx context.Context, f field, text string) (reading, error) {
	empty, err := t.selectAll(ctx, f)
	// A mask may give up one character at a time.
	for last := (reading{}); err == nil && !empty; {
		var held reading
		if err = t.handled(ctx, f.doc, t.sendKey("Backspace")); err == nil {
			held, err = t.readBack(ctx, f, "")
		}
		empty, last = held.Verdict != "refused" || held == last, held
	}
	for _, r := range text {
		if err != nil {
			break
		}
		if err = t.handled(ctx, f.doc, t.sendRune(r)); err == nil && f.Followed {
			err = f.doc.call(ctx, nil, "nextFrame") // the page may move the focus in its own time
		}
	}
	if err != nil {
		return reading{}, err
	}
	return t.readBack(ctx, f, text)
}

func (t *Tab) pick(ctx context.Context, a *action, f field, value string) error {
	var wanted string
	a.did = "set " + f.String()
	if err := t.ask(ctx, f.element, &wanted, "pick", value); err != nil || wanted == "" {
		return err
	}
	a.did = ""
	return op.Errorf(op.InvalidArgument, "%s does not take that value; nothing was done", f).WithHint("give %s", wanted)
}
