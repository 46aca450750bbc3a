package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pillion/internal/op"
	"pillion/internal/outline"
	"pillion/internal/scenario"
)

const (
	maxListed = 12 // matches of an ambiguous target
	// staleBudget is spent on showing what took a stale ref's place.
	staleBudget = 1200
)

// An element is a resolved target.
type element struct {
	doc   *document
	local int
	// line describes it as the reader saw it.
	line outline.Line
}

func (e element) String() string {
	l := e.line
	l.States = ""
	if len(l.Name) > 60 {
		l.Name = outline.Brief(l.Text(), 60)
	}
	return l.String()
}

// A description is how the page script names an element.
type description struct {
	Role string `json:"role"`
	Name string `json:"name"`
	Ref  int    `json:"ref"`
}

func (d *document) element(desc description) element {
	return element{d, desc.Ref, outline.Line{Role: desc.Role, Name: d.tab.Privacy.Secrets.Quoted(desc.Name), Ref: d.ref(desc.Ref)}}
}

// matches is the page script's answer to a search.
type matches struct {
	Found   []description `json:"found"`
	Issued  int           `json:"issued"`
	Hidden  bool          `json:"hidden"`
	Invalid bool          `json:"invalid"`
}

func (d *document) elements(m matches) []element {
	d.number(m.Issued)
	found := make([]element, len(m.Found))
	for i, desc := range m.Found {
		found[i] = d.element(desc)
	}
	return found
}

// parseTarget returns a ref, or else a kind of search and what to search for.
func parseTarget(target string) (ref int, kind, value string, err error) {
	target = strings.TrimSpace(target)
	kind, value, _ = strings.Cut(target, "=")
	if (kind == "text" || kind == "css") && strings.TrimSpace(value) != "" {
		return 0, kind, value, nil
	}
	if kind == "role" {
		if _, err := scenario.ParseRole(value); err != nil {
			return 0, "", "", op.Errorf(op.InvalidArgument, "%s is not a target: %v", outline.Brief(target, 80), err).
				WithHint(`write it as role=button name="Delete", and narrow it with in=row:"Buy milk" or nth=2`)
		}
		return 0, kind, value, nil
	}
	if ref, err = strconv.Atoi(strings.TrimPrefix(target, "@")); err != nil || ref < 1 {
		return 0, "", "", op.Errorf(op.InvalidArgument, "%s is not a target", outline.Brief(target, 80)).
			WithHint("give a ref from a snapshot such as @12, or text=Save, or css=#save")
	}
	return ref, "", "", nil
}

// resolve finds the one element that a target names.
func (t *Tab) resolve(ctx context.Context, target string) (element, error) {
	ref, kind, value, err := parseTarget(target)
	if err != nil {
		return element{}, err
	}
	if ref == 0 {
		return t.search(ctx, kind, value)
	}
	if _, err := t.main(ctx); err != nil {
		return element{}, err
	}
	t.mu.Lock()
	el := element{line: outline.Line{Ref: ref}}
	for _, f := range t.frames {
		if f.doc != nil && f.doc.local(ref) != 0 {
			el.doc, el.local = f.doc, f.doc.local(ref)
		}
	}
	t.mu.Unlock()
	hasRef := func(l outline.Line) bool { return l.Ref == ref }
	if el.doc == nil {
		return el, t.stale(ctx, el)
	}
	if i := slices.IndexFunc(el.doc.lines, hasRef); i >= 0 {
		el.line = el.doc.lines[i]
	}
	return el, nil
}

