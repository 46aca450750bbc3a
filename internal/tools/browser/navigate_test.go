package browser_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"pillion/internal/guard"
	"pillion/internal/op"
	"pillion/internal/session"
)

func status(code int, body string) func(http.ResponseWriter, *http.Request) {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func redirect(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
}

func TestHistory(t *testing.T) {
	a := newAgent(t, shared, pages{"/a": `A <a href="/b">on</a>`, "/b": `B <button onclick="history.pushState(0, '', '/c')">push</button>`})
	a.open("/a")
	a.click("text=on").has(`"B"`)
	a.click("text=push").has("/c")
	a.do("navigate", "history", "back").has("/b")
	a.do("navigate", "history", "back").has(`"A"`)
	a.do("navigate", "history", "reload").has(`"A"`)
	a.do("navigate", "history", "forward").has(`"B"`)
	a.open("/b#part").has("/b#part")
	a.open("/b#part").has(`"B"`)
	a.fails(op.NotFound, "navigate", "history", "forward")
	a.do("navigate", "url", strings.TrimPrefix(a.origin, "http://")+"/a").has(`"A"`)
	a.fails(op.InvalidArgument, "navigate", "url", "http://")
	a.fails(op.InvalidArgument, "navigate")
}

func TestFailuresAreReported(t *testing.T) {
	drop := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	a := newAgent(t, shared, pages{
		"/":     `<button onclick="fetch('/500', {method: 'POST'}); fetch('/drop').catch(() => {}); null.x">Save</button><a href="/drop">Broken</a><a href="/204">Nothing</a>`,
		"/410":  status(410, "Long gone"),
		"/500":  status(500, ""),
		"/204":  status(204, ""),
		"/drop": drop,
	})
	a.open("/410").has("HTTP 410", "Long gone")
	a.open("/500").has("HTTP 500")
	a.fails(op.NavigationFailed, "navigate", "url", a.origin+"/drop").has("ERR_EMPTY_RESPONSE")
	a.open("/").lacks("ERR_")
	a.click("text=Save").has("request failed: POST", "HTTP 500", "ERR_EMPTY_RESPONSE", `page error: "TypeError`)
	a.click("text=Nothing").has("no change")
	a.open("/204").has("Save")
	a.click("text=Broken").has("could not be loaded")
}

func TestSettling(t *testing.T) {
	a := newAgent(t, shared, pages{
		"/": `<p id="p"></p><style>@keyframes turn { to { rotate: 1turn } } .spinner { animation: turn 1s infinite }</style>
			<button onclick="chain()">Chain</button><button onclick="fetch('/never')">Hang</button>
			<button onclick="$('p').innerHTML = '<div class=spinner>.</div>'; setTimeout(() => $('p').textContent = 'Computed', 400)">Spin</button>
			<button onclick="veil()">Veil</button><div id="v" style="position:fixed;inset:0" hidden></div>
			<script>async function veil() { $('v').hidden = false; await $('v').animate({opacity: [0, 1]}, 300).finished; $('v').textContent = 'Dialog' }
			async function chain() { for (let i = 0; i < 3; i++) await (await fetch('/api?' + i)).text(); $('p').textContent = 'Third answer' }</script>`,
		"/api": status(200, "ok"), "/never": hang(nil),
	})
	a.open("/")
	a.click("text=Chain").has("Third answer")
	a.click("text=Spin").has("Computed")
	a.click("text=Hang").has("still pending: GET " + a.origin + "/never")
	a.click("text=Hang").lacks("pending") // it is now known for a long poll
	a.click("text=Veil").has("Dialog")
}

func TestWaitFor(t *testing.T) {
	a := visit(t, `<p id="p">Working</p><button onclick="setTimeout(() => { $('p').innerHTML = 'All <a href=#>done</a>'; location.hash = 'end' }, 700)">Go</button>`)
	a.fails(op.Timeout, "wait_for", "textGone", "Working", "time", 0.1).has("still there")
	a.click("text=Go")
	a.do("wait_for", "text", "all done", "textGone", "Working", "url", "http://*#end")
	answer{t, op.Result{Text: a.said}}.has(`link "done"`)
	a.do("wait_for", "time", 0.05).has("waited")
	a.fails(op.InvalidArgument, "wait_for", "time", 5000)
}

func TestDialogs(t *testing.T) {
	release := make(chan struct{})
	a := newAgent(t, shared, pages{
		"/": `<button onclick="log.push(prompt('Name?', 'Untitled')); log.push(confirm('Sure?'))">Ask</button>
			<button onclick="fetch('/later').then(() => alert('Session ends soon'))">Arm</button><button onclick="onbeforeunload = (e) => e.preventDefault()">Edit</button>`,
		"/later": func(http.ResponseWriter, *http.Request) { <-release },
		"/next":  "Next page",
	})
	a.open("/")
	a.fails(op.NotFound, "handle_dialog", "accept", true)
	a.click("text=Ask").has(`prompt "Name?" value="Untitled"`)
	a.fails(op.DialogOpen, "snapshot").has("Name?", "browser_handle_dialog")
	a.do("handle_dialog", "accept", true).has(`confirm "Sure?"`)
	a.do("handle_dialog", "accept", false)
	a.js("log", `["Untitled",false]`)

	// One that opens between calls is told by the next, and does not stop a navigation.
	a.click("text=Arm")
	close(release)
	a.fails(op.DialogOpen, "wait_for", "text", "never").has("Session ends soon")
	a.do("tabs", "action", "list").has("tab 1")
	a.open("/").has("dismissed the alert")

	a.click("text=Edit")
	a.open("/next").has("whether to leave")
	a.do("handle_dialog", "accept", false)
	a.do("snapshot").has("Edit")
	a.open("/next")
	a.do("handle_dialog", "accept", true).has("Next page")
}

func TestDialogInAPopupStopsItsOpener(t *testing.T) {
	a := newAgent(t, shared, pages{"/": `<button onclick="window.open('/popup')">Open</button>`, "/popup": `<script>alert('From the popup')</script>`})
	a.open("/")
	a.click("text=Open").has("new tab 2")
	a.fails(op.DialogOpen, "wait_for", "text", "never").has("tab 2")
	a.do("handle_dialog", "accept", true, "tab", 2)
	a.do("snapshot").has("Open")
}

func TestDownloads(t *testing.T) {
	a := newAgent(t, shared, pages{
		"/": `<a href="/file">Plain</a> <a href="/file" target="_blank">Apart</a> <a download="../.env" href="data:text/plain,made">Made</a>`,
		"/file": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Disposition", `attachment; filename="ledger.csv"`)
			fmt.Fprint(w, "a,b")
		},
	})
	a.open("/")
	a.click("text=Plain").has(`download "ledger.csv" was saved`)
	a.open("/file").has("ledger (2).csv")
	a.click("text=Apart").has("ledger (3).csv")
	a.click("text=Made").has("was saved")
	saved, _ := filepath.Glob(filepath.Join(a.caller.Dir, "downloads", "[^.]*"))
	if content, _ := os.ReadFile(filepath.Join(a.caller.Dir, "downloads", "ledger.csv")); string(content) != "a,b" || len(saved) != 4 {
		t.Errorf("the file holds %q, and the folder %v", content, saved)
	}
}

