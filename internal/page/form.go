package page

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pillion/internal/op"
	"pillion/internal/outline"
)

// A field is an element, and how it takes a value.
type field struct {
	element
	fieldKind
}

type fieldKind struct {
	// Kind is text, picker, select, menu (a select made of other elements), box, file or other.
	Kind      string `json:"kind"`
	Checked   bool   `json:"checked"`
	Radio     bool   `json:"radio"`
	Open      bool   `json:"open"`
	Multiple  bool   `json:"multiple"`
	Multiline bool   `json:"multiline"`
	Suggests  bool   `json:"suggests"`
	ReadOnly  bool   `json:"readOnly"`
	MaxLength int    `json:"maxLength"`
	// Secret marks a field for a password, a code or a card number.
	Secret bool `json:"secret"`
	// Editor marks editable content, as opposed to an input or a textarea.
	Editor bool `json:"editor"`
	// Relays marks a field that passes keys on to an editor, or to a Terminal, and holds nothing itself.
	Relays   bool `json:"relays"`
	Terminal bool `json:"terminal"`
	// Followed marks a box of a split code or number.
	Followed bool `json:"followed"`
	// Selected is set if the field already has the focus for typing.
	Selected *selection `json:"selected"`
	// Guarded is set if the page script will keep Enter from a field that refuses the text.
	Guarded bool `json:"guarded"`
}

func (t *Tab) field(ctx context.Context, target string) (field, error) {
	el, err := t.sight(ctx, target)
	if err != nil {
		return field{}, err
	}
	return t.inspect(ctx, el)
}

// fieldFor is like field, but goes on to focus a field that is ready for the text.
func (t *Tab) fieldFor(ctx context.Context, target, text string, how Typing) (field, error) {
	el, err := t.resolve(ctx, target)
	if err != nil {
		return field{}, err
	}
	var f field
	switch {
	case how.Bound != nil:
		f, err = t.fieldForSecret(ctx, el, how)
	case how.partial() || len(text) > maxKeys || strings.Contains(text, "\n"):
		f, err = t.inspect(ctx, el)
	case el.doc.parent != nil:
		f, err = t.askField(ctx, el, "inspect", text)
	default:
		f, err = t.askField(ctx, el, "prepare", text, how.Submit && !how.Slowly)
	}
	if err != nil {
		return field{}, err
	}
	if err = t.sighted(ctx, f, target); err != nil && f.Guarded {
		f.doc.send("endSubmit", true)
	}
	return f, err
}

func (t *Tab) fieldForSecret(ctx context.Context, el element, how Typing) (field, error) {
	if err := how.Bound(el.doc.ownOrigin()); err != nil {
		return field{}, err
	}
	f, err := t.inspect(ctx, el)
	if err == nil && f.Kind != "text" {
		err = op.Errorf(op.NotActionable, "%s is not a text field, and so takes no stored secret; nothing was done", f)
	}
	return f, err
}

func (t *Tab) inspect(ctx context.Context, el element) (field, error) {
	return t.askField(ctx, el, "inspect")
}

func (t *Tab) askField(ctx context.Context, el element, name string, args ...any) (field, error) {
	var kind *fieldKind
	if err := t.ask(ctx, el, &kind, name, args...); err != nil {
		return field{}, err
	}
	if kind == nil {
		return field{}, t.stale(ctx, el)
	}
	return field{el, *kind}, nil
}

// misuse returns the error for a tool that does not fit the field, and names the one that does.
func (f field) misuse(problem string) error {
	tool := "browser_click"
	if f.line.Role == "gridcell" {
		tool = "browser_click with doubleClick, which opens a cell's field"
	}
	switch f.Kind {
	case "text", "picker":
		tool = "browser_type"
	case "select", "menu":
		tool = "browser_select_option"
	case "file":
		tool = "browser_file_upload"
	}
	return op.Errorf(op.NotActionable, "%s %s; nothing was done", f, problem).WithHint("use %s", tool)
}

