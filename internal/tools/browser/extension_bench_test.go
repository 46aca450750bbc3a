package browser_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pillion/internal/chrome"
	"pillion/internal/link"
	"pillion/internal/link/linktest"
	"pillion/internal/op"
	"pillion/internal/session"
	"pillion/internal/tools/browser"
)

// BenchmarkStepThroughTheExtension takes each step over the pipe and through the extension
// in turn, in the full browser and under one policy. The target for each ratio is 1.5.
func BenchmarkStepThroughTheExtension(b *testing.B) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><title>List</title><link rel=icon href="data:,"><input id=field aria-label=Name>`,
			`<button id=add onclick="count.textContent++">Add</button><p id=count>0</p><ul>`, strings.Repeat(`<li><a href=#>Item</a> and its text`, 200))
	}))
	defer site.Close()

	home := b.TempDir()
	linktest.Start(b, home, 0).Popup.Go("about:blank") // a user's popup is closed
	var ways [2]op.Catalogue
	for i, config := range []session.Config{
		{Policy: op.Guarded, Chrome: chrome.Options{Full: true, Home: b.TempDir()}},
		{Extension: &link.Config{Home: home}},
	} {
		m := session.NewManager(config)
		defer m.Close()
		ways[i] = browser.Ops(&browser.Env{Sessions: m})
	}

	// The first step also opens the page for the others.
	steps := []struct{ tool, args string }{
		{"navigate", fmt.Sprintf(`{"url":%q}`, site.URL)},
		{"click", `{"target":"css=#add"}`},
		{"type", `{"target":"css=#field","text":"Ada"}`},
		{"snapshot", `{}`},
	}
	take := func(b *testing.B, way, step int) time.Duration {
		b.Helper()
		start := time.Now()
		if _, err := ways[way].Dispatch(b.Context(), "browser_"+steps[step].tool, json.RawMessage(steps[step].args)); err != nil {
			b.Fatal(err)
		}
		return time.Since(start)
	}
	compare := func(b *testing.B, step int, pause time.Duration) {
		b.Helper()
		for way := range ways {
			take(b, way, 0)
			take(b, way, step)
		}
		var took [2]time.Duration
		for b.Loop() {
			// Each way goes both first and second, since what one leaves to finish slows the next.
			for _, way := range []int{0, 1, 1, 0} {
				time.Sleep(pause)
				took[way] += take(b, way, step)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took[0].Seconds()*1000/float64(2*b.N), "pipe-ms")
		b.ReportMetric(took[1].Seconds()*1000/float64(2*b.N), "extension-ms")
		b.ReportMetric(float64(took[1])/float64(took[0]), "extension/pipe")
	}
	for i, step := range steps {
		b.Run(step.tool, func(b *testing.B) { compare(b, i, 0) })
		// A browser at rest, as it is while a model thinks, draws at once: no wait for a frame hides the hop.
		b.Run(step.tool+" after a pause", func(b *testing.B) { compare(b, i, 60*time.Millisecond) })
	}
}
