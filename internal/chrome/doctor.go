package chrome

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"pillion/internal/cdp"
)

// Doctor checks that a browser can be launched with o and can draw a page. It
// writes one line for each check, with the fix for each failure, and returns an
// error if any failed.
func Doctor(ctx context.Context, o Options, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	passed := func(check, finding string, err error) bool {
		verdict := "ok"
		if err != nil {
			verdict, finding = "FAIL", strings.ReplaceAll(err.Error(), "\n", "\n"+strings.Repeat(" ", 19))
		}
		fmt.Fprintf(out, "%-4s %-13s %s\n", verdict, check, finding)
		return err == nil
	}
	failed := errors.New("pillion cannot drive a browser here")

	path, err := Find(o)
	found := passed("browser", path, err)
	writable := passed("state folder", o.Home, checkWritable(stateRoot(o.Home)))
	if !found || !writable {
		return failed
	}

	began := time.Now()
	b, err := Launch(ctx, o)
	if !passed("launch", since(began), err) {
		return failed
	}
	defer b.Close()
	passed("version", b.Product, nil)
	passed("sandbox", sandboxState(o), nil)

	began = time.Now()
	err = render(ctx, b.Conn)
	if err != nil {
		err = fmt.Errorf("%w; install fonts (fonts-liberation), or try --chrome-arg=--disable-gpu", err)
	}
	if !passed("render", since(began), err) {
		return failed
	}
	return nil
}

func since(t time.Time) string { return fmt.Sprintf("%d ms", time.Since(t).Milliseconds()) }

func checkWritable(root string) error {
	s, err := newScratch(root)
	if err == nil {
		s.remove()
	}
	return err
}

func sandboxState(o Options) string {
	switch {
	case !sandboxed():
		return "off, since Chromium cannot use it as root; run pillion as another user to turn it on"
	case slices.Contains(o.Args, "--no-sandbox"):
		return "off, by --chrome-arg"
	}
	return "on"
}

// render lays out some text in a new tab and takes its picture.
func render(ctx context.Context, conn *cdp.Conn) error {
	tab, err := openTab(ctx, conn)
	if err != nil {
		return fmt.Errorf("open a tab: %w", err)
	}
	const measure = `document.body.innerHTML = "<span>pillion</span>";
		new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))).then(() => document.body.firstChild.offsetWidth > 0)`
	visible, err := cdp.Call(ctx, tab, runtime.Evaluate, runtime.EvaluateParams{Expression: measure, AwaitPromise: new(true)})
	if err != nil {
		return fmt.Errorf("run a script: %w", err)
	}
	if string(visible.Result.Value) != "true" {
		return errors.New("text has no width")
	}
	if _, err := cdp.Call(ctx, tab, page.CaptureScreenshot, page.CaptureScreenshotParams{}); err != nil {
		return fmt.Errorf("take a screenshot: %w", err)
	}
	return nil
}

func openTab(ctx context.Context, conn *cdp.Conn) (*cdp.Session, error) {
	tab, err := cdp.Call(ctx, conn.Root(), target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	if err != nil {
		return nil, err
	}
	attached, err := cdp.Call(ctx, conn.Root(), target.AttachToTarget, target.AttachToTargetParams{TargetID: tab.TargetID, Flatten: new(true)})
	if err != nil {
		return nil, err
	}
	return conn.Session(attached.SessionID), nil
}
