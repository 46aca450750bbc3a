package page

import (
	"context"
	"runtime"
	"slices"
	"unicode"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"pillion/internal/cdp"
)

// macCommands are shortcuts that macOS carries out in its menus, which synthetic keys do not reach.
var macCommands = map[string]string{"a": "selectAll", "c": "copy", "v": "paste", "x": "cut", "z": "undo", "Z": "redo"}

// sendChord presses and releases a chord, and returns the last event.
func (t *Tab) sendChord(c chord) cdp.Reply[proto.Empty] {
	var bits int64
	send := func(k key, down bool) cdp.Reply[proto.Empty] {
		event := input.DispatchKeyEventParams{Type: "keyUp", Key: k.name, Code: k.code, WindowsVirtualKeyCode: k.virtual}
		if bits &^= k.bit; down {
			bits |= k.bit
			if event.Type = "rawKeyDown"; k.text != "" && bits&^shift == 0 {
				event.Type, event.Text, event.UnmodifiedText = "keyDown", k.text, k.text
			}
			if command := macCommands[k.name]; runtime.GOOS == "darwin" && bits&meta != 0 && command != "" {
				event.Commands = []string{command}
			}
		}
		if event.Modifiers = bits; k.shifted {
			event.Modifiers |= shift
		}
		return cdp.Send(t.session, input.DispatchKeyEvent, event)
	}
	for _, k := range c.held {
		send(k, true)
	}
	send(c.key, true)
	last := send(c.key, false)
	for _, k := range slices.Backward(c.held) {
		last = send(k, false)
	}
	return last
}

func (t *Tab) sendKey(name string) cdp.Reply[proto.Empty] {
	k, err := keyNamed(name)
	if err != nil {
		panic(err) // callers name keys with constants
	}
	return t.sendChord(chord{key: k})
}

func (t *Tab) sendText(text string) cdp.Reply[proto.Empty] {
	return cdp.Send(t.session, input.InsertText, input.InsertTextParams{Text: text})
}

// hasKey reports whether a character is typed with a key. A line break is not, since Enter may submit.
func hasKey(r rune) bool { return unicode.IsPrint(r) && r <= 0xffff }

func (t *Tab) sendRune(r rune) cdp.Reply[proto.Empty] {
	if hasKey(r) {
		return t.sendChord(chord{key: keyFor(r)})
	}
	return t.sendText(string(r))
}

// Press presses a key or a chord, such as Enter or Control+A, wherever the focus is.
func (t *Tab) Press(ctx context.Context, keys string) (string, error) {
	c, err := parseChord(keys)
	if err != nil {
		return "", err
	}
	return t.act(ctx, func(ctx context.Context, a *action) error {
		d, err := t.main(ctx)
		if err != nil {
			return err
		}
		for inner := d; inner != nil; {
			var id proto.FrameID
			if err := inner.call(ctx, &id, "focusedFrame"); err != nil {
				return err
			}
			d, inner = inner, t.documentOf(id)
		}
		name := ""
		for _, k := range c.held {
			name += k.name + "+"
		}
		if name += c.key.name; c.key.name == " " {
			name = name[:len(name)-1] + "Space"
		}
		*a = action{did: "pressed " + name, doc: d}
		return t.handled(ctx, d, t.sendChord(c))
	})
}
