package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"

	"pillion/internal/cdp"
	"pillion/internal/door/controller"
	"pillion/internal/door/doortest"
	"pillion/internal/link/linktest"
)

func actionNames() []string { return controller.NewActions(nil, "").Names() }

// tryAll sends every action, and checks what it did on the page or in the browser.
func (r *rig) tryAll() {
	if count := len(actionNames()); count != 39 {
		r.t.Errorf("there are %d actions", count)
	}
	for _, name := range actionNames() {
		r.doing = name
		clear(r.called)
		switch library, needsExtension := libraryCases[name]; {
		case needsExtension && r.kind == "attached":
			r.refused(name, library.payload, "need pillion's extension, and it cannot be loaded into an attached browser")
		case needsExtension:
			library.run(r)
		case tabCases[name] != nil:
			tabCases[name](r)
		case pageCases[name] != nil:
			pageCases[name](r.open(nil))
		}
		if !r.called[name] {
			r.t.Errorf("no case tries %s", name)
		}
		r.tidy()
	}
}

// tryInParallel holds one tab up. Another, behind it, must go on, and each must keep its order.
func (r *rig) tryInParallel() {
	r.doing = "parallel"
	held, behind := r.open(nil), r.open(args{"active": false})
	help, city, button := held.node("Help"), behind.node("City"), behind.node("Go")
	held.eval("void (document.links[0].onclick = (e) => { e.preventDefault(); location = '/held' })")
	r.peer.Send("held", "click", held.with(args{"nodeId": help}))
	r.peer.Send("after", "getSnapshot", held.with(nil))
	doortest.Await(r.t, r.arrived, "the click's request")
	expect := func(ids ...string) {
		r.t.Helper()
		for _, id := range ids {
			if reply := r.peer.Reply(); reply.ID != id || !reply.OK {
				r.t.Fatalf("awaited %s, and got %.300s", id, reply.Raw)
			}
		}
	}
	r.peer.Send("type", "inputText", behind.with(args{"nodeId": city, "text": "Bodø"}))
	r.peer.Send("key", "sendKeys", behind.with(args{"key": "Backspace"}))
	r.peer.Send("click", "click", behind.with(args{"nodeId": button}))
	expect("type", "key", "click")
	r.want(behind.eval("[city.value, clicks]"), []any{"Bod", 1})
	r.want(behind.colourAt(r.picture(behind.do("captureScreenshot", nil)), 120, 220), "#0f0")
	r.want(behind.inChrome().at("active"), false)
	r.do("getTabs", nil)
	r.held <- struct{}{}
	expect("held", "after")
	r.tidy()
}

// tryWindowNotices has a window come and go with no request behind it.
func (r *rig) tryWindowNotices() {
	await := func(kind string, window value) {
		for want := (args{"type": kind, "windowId": window}); ; {
			if frame := r.peer.Next(); frame.Type == "ping" {
				r.peer.Write(`{"type":"pong"}`)
			} else if decode([]byte(frame.Raw)).String() == (value{want}).String() {
				return
			}
		}
	}
	r.doing = "notices"
	p := r.open(nil)
	popup := r.address()
	p.eval(fmt.Sprintf("void (popup = open(%q, '', 'width=400,height=300'))", popup))
	var window value
	r.eventually("the popup is there", func() bool {
		window = r.chrome("chrome.tabs.query({})").with("url", popup).at("windowId")
		return window.any != nil
	})
	await("window_created", window)
	r.soon(func() value { return r.do("getTabs", args{"windowId": window}).at("tabs", 0, "url") }, popup)
	p.eval("popup.close()")
	await("window_removed", window)
	r.tidy()
}

func TestActionsOnALaunchedBrowser(t *testing.T) {
	r := launchedRig(t)
	r.tryAll()
	r.tryInParallel()
	r.tryWindowNotices()

	log, err := os.ReadFile(filepath.Join(r.home, "logs", "audit.log"))
	r.must(err)
	for text, want := range map[string]bool{"chrome_type_at": true, "browser_fill_form": true, "fjord": false, "Tromsø": false, "hunter2": false} {
		if strings.Contains(string(log), text) != want {
			t.Errorf("the audit log has %q: %t", text, !want)
		}
	}
}