func TestForbiddenAddresses(t *testing.T) {
	var reached atomic.Int32
	listener := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer listener.Close()
	addr := netip.MustParseAddrPort(listener.Listener.Addr().String())
	addresses := &guard.Addresses{}
	addresses.AddListener(addr)
	secret := filepath.Join(t.TempDir(), "secret.txt")
	if err := os.WriteFile(secret, []byte("UNSEEN"), 0o600); err != nil {
		t.Fatal(err)
	}

	// The usual rules exclude loopback from every mapping, which would lift the ban on WebSockets.
	opts := chromeOptions(t.TempDir())
	opts.Args = []string{"--host-resolver-rules=MAP *.com ~NOTFOUND"}
	a := newAgent(t, own(t, session.Config{Chrome: opts, Addresses: addresses}), pages{"/": "Home", "/to": redirect})
	for _, url := range []string{"file://" + secret, "FILE://" + secret, "view-source:" + a.origin, "chrome://version", "javascript:1", "data:text/html,x", a.origin + "/to?to=file://" + secret} {
		a.fails(op.Forbidden, "navigate", "url", url)
	}
	for _, host := range []string{"127.0.0.1", "localhost", "a.localhost", "127.1", "2130706433", "user@127.0.0.1"} {
		url := "http://" + net.JoinHostPort(host, fmt.Sprint(addr.Port())) + "/"
		a.fails(op.Forbidden, "navigate", "url", url)
		a.fails(op.Forbidden, "navigate", "url", a.origin+"/to?to="+url)
	}
	a.open("/")
	a.js(fmt.Sprintf(`async () => {
		const url = %q, end = (el) => new Promise((done) => el.onload = el.onerror = el.onmessage = done);
		open(url);
		await Promise.allSettled([
			fetch(url, {mode: 'no-cors'}), fetch('/to?to=' + url, {mode: 'no-cors'}), end(Object.assign(new Image(), {src: url})),
			end(document.body.appendChild(Object.assign(document.createElement('iframe'), {src: url}))),
			end(new Worker(URL.createObjectURL(new Blob(['fetch("' + url + '").finally(() => postMessage(0))'])))),
			end(new WebSocket(url)),
		]);
		return 'tried';
	}`, listener.URL), `"tried"`)
	if n := reached.Load(); n > 0 || strings.Contains(a.said, "UNSEEN") {
		t.Errorf("the listener got %d requests; the answers were:\n%s", n, a.said)
	}
}

