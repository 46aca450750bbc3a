package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"pillion/internal/door/controller/controllertest"
)

// controller starts `pillion controller`, which dials the server that is returned. It logs to controller.log.
func (u *user) controller(args ...string) *controllertest.Server {
	server := controllertest.Listen(u.t)
	u.dial(server.URL.String(), args...)
	return server
}

// dial starts a controller, which must stop cleanly when the test ends.
func (u *user) dial(url string, args ...string) {
	cmd := u.command(append([]string{"controller", "--url", url}, args...)...)
	log, err := os.Create(filepath.Join(u.dir, "controller.log"))
	u.must(err)
	cmd.Stderr = log
	u.must(cmd.Start())
	u.t.Cleanup(func() {
		defer log.Close()
		u.must(cmd.Process.Signal(os.Interrupt))
		u.must(cmd.Wait())
	})
}

func (u *user) readFile(name string) string {
	u.t.Helper()
	content, err := os.ReadFile(filepath.Join(u.dir, name))
	u.must(err)
	return string(content)
}

// openSiteTab returns the id of a new tab that has loaded the user's site.
func (u *user) openSiteTab(peer *controllertest.Peer) int {
	u.t.Helper()
	tab, err := strconv.Atoi(u.find(peer.Call("openTab", args{"url": u.site}).Raw, `"tabId":(\d+)`))
	u.must(err)
	u.eventually("the site has loaded", func() bool {
		return strings.Contains(peer.Call("getSnapshot", args{"tabId": tab}).Raw, "Order a coffee")
	})
	return tab
}

func TestControllerAnswersAFloodAcrossACut(t *testing.T) {
	const requests, tabCount = 1100, 4
	u := newUser(t)
	u.env = []string{"WEBSOCKET_RECONNECT_DELAY=50", "WEBSOCKET_REQUEST_TIMEOUT=240000", "CONCURRENCY_MAX_QUEUE_SIZE=1100"}
	server := u.controller("--stats=stats.json")
	peer := server.Accept()
	var tabs []int
	for range tabCount {
		tabs = append(tabs, u.openSiteTab(peer))
	}

	answered := map[string]bool{}
	ask := func() {
		for i := range requests {
			if id := strconv.Itoa(i); !answered[id] {
				peer.Send(id, "executeJavaScript", args{"tabId": tabs[i%tabCount], "code": fmt.Sprintf("(window.ran ??= []).push(%d)", i)})
			}
		}
	}
	ask()
	for len(answered) < requests {
		reply := peer.Reply()
		if answered[reply.ID] || !reply.OK {
			t.Fatalf("after %d replies, got %s", len(answered), reply.Raw)
		}
		// The first server only waits. The second also asks again for all that it lacks.
		if answered[reply.ID] = true; len(answered) == 400 || len(answered) == 700 {
			peer.Lose()
			peer = server.Accept()
			u.find(peer.Next().Raw, `^{"type":"register_windows","windowIds":\[\d`)
			if len(answered) == 700 {
				ask()
			}
		}
	}

	for first, tab := range tabs {
		var want []int
		for i := first; i < requests; i += tabCount {
			want = append(want, i)
		}
		var got struct{ Result []int }
		u.must(json.Unmarshal(peer.Call("executeJavaScript", args{"tabId": tab, "code": "window.ran"}).Data, &got))
		if fmt.Sprint(got.Result) != fmt.Sprint(want) {
			t.Errorf("tab %d ran %v", tab, got.Result)
		}
	}
	u.eventually("the file shows nothing left", func() bool {
		return strings.Contains(u.readFile("stats.json"), `"validator":{"activeIds":0},"responseQueue":{"size":0}`)
	})
}