func (t *Tab) search(ctx context.Context, kind, value string) (element, error) {
	if kind == "css" {
		if el, err := t.selectAsRead(ctx, value); err != nil || el.doc != nil {
			return el, err
		}
	}
	v, err := t.observe(ctx, glance)
	if err != nil {
		return element{}, err
	}
	if kind == "role" {
		return v.byRole(ctx, value)
	}
	var positions []int
	if kind == "text" {
		if text, err := strconv.Unquote(value); err == nil && text != "" && len(outline.Match(v.lines, value)) == 0 {
			value = text
		}
		positions = outline.Match(v.lines, value)
	}
	var shown, hidden []element
	for _, d := range v.documents() {
		var m matches
		if kind == "css" {
			m, err = d.selectBy(ctx, value, false)
		} else if indexes := v.indexesIn(d, positions); len(indexes) > 0 {
			err = d.call(ctx, &m, "targetsAt", indexes, value)
		}
		switch {
		case err != nil:
			return element{}, err
		case m.Invalid:
			return element{}, op.Errorf(op.InvalidArgument, "%s is not a valid CSS selector", outline.Brief(value, 80))
		case m.Hidden:
			hidden = append(hidden, d.elements(m)...)
		default:
			shown = append(shown, d.elements(m)...)
		}
	}
	if len(shown) == 0 {
		shown = hidden
	}
	target := outline.Brief(kind+"="+value, 80)
	switch len(shown) {
	case 0:
		return element{}, op.Errorf(op.NotFound, "nothing matches %s", target).WithHint("%s", v.whereElse(kind, value))
	case 1:
		return shown[0], nil
	}
	return element{}, op.Errorf(op.InvalidArgument, "%s has several matches:\n%s", target, v.list(shown)).WithHint("use one of their refs")
}

// selectAsRead returns a selector's one match on a page that is as it was last read.
// Otherwise the element is zero: a look must find it, or explain the failure.
func (t *Tab) selectAsRead(ctx context.Context, selector string) (element, error) {
	d, err := t.main(ctx)
	if err != nil || t.seen == nil || t.seen.main != d || d.showsFrames() {
		return element{}, err
	}
	m, err := d.selectBy(ctx, selector, true)
	if err != nil && !errors.Is(err, errGone) {
		return element{}, err
	}
	if found := d.elements(m); len(found) == 1 && !m.Hidden {
		return found[0], nil
	}
	return element{}, nil
}

// selectBy matches a selector. With asRead it finds nothing on a page that has changed since its last walk.
func (d *document) selectBy(ctx context.Context, selector string, asRead bool) (m matches, err error) {
	d.beDiscreet()
	secrets, err := d.secretAttributes(ctx, selector)
	if err == nil {
		err = d.call(ctx, &m, "targetsBy", selector, maxListed+1, secrets, asRead)
	}
	return m, err
}

// whereElse says how to go on when a target matches nothing.
func (v *view) whereElse(kind, value string) string {
	quoted := strings.Trim(outline.Quote(value), `"`)
	for _, l := range v.lines {
		if kind == "text" && l.Role == "textbox" && strings.HasPrefix(l.States, "value=") && strings.Contains(l.States[len("value="):], quoted) {
			return fmt.Sprintf("it is in the value of @%d, where browser_type can select or replace it as a part", l.Ref)
		}
	}
	return "look with browser_snapshot or browser_find, or wait for it with browser_wait_for"
}

// indexesIn translates positions in the view into d's own, for those that are d's.
func (v *view) indexesIn(d *document, positions []int) []int {
	var indexes []int
	for _, p := range positions {
		if v.origins[p].doc == d && len(indexes) <= maxListed {
			indexes = append(indexes, v.origins[p].index)
		}
	}
	return indexes
}

// list writes elements one to a line, each with the text before it, to tell them apart.
func (v *view) list(found []element) string {
	var rows []string
	for _, el := range found[:min(len(found), maxListed)] {
		row, before := el.String(), ""
		at := slices.IndexFunc(v.lines, func(l outline.Line) bool { return l.Ref == el.line.Ref })
		for i := at - 1; i > 0 && i > at-4 && before == ""; i-- {
			if l := v.lines[i]; l.Name != "" && l.Role != "button" {
				before = " after " + outline.Brief(l.Text(), 60)
			}
		}
		rows = append(rows, row+before)
	}
	if len(found) > maxListed {
		rows = append(rows, "… and more")
	}
	return strings.Join(rows, "\n")
}

