package page

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	proto "github.com/chromedp/cdproto/cdp"

	"pillion/internal/cdp"
	"pillion/internal/op"
	"pillion/internal/outline"
)

// maxFrameDepth bounds a page that nests frames without end.
const maxFrameDepth = 12

// A view is the whole tab at one moment, with each frame's lines under its iframe.
type view struct {
	main    *document
	lines   []outline.Line
	origins []origin // one for each line
}

// An origin is where a line came from. It is zero for a line that pillion wrote.
type origin struct {
	doc   *document
	index int
}

// A care says how much of a page is walked again.
type care string

const (
	changed care = "changes" // what has changed
	// glance is the same, to find a target in. If that is nothing, there is no new text that a cookie could be in.
	glance care = "glance"
	// thorough is everything, except on a large page whose changes can all be followed.
	thorough care = "thorough"
	// afresh is everything, with no short cut. It is the measure of the others.
	afresh care = "afresh"
)

// observe reads the tab.
func (t *Tab) observe(ctx context.Context, how care) (*view, error) {
	for tries := 1; ; tries++ {
		d, err := t.main(ctx)
		if err != nil {
			return nil, err
		}
		v, err := d.observe(ctx, how, 0)
		// Cookies are asked for after the last walk, since the page may have set one and shown it just before.
		if err == nil && d.showsFrames() {
			err = t.learn(ctx)
		} else if err == nil && d.learn != nil {
			if err = d.learn(ctx); err == nil {
				d.learn = nil
			}
		}
		if errors.Is(err, errGone) && tries < 8 {
			if _, err = t.await(ctx, recheckTimeout, func() bool { return t.documentLocked(d.frame) != d }); err == nil {
				err = t.awaitLoad(ctx)
			}
			if err == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		v.remask()
		t.mu.Lock()
		t.title = d.title
		header := outline.Line{Key: "page", Role: "page", Name: outline.Brief(t.mask(d.title), 200), States: outline.URL(t.maskURL(t.url))}
		t.mu.Unlock()
		t.seen = &view{d, slices.Insert(v.lines, 0, header), slices.Insert(v.origins, 0, origin{})}
		return t.seen, nil
	}
}

// observe reads a document and then, side by side, the frames that it shows.
func (d *document) observe(ctx context.Context, how care, depth int) (*view, error) {
	defer d.release()
	if err := d.refresh(ctx, how); err != nil {
		return nil, err
	}

	type nested struct {
		view *view
		err  error
	}
	frames := map[int]*nested{}
	var wg sync.WaitGroup
	defer wg.Wait()
	for i, l := range d.lines {
		if l.Role != "iframe" {
			continue
		}
		n := &nested{err: errGone}
		frames[i] = n
		child := d.tab.documentOf(proto.FrameID(l.States))
		if child == nil {
			id, err := d.adoptFrame(ctx, i)
			if err == nil {
				child, err = d.tab.awaitDocument(ctx, id)
			}
			if err != nil {
				return nil, err
			}
		}
		if child != nil && child != d && depth < maxFrameDepth {
			child.parent = d
			wg.Go(func() { n.view, n.err = child.observe(ctx, how, depth+1) })
		}
	}
	wg.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	v := &view{lines: make([]outline.Line, 0, len(d.lines)+1), origins: make([]origin, 0, len(d.lines)+1)}
	for i, l := range d.lines {
		v.origins = append(v.origins, origin{d, i})
		if l.Role != "iframe" {
			v.lines = append(v.lines, l)
			continue
		}
		n := frames[i]
		switch {
		case n.err == nil:
			l.States = ""
		case op.HasCode(n.err, op.Timeout):
			l.States = "unresponsive"
		default:
			l.States = "unavailable"
		}
		v.lines = append(v.lines, l)
		if n.err == nil {
			for _, inner := range n.view.lines {
				inner.Depth += l.Depth + 1
				v.lines = append(v.lines, inner)
			}
			v.origins = append(v.origins, n.view.origins...)
		}
	}
	return v, nil
}

func (d *document) showsFrames() bool {
	return slices.ContainsFunc(d.lines, func(l outline.Line) bool { return l.Role == "iframe" })
}

// refresh brings d.lines up to date.
func (d *document) refresh(ctx context.Context, how care) error {
	limit := answerTimeout
	if d.parent != nil {
		// A stuck frame costs one short wait, and none while it stays stuck.
		if d.stuck() {
			return errStuck
		}
		limit = recheckTimeout
	}
	d.beDiscreet()
	// A large page's search takes long enough to be worth running beside the whole walk.
	hasty := how == changed || how == glance || how == thorough && d.scope.cheap
	marking := d.send("mark", false, how, d.scope.handle != "", d.version, hasty)
	var early *survey
	if d.scope.cheap && how != glance {
		early = d.survey() // the scope often stays, and on a small page it always does
	}
	marked, err := marking.wait(ctx, limit)
	if err == nil && marked.ObjectID != "" {
		early, err = nil, d.rescope(ctx, marked.ObjectID)
	}
	if err != nil {
		return err
	}
	if marked.Type != "string" {
		return d.discover(ctx, how, early, false)
	}
	var text string
	var walked delta
	if err = cdp.Unmarshal(marked.Value, &text); err == nil {
		err = cdp.Unmarshal([]byte(text), &walked)
	}
	if err == nil {
		err = d.apply(walked, how != glance || walked.Unsearched)
	}
	if err != nil || !walked.Unsearched {
		return err
	}
	return d.discover(ctx, how, early, true)
}

// A delta is how a walk's outline differs from the last.
type delta struct {
	Version int    `json:"version"`
	Issued  int    `json:"issued"`
	Title   string `json:"title"`
	Rows    string `json:"rows"`
	// Unsearched says that the scope has changed, and that the walk did not wait for [document.discover].
	Unsearched bool `json:"unsearched"`
}

// walk hands the page script the nodes that were discovered, and has it visit those and what it has marked.
func (d *document) walk(ctx context.Context, how care, discovered []proto.BackendNodeID) error {
	handles, err := d.resolveAll(ctx, discovered, d.context)
	if err != nil {
		return err
	}
	args := []any{d.version, how != afresh}
	for _, handle := range handles {
		if handle != "" {
			args = append(args, handle)
		}
	}
	var walked delta
	if err := d.call(ctx, &walked, "observe", args...); err != nil {
		return err
	}
	return d.apply(walked, true)
}

func (d *document) apply(walked delta, learn bool) error {
	if learn && d.parent == nil {
		d.learn = d.tab.beginLearning()
	}
	d.number(walked.Issued)
	lines, err := d.decode(walked.Rows)
	if err != nil {
		return err
	}
	d.version, d.title, d.lines = walked.Version, walked.Title, lines
	return nil
}

// decode reads the rows that the page script's observe writes.
func (d *document) decode(rows string) ([]outline.Line, error) {
	lines := make([]outline.Line, 0, max(len(d.lines), strings.Count(rows, "\n")+1))
	for row := range strings.Lines(rows) {
		var fields [7]string
		rest := strings.TrimSuffix(row, "\n")
		for i := range fields {
			fields[i], rest, _ = strings.Cut(rest, "\t")
		}
		if fields[0] == "=" {
			start, _ := strconv.Atoi(fields[1])
			count, _ := strconv.Atoi(fields[2])
			if start < 0 || count < 1 || count > len(d.lines)-start {
				return nil, fmt.Errorf("the page script repeats %d lines from line %d of %d", count, start, len(d.lines))
			}
			lines = append(lines, d.lines[start:start+count]...)
			continue
		}
		depth, err := strconv.Atoi(fields[1])
		local, refErr := strconv.Atoi(fields[4])
		if err = errors.Join(err, refErr); err != nil {
			return nil, fmt.Errorf("read a row of the page script: %w", err)
		}
		lines = append(lines, outline.Line{
			Key: d.prefix + fields[0], Depth: depth, Role: fields[2], Name: fields[3], Ref: d.ref(local), States: fields[5], Item: fields[6],
		})
		d.tab.maskLine(&lines[len(lines)-1])
	}
	return lines, nil
}

// locate marks the lines that are in the viewport. A frame's lines count only if the frame does.
func (v *view) locate(ctx context.Context) error {
	inView := map[*document]map[int]bool{}
	for i, o := range v.origins {
		if o.doc == nil {
			continue
		}
		if inView[o.doc] == nil {
			inView[o.doc] = map[int]bool{}
			var indexes []int
			if o.doc == v.main || v.lines[i-1].InView {
				if err := o.doc.call(ctx, &indexes, "inView"); err != nil && !errors.Is(err, errGone) {
					return err
				}
			}
			for _, index := range indexes {
				inView[o.doc][index] = true
			}
		}
		v.lines[i].InView = inView[o.doc][o.index]
	}
	return nil
}

// documents returns the documents that have lines in the view, the main one first.
func (v *view) documents() []*document {
	docs := []*document{v.main}
	for i, o := range v.origins {
		if i > 0 && o.doc != v.origins[i-1].doc && !slices.Contains(docs, o.doc) {
			docs = append(docs, o.doc)
		}
	}
	return docs
}