func TestControllerRefusals(t *testing.T) {
	u := newUser(t)
	u.env = []string{"LOGGING_LEVEL=debug", "LOGGING_PREFIX=[seat]", "CONCURRENCY_MAX_CONCURRENT=4"}
	peer := u.controller().Accept()
	tab := u.openSiteTab(peer)

	u.find(peer.Call("inputText", args{"tabId": tab, "nodeId": "hunter2", "text": "hunter2"}).Error, `^Validation error: nodeId: `)
	u.find(peer.Call("hunter2", nil).Error, `^Unknown action: "hunter2". Available actions: `)
	u.find(peer.Call("executeJavaScript", args{"tabId": tab, "code": "throw new Error('hunter2')"}).Error, "hunter2")

	// One runs for ever and 1,000 wait behind it.
	for i := range 1003 {
		peer.Send(strconv.Itoa(i), "executeJavaScript", args{"tabId": tab, "code": "new Promise(() => {})"})
	}
	for _, id := range []string{"1001", "1002"} {
		u.find(peer.Reply().Raw, `^{"id":"`+id+`","ok":false,"error":"Controller overloaded\.`)
	}
	peer.Write(`{"type":"stats"}`)
	answer := peer.Next()
	for answer.Type != "stats" {
		answer = peer.Next()
	}
	u.find(answer.Raw, `"concurrency":{"inFlight":1,"queued":1000,"utilization":0.25}`)

	log := u.readFile("controller.log")
	u.find(log, `(?m)^\[seat\] .*level=DEBUG.* action=openTab`)
	if strings.Contains(log, "hunter2") || strings.Contains(log, "coffee") {
		t.Errorf("the log holds content:\n%s", log)
	}
}

// The file is as upstream's README prints it, with a comment after each value.
func TestControllerSettingsForDialling(t *testing.T) {
	u := newUser(t)
	mute := controllertest.Listen(t).URL
	u.must(os.WriteFile(filepath.Join(u.dir, "controller.env"), []byte(strings.Join([]string{
		"WEBSOCKET_PROTOCOL=ws", "WEBSOCKET_HOST=127.0.0.1", "WEBSOCKET_PORT=" + mute.Port(), "WEBSOCKET_PATH=/elsewhere",
		"WEBSOCKET_CONNECTION_TIMEOUT=20", "WEBSOCKET_RECONNECT_DELAY=2", "WEBSOCKET_RECONNECT_MULTIPLIER=3",
		"WEBSOCKET_MAX_RECONNECT_DELAY=10", "WEBSOCKET_MAX_RECONNECT_ATTEMPTS=3", "LOGGING_PREFIX=[Second seat]",
	}, "    # a note (default: 1)\r\n")), 0o600))
	var log strings.Builder
	for _, wait := range []string{"2ms", "6ms", "10ms"} {
		log.WriteString(`\[Second seat\] .* cause="no answer within 20 ms" retryIn=` + wait + `\n`)
	}
	for setting, log := range map[string]string{"LOGGING_LEVEL=warn": log.String(), "LOGGING_LEVEL=error": "", "LOGGING_ENABLED=false": ""} {
		u.env = []string{setting}
		cmd := u.command("controller", "--env-file=controller.env")
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%s: got %v", setting, err)
		}
		u.find(string(out), "^"+log+".*gave up on ws://"+mute.Host+"/elsewhere after 3 attempts")
	}
}

func TestControllerSettingsForHeartbeatsAndRequests(t *testing.T) {
	u := newUser(t)
	u.env = []string{"WEBSOCKET_HEARTBEAT_INTERVAL=10", "WEBSOCKET_HEARTBEAT_TIMEOUT=20"}
	u.controller().Accept()
	u.eventually("it hangs up", func() bool { return strings.Contains(u.readFile("controller.log"), "no pong within 20 ms") })

	u = newUser(t)
	u.env = []string{"WEBSOCKET_REQUEST_TIMEOUT=1"}
	u.find(u.controller().Accept().Call("openTab", nil).Error, `^the request timed out after 1 ms.* \(timeout\)$`)
}

func TestControllerAnnouncesWindows(t *testing.T) {
	u := newUser(t)
	peer := u.controller().Accept()
	u.find(peer.Next().Raw, `^{"type":"register_windows","windowIds":\[\d+\]}`)
	until := func(text string) (frames string) {
		for !strings.Contains(frames, text) {
			frames += peer.Next().Raw + "\n"
		}
		return frames
	}

	peer.Send("create", "createWindow", nil)
	frames := until(`"id":"create"`)
	window := u.find(frames, `"window_created","windowId":(\d+)`)
	u.find(frames, `"id":"create".*"windowId":`+window)
	if focused := `{"type":"focused","windowId":` + window; !strings.Contains(frames, focused) {
		until(focused)
	}
	peer.Send("close", "closeWindow", args{"windowId": json.Number(window)})
	until(`{"type":"window_removed","windowId":` + window)
	if log := u.readFile("controller.log"); strings.Contains(log, "WARN") {
		t.Errorf("the log has:\n%s", log)
	}
}

