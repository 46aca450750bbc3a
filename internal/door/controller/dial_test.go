package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"pillion/internal/door/controller/controllertest"
	"pillion/internal/door/doortest"
	"pillion/internal/op"
)

const registered = `{"type":"register_windows","windowIds":[1]}`

func TestEnvelopes(t *testing.T) {
	s := newStage(t)
	peer := s.start()
	for _, malformed := range []string{
		"", "{", "[]", "null", `{"id":1,"action":"echo"}`, `{"id":"","action":"echo"}`, `{"id":"a"}`, `{"id":"a","action":7}`,
		`{"ID":"a","Action":"echo"}`, `{"type":"novel"}`, "{\"id\":\"\xff\",\"action\":\"echo\"}",
		`{"id":"a","action":"echo","payload":"` + strings.Repeat("x", maxMessage) + `"}`,
	} {
		peer.Write(malformed)
	}
	peer.Write(`{"id":"\ud800","action":"echo"}`)
	wantFrames(t, peer, registered, `{"id":"\ud800","ok":true,"data":null}`)
	peer.Send("b", "fail", orders{Mark: "such"})
	wantFrames(t, peer, `{"id":"b","ok":false,"error":"no such (not_found)"}`)
	peer.Write(`{"type":"ping"}`)
	wantFrames(t, peer, `{"type":"pong"}`)
	if got := s.Stats().Requests; got.TotalRequests != 2 || got.ErrorRate != 0.5 {
		t.Errorf("got %+v", got)
	}
}

func TestAnIDIsInUseUntilItIsAnswered(t *testing.T) {
	s := newStage(t)
	peer := s.start()
	peer.Send("a", "hold", orders{Data: 1})
	peer.Send("a", "novel", nil)
	peer.Send("a", "hold", orders{Data: 1})
	peer.Send("b", "echo", orders{Mark: "b"})
	wantFrames(t, peer, registered, `{"id":"b","ok":true,"data":null}`)
	close(s.release)
	wantFrames(t, peer, `{"id":"a","ok":true,"data":1}`)
	peer.Send("a", "hold", orders{Data: 1}) // before the pong that acknowledges the reply
	wantFrames(t, peer, `{"id":"a","ok":true,"data":1}`)
	if got := s.ran(""); got != 2 {
		t.Errorf("it ran %d times", got)
	}
}

