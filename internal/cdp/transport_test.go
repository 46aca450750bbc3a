package cdp

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// large is beyond the pipe's buffer and the WebSocket library's default limit.
var large = strings.Repeat("x", 2<<20)

func TestPipeCarriesALargeMessage(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, browser peer) {
		reply := Send(conn.Root(), echo, note{})
		browser.say(`{"id":1,"result":{"text":%q}}`, large)
		wantText(t, reply, large)
	})
}

func TestSocketCarriesALargeMessage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := websocket.Accept(w, r, nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer ws.CloseNow()
		if kind, _, err := ws.Read(r.Context()); err != nil || kind != websocket.MessageText {
			t.Errorf("got a %v, %v; Chromium takes only text", kind, err)
		}
		if err := ws.Write(r.Context(), websocket.MessageText, fmt.Appendf(nil, `{"id":1,"result":{"text":%q}}`, large)); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()

	transport, err := Dial(t.Context(), "ws://"+server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn := New(transport)
	defer conn.Close()
	wantText(t, Send(conn.Root(), echo, note{}), large)
	wantErr(t, Send(conn.Root(), echo, note{}), ErrClosed) // the server has hung up
}

// Whatever the browser writes, nothing panics and every command is settled.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"result":{"text":"\ud800"}}`,
		`{"id":1,"error":{"code":1,"message":"no"}}` + "\x00" + `{"id":1,"result":{}}`,
		`{"method":"Test.noted","params":{"text":7},"sessionId":"S"}`,
		`{"method":"Target.detachedFromTarget","params":{"sessionId":"S"}}` + "\x00" + `{"id":2}`,
		"\x00\x00{",
	} {
		f.Add([]byte(seed + "\x00"))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		_, unread := io.Pipe()
		from, to := io.Pipe()
		conn := New(Pipe(from, unread))
		defer conn.Close()
		tab := conn.Session("S")
		On(tab, noted, func(n *note) { Send(tab, echo, *n) })
		replies := []Reply[note]{Send(conn.Root(), echo, note{}), Send(tab, echo, note{})}

		if _, err := io.Copy(to, bytes.NewReader(stream)); err != nil {
			t.Fatalf("the connection ended early: %v", err)
		}
		to.Close()
		conn.wg.Wait()
		for _, reply := range replies {
			select {
			case <-reply.Done():
				_, _ = reply.Wait(t.Context())
			default:
				t.Error("a command is still pending")
			}
		}
	})
}
