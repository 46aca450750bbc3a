package browser_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pillion/internal/guard"
	"pillion/internal/link"
	"pillion/internal/link/linktest"
	"pillion/internal/op"
	"pillion/internal/session"
)

// An everyday is a user's own browser, with the extension paired.
type everyday struct {
	*linktest.Browser
	t    *testing.T
	home string
}

func newEveryday(t *testing.T, flags ...string) everyday {
	home := t.TempDir()
	return everyday{linktest.Start(t, home, 0, flags...), t, home}
}

// manager starts pillion.
func (b everyday) manager(config session.Config) *session.Manager {
	config.Extension = &link.Config{Home: b.home, Addresses: config.Addresses}
	return own(b.t, config)
}

// start also waits for the extension to find it.
func (b everyday) start(config session.Config) *session.Manager {
	m := b.manager(config)
	b.AwaitState("connected")
	return m
}

func (b everyday) share(url string) *linktest.Tab {
	tab := b.Open(url)
	b.Share(tab)
	return tab
}

// tabAt returns the id of the tab whose address ends so.
func (b everyday) tabAt(end string) int {
	found := fmt.Sprintf("(await chrome.tabs.query({})).find(t => t.url.endsWith(%q))", end)
	b.Popup.Until(found)
	return int(b.Chrome(found + ".id").(float64))
}

// eventually repeats a call until it fails with a code, or for none succeeds. What the user does reaches pillion by a way of its own.
func (a *agent) eventually(code op.Code, tool string, pairs ...any) answer {
	a.Helper()
	ctx, cancel := context.WithTimeout(a.Context(), linktest.Patience)
	defer cancel()
	for {
		result, err := a.try(a.Context(), tool, pairs...)
		switch {
		case err == nil && code == "":
			return answer{a.T, result}
		case err != nil && op.HasCode(err, code):
			return answer{a.T, op.Result{Text: err.Error()}}
		case ctx.Err() != nil:
			a.Fatalf("%s %v: got %q, %v; want %q", tool, pairs, result.Text, err, code)
		}
	}
}

func TestExtensionSaysWhatIsMissing(t *testing.T) {
	home := t.TempDir()
	a := newAgent(t, own(t, session.Config{Extension: &link.Config{Home: home}}), nil)
	a.fails(op.BrowserUnavailable, "snapshot").has("no browser is paired", "pillion extension")
	a.fails(op.InvalidArgument, "session", "action", "open", "session", "kept", "profile", "work")
	a.caller.Grant = &op.Grant{ID: "1", Name: "remote", Policy: op.Full}
	a.fails(op.Forbidden, "snapshot", "session", "other").has("--profile extension")
	a.caller.Grant.Profiles = []string{session.ExtensionProfile}
	a.fails(op.BrowserUnavailable, "snapshot", "session", "other")
}

func TestExtensionSeesOnlySharedTabs(t *testing.T) {
	b := newEveryday(t)
	m := b.start(session.Config{})
	site := pages{
		"/private": "<p>Diary", "/own": "<p>Own", "/popup": "<p>Receipt",
		"/shared": `<button onclick="window.open('/popup')">Pay</button><input aria-label=Name>`,
	}
	a, other := newAgent(t, m, site), newAgent(t, m, nil)
	b.Open(a.origin + "/private")
	shared := b.share(a.origin + "/shared")

	a.do("snapshot").has(`button "Pay"`)
	a.fails(op.Forbidden, "evaluate", "function", "1").has("guarded", "the user's own browser")
	a.do("type", "target", a.ref("textbox"), "text", "kept")
	a.click("text=Pay")
	b.tabAt("/popup")
	a.eventually("", "snapshot", "tab", 2).has("Receipt")
	a.do("tabs", "action", "new", "url", a.origin+"/own")
	a.do("tabs", "action", "list").has("/shared", "/popup", "/own").lacks("/private")
	a.fails(op.Forbidden, "tabs", "action", "close", "tab", 1)
	other.do("tabs", "action", "list").lacks(a.origin)

	m.Release(a.caller.Session)
	b.Popup.Until(`!(await chrome.tabs.query({})).some(t => t.url.endsWith('/own'))`)
	if got := shared.Eval("document.querySelector('input').value"); got != "kept" {
		t.Errorf("the user's tab holds %q", got)
	}
	other.do("tabs", "action", "list").has("/shared", "/popup")
	other.do("tabs", "action", "select", "index", 0).has(`value="kept"`)
	b.Unshare(shared)
	other.eventually(op.NotFound, "snapshot", "tab", 1)
	other.do("tabs", "action", "list").lacks("/shared")
}