// A Field is a target and the value to give it.
type Field struct {
	Target string `json:"target" help:"the field"`
	Value  string `json:"value" help:"text, an option's label, or true or false"`
	// Bound is as in [Typing].
	Bound func(origin string) error `json:"-"`
}

// Fill gives each field its value, in order. It stops at the first that fails, and says how far it came.
func (t *Tab) Fill(ctx context.Context, fields []Field) (string, error) {
	for _, f := range fields {
		if _, _, _, err := parseTarget(f.Target); err != nil {
			return "", err
		}
	}
	return t.act(ctx, func(ctx context.Context, a *action) error {
		for i, wanted := range fields {
			var step action
			t.mu.Lock()
			requests := t.traffic.awaited
			t.mu.Unlock()
			err := t.fill(ctx, &step, wanted)
			t.mu.Lock()
			asked := t.traffic.awaited > requests
			t.mu.Unlock()
			// The next field may depend on this one's request, as towns do on a country.
			if err == nil && asked && i+1 < len(fields) {
				err = t.settle(ctx, action{doc: step.doc})
			}
			a.doc = step.doc
			if last := i+1 == len(fields); last && step.did != "" {
				a.did = fmt.Sprintf("filled %d of %[1]d fields", len(fields))
			}
			if err != nil {
				if known := op.AsError(err); a.did == "" || known.Code != op.DialogOpen {
					a.did = ""
					return known.WithMessage("filled %d of %d fields, then: %s", i, len(fields), known.Message)
				}
				return err
			}
		}
		return nil
	})
}

func (t *Tab) fill(ctx context.Context, a *action, wanted Field) error {
	f, err := t.fieldFor(ctx, wanted.Target, wanted.Value, Typing{Bound: wanted.Bound})
	if err != nil {
		return err
	}
	switch f.Kind {
	case "text", "picker":
		return t.enter(ctx, a, f, wanted.Value, Typing{Bound: wanted.Bound})
	case "select", "menu":
		return t.choose(ctx, a, f, []string{wanted.Value})
	case "box":
		on, err := strconv.ParseBool(wanted.Value)
		if err != nil {
			return op.Errorf(op.InvalidArgument, `%s takes "true" or "false"`, f)
		}
		return t.tick(ctx, a, f, on)
	}
	return f.misuse("takes no value")
}

func (t *Tab) tick(ctx context.Context, a *action, f field, on bool) error {
	switch {
	case f.Checked == on:
		a.did = "left " + f.String()
		return nil
	case f.Radio && !on:
		return op.Errorf(op.NotActionable, "%s cannot be cleared", f).WithHint("choose another in its group")
	}
	if err := t.click(ctx, a, f.element, Click{}, "clicked "+f.String()); err != nil {
		return err
	}
	// A box that was replaced cannot be read back; the answer shows its successor.
	for settled := false; ; settled = true {
		var now *fieldKind
		if t.isNavigating() || f.doc.call(ctx, &now, "inspect", f.local) != nil || now == nil || now.Checked == on {
			return context.Cause(ctx)
		}
		if settled {
			return op.Errorf(op.NotActionable, "%s was clicked, and did not change", f).WithHint("the page may want something else first")
		}
		if err := t.settle(ctx, action{doc: f.doc, patience: reactionPatience}); err != nil {
			return err
		}
	}
}

// Select chooses options by label, or else by value. A menu that is not a native select is opened and clicked.
func (t *Tab) Select(ctx context.Context, target string, values []string) (string, error) {
	return t.act(ctx, func(ctx context.Context, a *action) error {
		f, err := t.field(ctx, target)
		if err != nil {
			return err
		}
		if f.Kind != "select" && f.Kind != "menu" && !f.Suggests {
			return f.misuse("has no options")
		}
		return t.choose(ctx, a, f, values)
	})
}

