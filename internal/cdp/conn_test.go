package cdp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type note struct {
	Text string `json:"text"`
}

var (
	echo  = proto.Command[note, note]{Method: "Test.echo"}
	noted = proto.Event[note]{Method: "Test.noted"}
)

// A peer plays the browser at the other end of an unbuffered pipe.
type peer struct {
	Transport
	t *testing.T
}

// converse runs a test in a bubble, where a wait that nothing can end fails at once.
func converse(t *testing.T, test func(t *testing.T, conn *Conn, browser peer)) {
	synctest.Test(t, func(t *testing.T) {
		commands, toBrowser := io.Pipe()
		replies, toConn := io.Pipe()
		conn := New(Pipe(replies, toBrowser))
		defer conn.Close()
		test(t, conn, peer{Pipe(commands, toConn), t})
	})
}

func (p peer) expect(format string, args ...any) {
	p.t.Helper()
	got, err := p.Read()
	if want := fmt.Sprintf(format, args...); err != nil || string(got) != want {
		p.t.Fatalf("the browser got %s, %v\nwant %s", got, err, want)
	}
}

func (p peer) say(format string, args ...any) {
	p.t.Helper()
	if err := p.Write(fmt.Appendf(nil, format, args...)); err != nil {
		p.t.Fatal(err)
	}
}

func wantText(t *testing.T, reply Reply[note], want string) {
	t.Helper()
	if got, err := reply.Wait(t.Context()); err != nil || got.Text != want {
		t.Errorf("got %.80q, %v; want %.80q", got.Text, err, want)
	}
}

func wantErr(t *testing.T, reply Pending, want error) {
	t.Helper()
	if err := reply.Err(t.Context()); !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestPipelinedCommandsKeepTheirOrderAndTheirReplies(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, browser peer) {
		replies := make([]Reply[note], 500)
		for i := range replies { // nobody is reading yet
			replies[i] = Send(conn.Root(), echo, note{fmt.Sprint(i)})
		}
		for i := range replies {
			browser.expect(`{"id":%d,"method":"Test.echo","params":{"text":"%d"}}`, i+1, i)
		}
		for i := range slices.Backward(replies) {
			browser.say(`{"id":%d,"result":{"text":"%d"}}`, i+1, i)
		}
		for i, reply := range replies {
			wantText(t, reply, fmt.Sprint(i))
		}
	})
}

func TestAReplyFollowsTheEventsBeforeIt(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, browser peer) {
		var seen []string
		On(conn.Root(), noted, func(n *note) {
			time.Sleep(time.Second) // virtual: a reply that could overtake would
			seen = append(seen, n.Text)
		})
		reply := Send(conn.Root(), echo, note{})
		browser.say(`{"method":"Test.noted","params":{"text":"a"}}`)
		browser.say(`{"method":"Test.noted","params":{"text":"for another"},"sessionId":"S"}`)
		browser.say(`{"method":"Test.noted","params":{"text":"b"}}` + "\x00" + `{"id":1,"result":{}}`)
		wantErr(t, reply, nil)
		if !slices.Equal(seen, []string{"a", "b"}) {
			t.Errorf("before the reply, saw %q", seen)
		}
	})
}

func TestAHandlerCanSubscribeAndSend(t *testing.T) {
	converse(t, func(_ *testing.T, conn *Conn, browser peer) {
		On(conn.Root(), noted, func(*note) {
			tab := conn.Session("S")
			On(tab, noted, func(n *note) { Send(tab, echo, *n) })
		})
		browser.say(`{"method":"Test.noted"}` + "\x00" + `{"method":"Test.noted","params":{"text":"first"},"sessionId":"S"}`)
		browser.expect(`{"id":1,"method":"Test.echo","params":{"text":"first"},"sessionId":"S"}`)
	})
}

