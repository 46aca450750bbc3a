package page

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"

	"pillion/internal/cdp"
	"pillion/internal/op"
)

// A chooser waits for the file dialog that a click is expected to open.
type chooser struct {
	session  *cdp.Session // nil until it opens
	input    proto.BackendNodeID
	multiple bool
}

func (t *Tab) followChoosers(s *cdp.Session) {
	cdp.On(s, page.FileChooserOpened, func(e *page.EventFileChooserOpened) {
		t.update(func() {
			if t.chooser == nil {
				t.noteLocked("the page asked for a file; use browser_file_upload on what was clicked")
				return
			}
			*t.chooser = chooser{s, e.BackendNodeID, e.Mode == page.FileChooserOpenedModeSelectMultiple}
		})
	})
}

// Upload attaches files to a file input, or to the one that a button opens. The paths must have been allowed.
func (t *Tab) Upload(ctx context.Context, target string, paths []string) (string, error) {
	return t.act(ctx, func(ctx context.Context, a *action) error {
		f, err := t.field(ctx, target)
		if err != nil {
			return err
		}
		params := dom.SetFileInputFilesParams{Files: paths}
		into := chooser{session: f.doc.session, multiple: f.Multiple}
		if f.Kind == "file" {
			var o obstacle
			if err := t.ask(ctx, f.element, &o, "obstacle", true); err != nil {
				return err
			}
			// A file input is often hidden behind a button of the page's own.
			if o.doc = f.doc; o.Blocked != "" && o.Blocked != "hidden" {
				return t.refuse(ctx, f.element, o)
			}
			params.ObjectID, err = f.doc.handle(ctx, "field", f.local)
		} else {
			into, err = t.openChooser(ctx, f.element)
			params.BackendNodeID = into.input
		}
		if err != nil {
			return err
		}
		if len(paths) > 1 && !into.multiple {
			return op.Errorf(op.InvalidArgument, "%s takes one file; nothing was attached", f)
		}
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = filepath.Base(path)
		}
		*a = action{did: fmt.Sprintf("attached %s to %s", strings.Join(quoteAll(names), ", "), f), doc: f.doc, patience: reactionPatience}
		return t.handled(ctx, f.doc, cdp.Send(into.session, dom.SetFileInputFiles, params))
	})
}

func (t *Tab) openChooser(ctx context.Context, button element) (chooser, error) {
	var opened chooser
	t.update(func() { t.chooser = &opened })
	err := t.click(ctx, &action{}, button, Click{}, "")
	if err == nil {
		_, err = t.await(ctx, actionableTimeout, func() bool { return opened.session != nil })
	}
	t.update(func() { t.chooser = nil })
	if err == nil && opened.input == 0 {
		err = op.Errorf(op.NotActionable, "%s was clicked, and opened no chooser for a file input", button).
			WithHint("target the input itself, even a hidden one: css=input[type=file]")
	}
	return opened, err
}