func TestExtensionLookFindsATabThatIsSharedLater(t *testing.T) {
	b := newEveryday(t)
	m := b.start(session.Config{})
	early := newAgent(t, m, pages{"/shared": "<p>Invoice", "/own": "<p>Own"})
	moved, settled := newAgent(t, m, nil), newAgent(t, m, nil)
	for _, a := range []*agent{early, moved, settled} {
		a.do("snapshot").has("about:blank")
	}
	moved.do("navigate", "url", early.origin+"/own")
	settled.do("tabs", "action", "select", "index", 0)

	b.share(early.origin + "/shared")
	for deadline := time.Now().Add(linktest.Patience); !strings.Contains(early.do("tabs", "action", "list").Text, "/shared"); {
		if time.Now().After(deadline) {
			t.Fatal("the shared tab is never listed")
		}
	}
	moved.do("snapshot").has("Own")
	settled.do("snapshot").has("about:blank")
	early.do("press_key", "key", "Enter").lacks("Invoice")
	early.do("snapshot").has("Invoice", "the user has shared tab 2")
}

func TestExtensionWorksBehindTheUsersTab(t *testing.T) {
	b := newEveryday(t)
	downloads := t.TempDir()
	b.SaveDownloadsIn(downloads)
	a := newAgent(t, b.start(session.Config{}), pages{
		"/": `<iframe src="{{other}}/frame"></iframe><a download=list.txt href="data:,milk">Save</a>`, "/frame": `<button onclick="textContent = 'Pressed'">Press</button>`,
	})
	a.open("/")
	front := b.Open(a.origin + "/frame")
	for range 2 {
		a.open("/")
		a.click("text=Press").has("Pressed")
		if a.do("take_screenshot").Image == nil {
			t.Error("there is no picture")
		}
	}
	a.click("text=Save")
	for saved := regexp.MustCompile(`download "list.txt" was saved by the browser as .*list.txt`); !saved.MatchString(a.said); {
		a.do("snapshot")
	}
	if content, _ := os.ReadFile(filepath.Join(downloads, "list.txt")); string(content) != "milk" {
		t.Errorf("the file holds %q", content)
	}
	if b.Chrome(fmt.Sprintf("(await chrome.tabs.get(%d)).active", front.ID)) != true {
		t.Error("the user's tab is no longer in front")
	}
}

func TestExtensionKeepsToTheOrigins(t *testing.T) {
	b, wire, addresses := newEveryday(t), newTripwire(t, false), &guard.Addresses{}
	var asked atomic.Int32
	site := pages{
		"/":    `<img src="{{other}}/off"><iframe src="{{other}}/off"></iframe><button onclick="window.open('{{other}}/popup')">Open</button>`,
		"/off": func(http.ResponseWriter, *http.Request) { asked.Add(1) }, "/popup": "<p>Off the list",
		"/sandboxed": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Security-Policy", "sandbox")
			fmt.Fprint(w, "<p>Off the list")
		},
	}
	a := newAgent(t, shared, site)
	addresses.Only = guard.Origins{guard.OriginOf(a.origin)}
	a.env.Sessions = b.start(session.Config{Addresses: addresses})
	a.open("/")
	a.do("network_requests").has("blocked")
	a.fails(op.Forbidden, "navigate", "url", "http://"+wire.address)
	if asked.Load() > 0 || len(wire.touched) > 0 {
		t.Error("a request got out")
	}

	// Whether or not the popup's first request was held in time, its page cannot be read.
	a.click("text=Open")
	a.eventually("", "console_messages", "tab", 2)
	if result, _ := a.try(t.Context(), "snapshot", "tab", 2); strings.Contains(result.Text, "Off the list") {
		t.Error(result.Text)
	}

	// Nor can one that the tab came to while the debugger was away.
	tab := b.Tab(b.tabAt(a.origin + "/"))
	for _, path := range []string{"/popup", "/sandboxed"} {
		b.Suspend(func() { tab.Go(a.other + path) })
		a.eventually(op.Forbidden, "snapshot", "tab", 1).has("not on the list")
		a.do("navigate", "tab", 1, "url", a.origin).has(`button "Open"`)
	}
}
