package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	proto "github.com/chromedp/cdproto/cdp"

	"pillion/internal/cdp"
	"pillion/internal/keyboard"
	"pillion/internal/op"
)

const (
	// maxText is the most that can be typed at once, in bytes.
	maxText = 1 << 20
	// maxKeys is the most that is typed key by key.
	maxKeys = 2000
)

// Typing says how to type.
type Typing struct {
	// Submit presses Enter afterwards.
	Submit bool
	// Slowly presses a key for each character.
	Slowly bool
	// Insert types at the caret, and Part over that part of the value. Either leaves the rest as it is.
	Insert bool
	Part   string
	// Bound is set if the text holds a stored secret. It refuses the origins that may not have it.
	Bound func(origin string) error
}

func (how Typing) partial() bool { return how.Insert || how.Part != "" }

// Type replaces the value of a field, and checks that it took the text.
func (t *Tab) Type(ctx context.Context, target, text string, how Typing) (string, error) {
	return t.act(ctx, func(ctx context.Context, a *action) error {
		f, err := t.fieldFor(ctx, target, text, how)
		if err != nil {
			return err
		}
		if f.Kind != "text" && f.Kind != "picker" {
			return f.misuse("takes no text")
		}
		if how.partial() {
			if err := t.mayEdit(ctx, f, how); err != nil {
				return err
			}
		}
		a.final = !how.Submit || f.Guarded
		return t.enter(ctx, a, f, text, how)
	})
}

// enter gives a text field or a picker its value.
func (t *Tab) enter(ctx context.Context, a *action, f field, text string, how Typing) error {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if err := f.accepts(text, how.Slowly); err != nil {
		return err
	}
	if !f.ready() {
		if err := t.approach(ctx, f); err != nil {
			return err
		}
	}
	if a.doc = f.doc; f.Suggests {
		a.patience = suggestionPatience
	}
	var submitted bool
	var err error
	switch {
	case how.Bound != nil:
		err = t.insertSecret(ctx, a, f, text)
	case f.Kind == "picker":
		err = t.pick(ctx, a, f, text)
	case how.partial() || f.Relays:
		err = t.edit(ctx, a, f, text, how)
	default:
		submitted, err = t.typeInto(ctx, a, f, text, how.Slowly)
	}
	if err != nil || !how.Submit || submitted {
		return err
	}
	a.did, a.patience = a.did+pressedEnter, reactionPatience
	return t.handled(ctx, f.doc, keyboard.Press(t.session, "Enter"))
}

const pressedEnter = " and pressed Enter"

// typeInto types and checks the result. It reports whether Enter went in with the text.
func (t *Tab) typeInto(ctx context.Context, a *action, f field, text string, slowly bool) (submitted bool, err error) {
	empty := f.ready() && f.Selected.Empty
	if !f.ready() {
		if empty, err = t.selectAll(ctx, f); err != nil {
			return false, err
		}
	}
	typed := fmt.Sprintf("typed into @%d", f.line.Ref)
	a.did = typed

	var held reading
	if slowly = slowly || f.overflows(text); !slowly {
		if f.Guarded {
			a.did, a.patience = typed+pressedEnter, reactionPatience
		}
		held, err = t.insert(ctx, a, f, text, empty)
		submitted = f.Guarded && held.Verdict != "refused"
		// Masks and split codes take only keys.
		slowly = held.Verdict == "refused" && utf8.RuneCountInString(text) <= maxKeys
	}
	if slowly {
		a.did = typed
		held, err = t.typeKeys(ctx, f, text)
	}
	switch {
	case err != nil:
		return false, err
	case held.Verdict == "refused":
		return false, op.Errorf(op.NotActionable, "%s did not take the text, and now holds %s", f, cmp.Or(held.Shown, "something else")).
			WithHint("check the form of text that the field expects")
	case held.Verdict == "formatted":
		a.did += " (it showed " + held.Shown + ")"
	}
	return submitted, nil
}

func (t *Tab) insertSecret(ctx context.Context, a *action, f field, text string) error {
	if _, err := t.selectAll(ctx, f); err != nil {
		return err
	}
	a.did = fmt.Sprintf("typed into @%d", f.line.Ref)
	f.doc.beDiscreet()
	held := reading{Verdict: "taken"}
	if err := t.afterInput(ctx, f.doc.send("insertSecret", true, text), &held); err != nil || held.Verdict != "refused" {
		return err
	}
	return op.Errorf(op.NotActionable, "%s did not take the stored secret", f).WithHint("only an input or a textarea takes one; browser_handoff asks a person")
}

// ready reports whether the field already has the focus, with what it holds selected.
func (f field) ready() bool { return f.Selected != nil && f.Selected.Blocked == "" }

// overflows counts characters as a page does.
func (f field) overflows(text string) bool {
	return f.MaxLength >= 0 && len(utf16.Encode([]rune(text))) > f.MaxLength
}

// accepts refuses text that the field is known not to take, before anything is changed.
func (f field) accepts(text string, slowly bool) error {
	switch {
	case len(text) > maxText:
		return op.Errorf(op.LimitReached, "the text is longer than %d bytes", maxText)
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
func (t *Tab) insert(ctx context.Context, a *action, f field, text string, empty bool) (reading, error) {
	if pasted, err := t.paste(ctx, f, text); err != nil {
		return reading{}, err
	} else if pasted {
		if held, err := t.readBack(ctx, f, text); err != nil || held.Verdict != "refused" {
			return held, err
		}
		if empty, err = t.selectAll(ctx, f); err != nil {
			return reading{}, err
		}
	}
	var sent []cdp.Reply[proto.Empty]
	switch last, size := utf8.DecodeLastRuneInString(text); {
	case text == "" && empty:
	case text == "":
		sent = append(sent, keyboard.Press(t.session, "Backspace"))
	case last >= utf8.RuneSelf || !keyboard.HasKey(last) || f.Guarded: // Enter is a key too
		sent = append(sent, keyboard.Insert(t.session, text))
	default:
		if head := text[:len(text)-size]; head != "" {
			sent = append(sent, keyboard.Insert(t.session, head))
		}
		sent = append(sent, keyboard.Type(t.session, last))
	}
	var err error
	if f.Guarded {
		sent = append(sent, keyboard.Press(t.session, "Enter"))
	}
	if len(sent) > 0 {
		err = t.handled(ctx, f.doc, sent[len(sent)-1])
	}
	held := reading{Verdict: "taken"}
	switch {
	case err == nil && f.Guarded:
		err = t.verdict(ctx, a, &held, "endSubmit")
	case err == nil:
		err = t.verdict(ctx, a, &held, "readBack", text)
	case f.Guarded:
		f.doc.send("endSubmit", true)
	}
	return held, err
}

// typeKeys empties the field and presses a key for each character.
func (t *Tab) typeKeys(ctx context.Context, f field, text string) (reading, error) {
	empty, err := t.selectAll(ctx, f)
	// A mask may give up one character at a time.
	for last := (reading{}); err == nil && !empty; {
		var held reading
		if err = t.handled(ctx, f.doc, keyboard.Press(t.session, "Backspace")); err == nil {
			held, err = t.readBack(ctx, f, "")
		}
		empty, last = held.Verdict != "refused" || held == last, held
	}
	for _, r := range text {
		if err != nil {
			break
		}
		if err = t.handled(ctx, f.doc, keyboard.Type(t.session, r)); err == nil && f.Followed {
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