func TestDetachFailsOnlyThatSession(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, browser peer) {
		gone, other := conn.Session("gone"), conn.Session("other")
		On(gone, noted, func(*note) { t.Error("an event reached a detached session") })
		answered, pending, unaffected := Send(gone, echo, note{}), Send(gone, echo, note{}), Send(other, echo, note{})
		browser.say(`{"id":1,"result":{"text":"in time"},"sessionId":"gone"}`)
		browser.say(`{"method":"Target.detachedFromTarget","params":{"sessionId":"gone"}}`)
		browser.say(`{"id":2,"result":{"text":"late"},"sessionId":"gone"}`)
		browser.say(`{"method":"Test.noted","sessionId":"gone"}`)
		browser.say(`{"id":3,"result":{"text":"still here"},"sessionId":"other"}`)

		wantText(t, answered, "in time")
		wantErr(t, pending, ErrDetached)
		wantText(t, unaffected, "still here")
		wantErr(t, Send(gone, echo, note{}), ErrDetached)
	})
}

func TestTheEndOfTheConnectionFailsEveryCommand(t *testing.T) {
	for name, end := range map[string]func(*Conn, peer){
		"closed here":  func(conn *Conn, _ peer) { conn.Close() },
		"closed there": func(_ *Conn, browser peer) { browser.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			converse(t, func(t *testing.T, conn *Conn, browser peer) {
				pending := Send(conn.Session("S"), echo, note{})
				synctest.Wait() // until the writer is stuck on the pipe
				end(conn, browser)
				<-conn.Done()
				wantErr(t, pending, ErrClosed)
				wantErr(t, Send(conn.Root(), echo, note{}), ErrClosed)
			})
		})
	}
}

func TestARefusalNamesTheCommand(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, browser peer) {
		accepted, refused := Send(conn.Root(), echo, note{}), Send(conn.Root(), echo, note{})
		browser.say(`{"id":1,"result":{}}`)
		browser.say(`{"id":2,"error":{"code":-32000,"message":"No node"}}`)
		err := WaitAll(t.Context(), accepted, refused)
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Code != -32000 || err.Error() != "Test.echo: No node" {
			t.Errorf("got %#v", err)
		}
	})
}

func TestCallEndsWithItsContext(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, browser peer) {
		cause := errors.New("too slow")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, cause)
		defer cancel()
		for _, text := range []string{"unanswered", "never sent"} {
			if _, err := Call(ctx, conn.Root(), echo, note{text}); !errors.Is(err, cause) {
				t.Errorf("%s: got %v", text, err)
			}
		}
		Send(conn.Root(), echo, note{"next"})
		browser.expect(`{"id":1,"method":"Test.echo","params":{"text":"unanswered"}}`)
		browser.expect(`{"id":2,"method":"Test.echo","params":{"text":"next"}}`)
	})
}

func TestOddMessagesDoNotEndTheConnection(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, browser peer) {
		reply := Send(conn.Root(), echo, note{})
		browser.say(`not JSON`)
		browser.say(`{"id":99,"result":{}}`)
		browser.say(`{"id":1,"result":{"unknown":1,"text":"a\ud83db\ud83d\ude00"}}`)
		wantText(t, reply, "a\ufffdb😀")
	})
}

func TestEmptyScriptArgumentsAreSent(t *testing.T) {
	converse(t, func(_ *testing.T, conn *Conn, browser peer) {
		send := proto.Command[runtime.CallArgument, note]{Method: "Test.argument"}
		for i, value := range []string{`""`, `[]`, `{}`, `null`} {
			Send(conn.Root(), send, runtime.CallArgument{Value: jsontext.Value(value)})
			browser.expect(`{"id":%d,"method":"Test.argument","params":{"value":%s}}`, i+1, value)
		}
	})
}

func TestCommandsThatCannotBeSentFailAtOnce(t *testing.T) {
	converse(t, func(t *testing.T, conn *Conn, _ peer) {
		if Send(conn.Root(), proto.Command[float64, note]{Method: "Test.number"}, math.NaN()).Err(t.Context()) == nil {
			t.Error("NaN was encoded")
		}
		for range maxPending {
			Send(conn.Root(), echo, note{})
		}
		wantErr(t, Send(conn.Root(), echo, note{}), errOverloaded)
	})
}