func (t *Tab) choose(ctx context.Context, a *action, f field, values []string) error {
	did := fmt.Sprintf("selected %s in %s", strings.Join(quoteAll(values), ", "), f)
	if f.Kind != "select" {
		return t.chooseByClicking(ctx, a, f, values, did)
	}
	if len(values) != 1 && !f.Multiple {
		return op.Errorf(op.InvalidArgument, "%s takes exactly one option", f)
	}
	if err := t.approach(ctx, f); err != nil {
		return err
	}
	var result struct {
		Missing  *string  `json:"missing"`
		Disabled bool     `json:"disabled"`
		Offered  []string `json:"offered"`
		Total    int      `json:"total"`
		Reverted bool     `json:"reverted"`
	}
	a.did, a.doc = did, f.doc
	if err := t.ask(ctx, f.element, &result, "choose", append([]string{}, values...)); err != nil {
		return err
	}
	switch {
	case result.Disabled:
		return op.Errorf(op.NotActionable, "the option %s is disabled; nothing was done", outline.Brief(*result.Missing, 80))
	case result.Missing != nil:
		return noOption(f, *result.Missing, result.Offered, result.Total)
	case result.Reverted:
		return op.Errorf(op.NotActionable, "the page undid the choice in %s", f).WithHint("the page may want something else first")
	}
	return nil
}

func noOption(f field, wanted string, offered []string, total int) error {
	return op.Errorf(op.NotFound, "%s has no option %s", f, outline.Brief(wanted, 80)).
		WithHint("its %d options include %s", total, strings.Join(offered, ", "))
}

// chooseOption selects a native option that was asked to be clicked, since the browser draws those itself.
func (t *Tab) chooseOption(ctx context.Context, a *action, option element) (bool, error) {
	var m matches
	if err := t.ask(ctx, option, &m, "selectOf"); err != nil || len(m.Found) == 0 {
		return false, err
	}
	f, err := t.inspect(ctx, option.doc.elements(m)[0])
	if err != nil {
		return false, err
	}
	return true, t.choose(ctx, a, f, []string{option.line.Text()})
}

func (t *Tab) chooseByClicking(ctx context.Context, a *action, f field, values []string, did string) error {
	for _, value := range values {
		option, err := t.findOption(ctx, f, value)
		if err != nil {
			return err
		}
		if err := t.click(ctx, a, option, Click{}, did); err != nil {
			return err
		}
	}
	return nil
}

// findOption opens a menu if need be, and returns the option that says value.
func (t *Tab) findOption(ctx context.Context, f field, value string) (element, error) {
	before, err := t.observe(ctx, changed)
	if err != nil {
		return element{}, err
	}
	if f, err = t.inspect(ctx, f.element); err != nil {
		return element{}, err
	}
	// Options that were there before it opened belong to another list.
	foreign := map[int]bool{}
	if !f.Open {
		for _, l := range before.lines {
			foreign[l.Ref] = true
		}
		var opening action
		if f.Kind == "text" && !f.ReadOnly {
			err = t.enter(ctx, &opening, f, value, Typing{})
		} else {
			err = t.click(ctx, &opening, f.element, Click{}, "")
		}
		if err == nil {
			err = t.settle(ctx, opening)
		}
		if err != nil {
			return element{}, err
		}
	}
	if _, err := t.observe(ctx, changed); err != nil {
		return element{}, err
	}
	options := slices.DeleteFunc(slices.Clone(f.doc.lines), func(l outline.Line) bool {
		return l.Ref == 0 || foreign[l.Ref] || f.Open && l.Role != "option" && !strings.HasPrefix(l.Role, "menuitem")
	})
	if found := outline.Match(options, value); len(found) == 1 {
		return element{f.doc, f.doc.local(options[found[0]].Ref), options[found[0]]}, nil
	}
	var offered []string
	for _, l := range options[:min(len(options), maxListed)] {
		offered = append(offered, element{line: l}.String())
	}
	return element{}, noOption(f, value, offered, len(options))
}