// ask calls a function of the page script on an element.
func (t *Tab) ask(ctx context.Context, el element, result any, name string, args ...any) error {
	err := el.doc.call(ctx, result, name, append([]any{el.local}, args...)...)
	if errors.Is(err, errGone) {
		return t.stale(ctx, el)
	}
	return err
}

// stale returns the error for a ref that has ended, with what the page shows now.
func (t *Tab) stale(ctx context.Context, el element) error {
	if int64(el.line.Ref) > t.Refs.Load() {
		return op.Errorf(op.StaleRef, "no snapshot has given the ref @%d", el.line.Ref).WithHint("take a snapshot, and use a ref from it")
	}
	what := fmt.Sprintf("%s is not on this tab's page any more", el)
	var m matches
	if el.doc != nil && el.doc.call(ctx, &m, "successor", el.local) == nil && len(m.Found) > 0 {
		what = fmt.Sprintf("%s has changed since it was read, and is now %s", el, el.doc.elements(m)[0])
	}
	v, err := t.observe(ctx, changed)
	if err != nil {
		return err
	}
	now, err := v.around(ctx, t.told, el.line.Ref)
	if err != nil {
		return err
	}
	return op.Errorf(op.StaleRef, "%s. The page shows:\n%s", what, now).WithHint("nothing was done; use a current ref")
}

// around writes the part of the page where an earlier view had ref, or else what is in the viewport.
func (v *view) around(ctx context.Context, earlier *view, ref int) (string, error) {
	window := outline.Window{Budget: staleBudget}
	if earlier != nil && earlier.main == v.main && !outline.Fits(v.lines, staleBudget) {
		at := 0
		for _, change := range outline.Diff(outline.Fold(earlier.lines, briefOptions), outline.Fold(v.lines, briefOptions)) {
			if change.Ref == ref {
				window.Offset = new(max(at-8, 0))
				break
			}
			if change.Mark != '-' {
				at++
			}
		}
	}
	text, err := v.render(ctx, window)
	return cmp.Or(text, "nothing"), err
}

// maxNearest is how many near misses are listed for a role that nothing matches.
const maxNearest = 5

// byRole finds the one element that a role locator names.
func (v *view) byRole(ctx context.Context, value string) (element, error) {
	l, err := scenario.ParseRole(value)
	if err != nil {
		return element{}, err
	}
	target := outline.Shorten(l.Target(), 300)
	list := func(locators []scenario.Locator) (rows string) {
		for _, l := range locators {
			rows += "\n" + outline.Shorten(l.Target(), 300)
		}
		return rows
	}
	found := l.Find(v.lines)
	if len(found) > 1 {
		var each []scenario.Locator
		for _, at := range found[:min(len(found), maxListed)] {
			each = append(each, scenario.Locate(v.lines, at))
		}
		return element{}, op.Errorf(op.InvalidArgument, "%s has several matches (%d):%s", target, len(found), list(each)).WithHint("use one of those targets")
	}
	if len(found) == 1 {
		line, from := v.lines[found[0]], v.origins[found[0]]
		if line.Ref != 0 {
			return element{from.doc, from.doc.local(line.Ref), line}, nil
		}
		var m matches
		if err := from.doc.call(ctx, &m, "targetOn", from.index); err != nil {
			return element{}, err
		}
		return from.doc.elements(m)[0], nil
	}
	near := ", and the page has nothing like it"
	if nearest := l.Nearest(v.lines, maxNearest); len(nearest) > 0 {
		near = "; the nearest are:" + list(nearest)
	}
	return element{}, op.Errorf(op.NotFound, "nothing matches %s%s", target, near).WithHint("a name must be whole, and as a snapshot shows it")
}