func TestControllerDoor(t *testing.T) {
	u := newUser(t)
	base, operator := u.serve()
	address := base + "/controller"
	guest := u.find(u.run("token", "create", "guest", "--policy", "guarded"), `(?m)^\S{30,}$`)
	bearing := func(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

	for _, refused := range []struct {
		address string
		header  http.Header
		status  int
	}{
		{address, nil, http.StatusUnauthorized},
		{address, bearing("wrong"), http.StatusUnauthorized},
		{address + "?token=" + operator, http.Header{"Origin": {u.site}}, http.StatusForbidden},
	} {
		if _, status := controllertest.Dial(t, refused.address, refused.header); status != refused.status {
			t.Errorf("with %v, got %d", refused.header, status)
		}
	}

	own, _ := controllertest.Dial(t, address, bearing(operator))
	tab := u.openSiteTab(own)
	u.find(own.Call("executeJavaScript", args{"tabId": tab, "code": "document.title = 'Taken'"}).Raw, `"result":"Taken"`)
	u.find(u.run("tabs"), "Taken") // it is the caller's usual session

	limited, _ := controllertest.Dial(t, address+"?token="+guest, nil)
	if tabs := limited.Call("getTabs", nil); !tabs.OK || strings.Contains(tabs.Raw, "Taken") {
		t.Errorf("a token got %s", tabs.Raw)
	}
	u.find(limited.Call("executeJavaScript", args{"tabId": u.openSiteTab(limited), "code": "1"}).Error, "policy is guarded")

	u.run("session", "open", "kept", "--profile", "kept")
	kept, _ := controllertest.Dial(t, address+"?session=kept", bearing(operator))
	u.find(kept.Call("executeJavaScript", args{"tabId": u.openSiteTab(kept), "code": "1"}).Error, "policy is guarded")
	intruder, _ := controllertest.Dial(t, address+"?session=kept", bearing(guest))
	u.find(intruder.Call("getTabs", nil).Error, "not this token's")

	u.run("token", "revoke", "guest")
	limited.Send("late", "getTabs", nil)
	frame, err := limited.Read()
	for err == nil && frame.Type != "" {
		frame, err = limited.Read()
	}
	if websocket.CloseStatus(err) != websocket.StatusPolicyViolation {
		t.Errorf("a revoked token got %s, %v", frame.Raw, err)
	}
}

func TestControllerConsole(t *testing.T) {
	u := newUser(t)
	console := u.command("controller", "console", "--url=ws://127.0.0.1:0/controller")
	keys, err := console.StdinPipe()
	u.must(err)
	out, err := console.StdoutPipe()
	u.must(err)
	u.must(console.Start())
	screen := bufio.NewReader(out)
	var shown strings.Builder
	await := func(text string) string {
		t.Helper()
		for {
			line, err := screen.ReadString('\n')
			if shown.WriteString(line); strings.Contains(line, text) {
				return line
			} else if err != nil {
				t.Fatalf("%q is not in:\n%s", text, &shown)
			}
		}
	}

	address := u.find(await("Listening on"), `ws://\S+`)
	if _, status := controllertest.Dial(t, address, http.Header{"Origin": {u.site}}); status != http.StatusForbidden {
		t.Errorf("a web page got %d", status)
	}
	fmt.Fprintf(keys, "openTab\n%s\n\n\n", u.site) // before any controller is there
	u.dial(address)
	await(`"available": true`)
	tab := u.find(await(`"tabId": `), `\d+`)
	fmt.Fprintf(keys, `executeJavaScript {"tabId":%s,"code":"'\\x1b[2J\\x9b\\u202e>'"}`+"\n6\n%[1]s\n4\n%[1]s\nfirst\ns\n", tab)
	u.must(keys.Close())
	await(`"result": "\u001b[2J\u009b\u202e>"`)
	picture := u.find(await("savedAs"), `screenshot-\d+\.png`)
	await(`FAILED: "Validation error: nodeId: `)
	await(`"errorRate": 0.2`)

	_, err = io.Copy(&shown, screen)
	u.must(err)
	if err := console.Wait(); console.ProcessState.ExitCode() != 1 || strings.Contains(shown.String(), "base64") {
		t.Errorf("got %v after:\n%s", err, &shown)
	}
	_, err = png.Decode(strings.NewReader(u.readFile(picture)))
	u.must(err)
}