func TestActionsOnAnAttachedBrowser(t *testing.T) {
	r := attachedRig(t)
	r.doing = "the user's tab"
	users := r.adopt(r.do("getActiveTab", nil).at("tabId").int(), r.site+"/page/users")
	r.opened = nil
	r.tryAll()
	r.tryInParallel()
	r.tryWindowNotices()

	r.doing = "the user's tab"
	users.do("click", args{"nodeId": users.node("Go")})
	r.want(users.eval("clicks"), 1)
	window := users.inChrome().at("windowId")
	r.chrome("chrome.tabs.create({windowId: %s, url: 'chrome://version/'})", window)
	r.refused("closeWindow", args{"windowId": window}, "not the session's")
	users.do("closeTab", nil)
	r.want(users.inChrome(), nil)
}

func TestActionsThroughTheExtension(t *testing.T) {
	r := newRig(t, "extension")
	r.doing, r.env = "the user's tabs", append(r.env, "PILLION_EXTENSION_PORT=0")
	b := linktest.Start(t, r.home, 0)
	r.root, r.worker = b.Conn.Root(), b.Popup.Session
	b.Open(r.site + "/page/kept")
	b.Share(b.Open(r.site + "/page/shared"))
	r.peer = r.controller("--extension").Accept()

	tabs := r.do("getTabs", nil)
	r.want(tabs.at("count"), 1)
	shared := r.adopt(tabs.at("tabs", 0, "id").int(), r.site+"/page/shared")
	r.opened = nil
	shared.do("click", args{"nodeId": shared.node("Go")})
	r.want(shared.eval("clicks"), 1)
	r.refused("closeWindow", args{"windowId": shared.inChrome().at("windowId")}, "not shared")
	for what, action := range map[string]string{"bookmarks": "getBookmarks", "history": "getRecentHistory"} {
		r.refused(action, nil, fmt.Sprintf(`the user has not shared their %s; they can switch on %[1]q in the popup of the pillion extension (forbidden)`, what))
		b.Allow(what, true)
	}
	r.tryAll()
	r.tryInParallel()
	r.tryWindowNotices()
}

func TestActionsAfterACrash(t *testing.T) {
	r := launchedRig(t, "--profile=kept")
	r.doing = "crash"
	old := r.open(nil)
	old.refused("executeJavaScript", args{"code": "1"}, "policy is guarded")
	r.want(r.do("getRecentHistory", nil).at("count"), 0)
	cdp.Send(r.root, browser.Close, proto.Empty{})
	doortest.Await(t, r.root.Conn().Done(), "the browser's end")

	r.eventually("there is a new browser", func() bool {
		tab := decode(r.peer.Call("getActiveTab", nil).Data).at("tabId").int()
		return tab > old.id
	})
	old.refused("getSnapshot", nil, "no tab")
	r.want(r.do("createBookmark", args{"title": "Back", "url": r.site}).at("title"), "Back")
}

func TestActionsWithoutAFullBrowser(t *testing.T) {
	r := newRig(t, "shell")
	r.env = append(r.env, "CHROME_PATH=chromium-headless-shell")
	r.peer = r.controller().Accept()
	tab := shown{rig: r, id: r.do("openTab", args{"url": r.site + "/?html=" + url.QueryEscape("<h1>Here</h1>")}).at("tabId").int()}
	r.want(tab.do("getSnapshot", nil).at("items", 0, "text"), "Here")
	r.want(r.do("getActiveTab", nil).at("tabId"), tab.id)
	r.refused("getBookmarks", nil, "set CHROME_PATH to a full Chrome")
}

// TestAClaimClearsPrivateWindowsToo plants a cache on each side, and leaves only the private window open.
func TestAClaimClearsPrivateWindowsToo(t *testing.T) {
	c := newCanary(newUser(t), "--policy=full")
	inBothSides := func(script, want string) {
		for _, private := range []bool{false, true} {
			c.call("chrome_windows", args{"action": "open", "private": private})
			c.call("browser_navigate", args{"url": c.site})
			answer, _ := c.call("browser_evaluate", args{"function": script})
			c.find(answer, want)
		}
	}
	inBothSides("caches.open('planted').then(() => caches.has('planted'))", `"value":true`)
	c.call("chrome_tabs", args{"action": "close", "tab": 1})
	c.signIn(inTheView)
	inBothSides("caches.has('planted')", `"value":false`)
}