func TestOverloadAndStats(t *testing.T) {
	s := newStage(t)
	s.limits = Limits{MaxConcurrent: 2, MaxQueue: 3}
	peer := s.start()
	for i := range 6 {
		peer.Send(strconv.Itoa(i), "hold", orders{Lane: "tab"})
	}
	for _, id := range []string{"4", "5"} {
		if got := peer.Reply(); got.ID != id || !strings.HasPrefix(got.Error, "Controller overloaded.") {
			t.Fatalf("got %s", got.Raw)
		}
	}
	peer.Write(`{"type":"stats"}`)
	got := regexp.MustCompile(`"avgDuration":[\d.]+`).ReplaceAllString(string(peer.Next().Stats), `"avgDuration":N`)
	if want := `{"connection":"connected","requests":{"inFlight":4,"avgDuration":N,"errorRate":1,"totalRequests":6},` +
		`"concurrency":{"inFlight":1,"queued":3,"utilization":0.5},"validator":{"activeIds":4},"responseQueue":{"size":0}}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTimeouts(t *testing.T) {
	t.Run("the action's own", func(t *testing.T) {
		got := newStage(t).start().Call("hold", orders{Timeout: time.Millisecond})
		if !strings.Contains(got.Error, "timed out after 1 ms, and may have taken effect (timeout)") {
			t.Errorf("got %s", got.Raw)
		}
	})
	t.Run("the operator's", func(t *testing.T) {
		s := newStage(t)
		s.limits.Timeout = 20 * time.Millisecond
		if got := s.start().Call("hold", orders{Timeout: time.Millisecond}); !strings.Contains(got.Error, "timed out after 20 ms") {
			t.Errorf("got %s", got.Raw)
		}
	})
}

func TestWindows(t *testing.T) {
	s := newStage(t)
	peer := s.start()
	wantFrames(t, peer, registered)
	s.move(2, 1, 2)
	wantFrames(t, peer, `{"type":"window_created","windowId":2}`, `{"type":"focused","windowId":2}`)

	s.move(2, 2)
	wantFrames(t, peer, `{"type":"window_removed","windowId":1}`)

	// No listing has these, and the second is gone before the next.
	peer.Send("a", "echo", orders{Opens: 3, Data: json.RawMessage(`{"result":{"windowId":9},"tabs":[{"windowId":3}]}`)})
	wantFrames(t, peer, `{"type":"window_created","windowId":3}`, `{"id":"a","ok":true,"data":{"result":{"windowId":9},"tabs":[{"windowId":3}]}}`)
	peer.Send("b", "echo", orders{Data: json.RawMessage(`{"windowId":4}`)})
	wantFrames(t, peer, `{"type":"window_created","windowId":4}`, `{"id":"b","ok":true,"data":{"windowId":4}}`, `{"type":"window_removed","windowId":4}`)

	peer.WS.CloseNow()
	wantFrames(t, s.server.Accept(), `{"type":"register_windows","windowIds":[2,3]}`)
}

func TestRepliesAreKeptInOrder(t *testing.T) {
	s := newStage(t)
	peer := s.start()
	for _, id := range []string{"a", "b", "c"} {
		peer.Send(id, "hold", orders{Lane: "tab"})
	}
	peer.WS.Close(websocket.StatusNormalClosure, "")
	s.until("it redials", func(s Stats) bool { return s.Connection == "reconnecting" })
	close(s.release)
	s.until("the replies wait", func(s Stats) bool { return s.ResponseQueue.Size == 3 })
	wantFrames(t, s.server.Accept(), registered, `{"id":"a","ok":true,"data":null}`, `{"id":"b","ok":true,"data":null}`, `{"id":"c","ok":true,"data":null}`)
}

// Each way of cutting leaves the server with every reply once.
func TestCuts(t *testing.T) {
	cuts := map[string]func(*controllertest.Peer){
		"closed on reading a reply":  func(p *controllertest.Peer) { p.WS.Close(websocket.StatusGoingAway, "") },
		"dropped on reading a reply": func(p *controllertest.Peer) { p.WS.CloseNow() },
		"reset with a reply lost":    (*controllertest.Peer).Lose,
	}
	for name, cut := range cuts {
		for _, repeats := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, repeats %t", name, repeats), func(t *testing.T) {
				floodAndCut(t, cut, repeats)
			})
		}
	}
}

func floodAndCut(t *testing.T, cut func(*controllertest.Peer), repeats bool) {
	const requests = 300
	s := newStage(t)
	peer := s.start()
	answered := map[string]bool{}
	ask := func() {
		for i := range requests {
			if id := strconv.Itoa(i); !answered[id] {
				peer.Send(id, "echo", orders{Lane: strconv.Itoa(i % 3), Mark: id})
			}
		}
	}
	peer.Next()
	ask()
	for len(answered) < requests {
		reply := peer.Reply()
		if answered[reply.ID] || !reply.OK || s.ran(reply.ID) != 1 {
			t.Fatalf("after %d replies, got %s, which ran %d times", len(answered), reply.Raw, s.ran(reply.ID))
		}
		if answered[reply.ID] = true; len(answered)%100 == 50 {
			cut(peer)
			if peer = s.server.Accept(); repeats {
				ask()
			}
		}
	}
	peer.Call("echo", nil) // nothing else is on its way
}

// A server's library may acknowledge a reply that the server never takes from it.
func TestARepeatIsAnsweredFromMemory(t *testing.T) {
	s := newStage(t)
	peer := s.start()
	peer.Send("open", "hold", nil)
	for _, id := range []string{"a", "b", "c"} {
		peer.Send(id, "echo", orders{Mark: id, Data: id})
		peer.Reply()
	}
	peer.WS.CloseNow()
	peer = s.server.Accept()
	peer.Send("a", "echo", orders{Mark: "a", Data: "a"})
	wantFrames(t, peer, registered, `{"id":"a","ok":true,"data":"a"}`)
	peer.Send("b", "echo", orders{Mark: "b", Data: "another"})
	wantFrames(t, peer, `{"id":"b","ok":true,"data":"another"}`)
	if s.ran("a") != 1 || s.ran("b") != 2 {
		t.Errorf("a ran %d times, and b %d", s.ran("a"), s.ran("b"))
	}
}

func TestAServerThatAnswersNoWebSocketPing(t *testing.T) {
	replies := make(chan string, 3)
	deaf := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return false }})
		if err != nil {
			return
		}
		defer ws.CloseNow()
		for _, id := range []string{"a", "b"} {
			_ = ws.Write(t.Context(), websocket.MessageText, fmt.Appendf(nil, `{"id":%q,"action":"echo","payload":{"lane":"tab"}}`, id))
		}
		for _, frame, err := ws.Read(t.Context()); err == nil; _, frame, err = ws.Read(t.Context()) {
			replies <- string(frame)
		}
	}))
	defer deaf.Close()
	s := newStage(t)
	s.dial.URL.Host = deaf.Listener.Addr().String()
	s.run()
	for _, want := range []string{registered, `{"id":"a","ok":true,"data":null}`, `{"id":"b","ok":true,"data":null}`} {
		if got := doortest.Await(t, replies, want); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestHeartbeat(t *testing.T) {
	t.Run("answered", func(t *testing.T) {
		s := newStage(t)
		s.dial.HeartbeatInterval = 20 * time.Millisecond
		peer := s.start()
		for pings := 0; pings < 3; {
			if peer.Next().Raw == `{"type":"ping"}` {
				pings++
				peer.Write(`{"type":"pong"}`)
			}
		}
	})
	t.Run("ignored", func(t *testing.T) {
		s := newStage(t)
		s.dial.HeartbeatInterval, s.dial.HeartbeatLimit = time.Millisecond, 20*time.Millisecond
		s.start()
		s.server.Accept()
	})
}

func TestBackoffAndAttempts(t *testing.T) {
	var dials atomic.Int64
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch dials.Add(1) {
		case 1:
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case 3: // the count starts again
			if ws, err := websocket.Accept(w, r, nil); err == nil {
				ws.Close(websocket.StatusGoingAway, "hunter2")
			}
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer failing.Close()
	var log bytes.Buffer
	c := New(t.Context(), newPuppet(), Limits{MaxConcurrent: 1, MaxQueue: 1}, slog.New(slog.NewTextHandler(&log, nil)))
	err := c.Dial(Server{
		URL: &url.URL{Scheme: "ws", Host: failing.Listener.Addr().String(), RawQuery: "token=hunter2"}, ConnectTimeout: time.Minute,
		Delay: 2 * time.Millisecond, Multiplier: 1.5, MaxDelay: 5 * time.Millisecond, MaxAttempts: 4, HeartbeatInterval: time.Hour, HeartbeatLimit: time.Hour,
	})
	c.Close()
	waits := regexp.MustCompile(`retryIn=\S+`).FindAllString(log.String(), -1)
	if want := strings.Fields("retryIn=2ms retryIn=3ms retryIn=2ms retryIn=3ms retryIn=4.5ms retryIn=5ms"); !slices.Equal(waits, want) || dials.Load() != 7 {
		t.Errorf("got %d dials, and the log:\n%s", dials.Load(), &log)
	}
	if text := fmt.Sprint(err, &log); !strings.Contains(text, "after 4 attempts") || strings.Contains(text, "hunter2") || c.Stats().Connection != "error" {
		t.Errorf("got %s", text)
	}
}

func TestConnectTimeout(t *testing.T) {
	s := newStage(t) // whose server is never asked to accept
	s.dial.ConnectTimeout, s.dial.MaxAttempts = 10*time.Millisecond, 1
	c := New(t.Context(), s.puppet, s.limits, s.log)
	defer c.Close()
	if err := c.Dial(s.dial); err == nil || !strings.Contains(err.Error(), "no answer within 10 ms") {
		t.Errorf("got %v", err)
	}
}

func TestTheLogHoldsNoContent(t *testing.T) {
	var log bytes.Buffer
	t.Run("calls", func(t *testing.T) { // its end stops the controller
		s := newStage(t)
		s.log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		peer := s.start()
		peer.Write("hunter2")
		for _, action := range []string{"echo", "fail", "hunter2"} {
			peer.Call(action, orders{Mark: "hunter2", Data: "hunter2"})
		}
	})
	if text := log.String(); strings.Contains(text, "hunter2") || !strings.Contains(text, "action=fail code=not_found") {
		t.Errorf("got:\n%s", text)
	}
}

// logLines delivers each line of a log.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestTheLogSaysWhyThereIsNoBrowser(t *testing.T) {
	for code, told := range map[op.Code]bool{op.BrowserUnavailable: true, op.PersonHasControl: false} {
		s, log := newStage(t), make(logLines, 100)
		s.log, s.absent = slog.New(slog.NewTextHandler(log, nil)), op.Errorf(code, "the port is taken").WithHint("stop the other")
		s.start()
		var line string
		for !strings.Contains(line, "code="+string(code)) {
			line = doortest.Await(t, log, "the warning")
		}
		if strings.Contains(line, `cause="the port is taken" hint="stop the other"`) != told {
			t.Errorf("got %s", line)
		}
	}
}