func TestEvaluate(t *testing.T) {
	a := visit(t, `<button>Go</button>`)
	for source, want := range map[string]string{
		"1 + 1":                                  "2",
		"() => ({b: [1, null], a: ''})":          `{"b":[1,null],"a":""}`,
		"async function () { return 'x' }":       `"x"`,
		"const n = await Promise.resolve(3); n":  "3",
		"Promise.resolve(4)":                     "4",
		"{a: 1}":                                 `{"a":1}`,
		"void 0":                                 "undefined",
		"NaN":                                    `"NaN"`,
		"'half \\ud83d'":                         "\"half \ufffd\"",
		"[document.body, new Set([1n]), window]": `["[body]",["1"],"[Window]"]`,
		"() => { const o = {}; return o.o = o }": `{"o":"[circular]"}`,
	} {
		a.do("evaluate", "function", source).is(want)
	}
	a.do("evaluate", "function", "(el) => el.textContent = 'Went'", "target", "@1").has(`"Went"`, `button "Went"`)
	a.fails(op.ScriptError, "evaluate", "function", "() => { throw new Error('boom') }").has("boom")
	a.fails(op.ScriptError, "evaluate", "function", "(((").has("SyntaxError")
	a.do("evaluate", "function", "'x '.repeat(99999)").has("more bytes")
}

func TestConsoleAndNetworkAreBounded(t *testing.T) {
	a := newAgent(t, shared, pages{"/": `<script>console.warn('%cstyled %s', 'color:red', 'word', {a: 1})</script>`, "/api": status(200, `{"ok":true}`)})
	a.open("/")
	a.do("console_messages", "level", "warning").has(`warning "styled word {a: 1}"`)
	a.value(`fetch('/api', {method: 'POST', body: 'sent'}).then((r) => r.text()).then(() => fetch('/missing'))`)
	a.do("network_requests").has("2 POST "+a.origin+"/api fetch 200", "404")
	a.do("network_requests", "failed", true).lacks("/api")
	a.do("network_requests", "id", 2).has("sent", `{"ok":true}`, "Content-Type")

	a.value(`for (let i = 0; i < 2000; i++) console.log('line', i)`)
	a.do("console_messages").has("line 1999", "no longer kept")
	a.do("console_messages", "filter", "line 3").lacks(`"line 3`)
	a.value(`Promise.all(Array.from({length: 520}, (_, i) => fetch('/api?' + i).then((r) => r.text()))).then(() => 0)`)
	a.do("network_requests").has("no longer kept")
	a.fails(op.NotFound, "network_requests", "id", 2)
}
