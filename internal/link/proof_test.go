package link

import (
	"context"
	"errors"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"pillion/extension"
	"pillion/internal/op"
)

const (
	testSecret = "secret"
	testCode   = "code"
	welcomed   = websocket.StatusCode(0)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// paired returns a listener that has a secret, and a code on offer.
func paired(t *testing.T, c Config) *Listener {
	c.Home = t.TempDir()
	l := must(Listen(t.Context(), c))
	t.Cleanup(l.Close)
	change(t, l, func(r *record) {
		r.Secret, r.Port, r.Offer = testSecret, l.Port(), offer{Key: testCode, Expires: time.Now().Add(time.Hour)}
	})
	return l
}

func change(t *testing.T, l *Listener, how func(*record)) {
	if err := l.folder.update(t.Context(), how); err != nil {
		t.Fatal(err)
	}
}

// shake plays the extension, with a transcript that alter may change before it is signed.
func shake(t *testing.T, l *Listener, key string, alter func(*transcript)) (*websocket.Conn, websocket.StatusCode) {
	t.Helper()
	ctx := t.Context()
	conn, _, err := websocket.Dial(ctx, "ws://"+l.address.String(), &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {extension.Origin}}}) //nolint:bodyclose // the library owns the body
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.CloseNow() })
	var said struct{ Challenge, Proof string }
	_ = wsjson.Read(ctx, conn, &said)
	ours := transcript{hello{Version: version, Dialled: time.Now().UnixMilli(), Nonce: "n"}, l.Port(), said.Challenge}
	alter(&ours)
	ours.Proof = ours.sign(key, "extension")
	_ = wsjson.Write(ctx, conn, ours.hello)
	if err := wsjson.Read(ctx, conn, &said); err != nil {
		return conn, websocket.CloseStatus(err)
	}
	if said.Proof != ours.sign(key, "pillion") {
		t.Errorf("pillion's proof is %q", said.Proof)
	}
	return conn, welcomed
}

func asIs(*transcript)      {}
func pairing(t *transcript) { t.Pairing = true }

func TestHandshake(t *testing.T) {
	l := paired(t, Config{})
	for name, c := range map[string]struct {
		key   string
		alter func(*transcript)
		want  websocket.StatusCode
	}{
		"the secret":                     {testSecret, asIs, welcomed},
		"another secret":                 {"guess", asIs, statusUnknown},
		"the code as the secret":         {testCode, asIs, statusUnknown},
		"the secret as the code":         {testSecret, pairing, statusBadCode},
		"another connection's challenge": {testSecret, func(t *transcript) { t.challenge = "earlier" }, statusUnknown},
		"another port":                   {testSecret, func(t *transcript) { t.port++ }, statusUnknown},
		"dialled before pillion was up":  {testSecret, func(t *transcript) { t.Dialled = l.opened.UnixMilli() - 1 }, websocket.StatusTryAgainLater},
		"another version":                {testSecret, func(t *transcript) { t.Version++ }, statusVersion},
		"too long":                       {testSecret, func(t *transcript) { t.Nonce = strings.Repeat("n", maxHello) }, websocket.StatusMessageTooBig},
	} {
		if _, got := shake(t, l, c.key, c.alter); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}

	must(l.folder.Unpair(t.Context()))
	for _, alter := range []func(*transcript){asIs, pairing} {
		if _, got := shake(t, l, "", alter); got == welcomed {
			t.Error("with no pairing, the empty key is taken")
		}
	}
}

func TestHostAndOrigin(t *testing.T) {
	l := paired(t, Config{})
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"", extension.Origin, http.StatusOK},
		{"", "", http.StatusForbidden},
		{"", "null", http.StatusForbidden},
		{"", "http://" + l.address.String(), http.StatusForbidden},
		{"", extension.Origin + "a", http.StatusForbidden},
		{"rebound.example", extension.Origin, http.StatusForbidden},
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodHead, "http://"+l.address.String(), nil))
		request.Host, request.Close = c.host, true
		request.Header.Set("Origin", c.origin)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%+v: got %s", c, response.Status)
		}
	}
}

func TestCodeWorksOnce(t *testing.T) {
	l := paired(t, Config{})
	for _, want := range []websocket.StatusCode{welcomed, statusBadCode} {
		if _, got := shake(t, l, testCode, pairing); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if _, got := shake(t, l, testSecret, asIs); got != statusUnknown {
		t.Errorf("the earlier secret got %v", got)
	}
	if mode := must(os.Stat(l.folder.file())).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file's mode is %v", mode)
	}
}

func TestPairEnds(t *testing.T) {
	for want, spoil := range map[op.Code]func(l *Listener){
		op.Timeout:   func(l *Listener) { change(t, l, func(r *record) { r.Offer.Expires = time.Now() }) },
		op.Cancelled: func(l *Listener) { must(l.folder.Unpair(t.Context())) },
		op.Forbidden: func(l *Listener) {
			for range maxAttempts {
				shake(t, l, "guess", pairing)
			}
		},
	} {
		l := paired(t, Config{})
		err := Pair(t.Context(), l.config, func(code string, portTaken bool) {
			spoil(l)
			_, key, _ := strings.Cut(code, "-")
			if _, got := shake(t, l, strings.ReplaceAll(key, "-", ""), pairing); got != statusBadCode || !portTaken {
				t.Errorf("%s: the code got %v; portTaken = %v", want, got, portTaken)
			}
		})
		if !op.HasCode(err, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestGivingUpWithdrawsTheCodeAndKeepsThePairing(t *testing.T) {
	l := paired(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := Pair(ctx, l.config, func(string, bool) { cancel() })
	if r := must(l.folder.read()); !op.HasCode(err, op.Cancelled) || r.Offer.Key != "" || r.Secret != testSecret {
		t.Errorf("got %v and %+v", err, r)
	}
}

func TestSilentExtensionIsDropped(t *testing.T) {
	l := paired(t, Config{Heartbeat: 300 * time.Millisecond})
	conn, _ := shake(t, l, testSecret, asIs)
	_ = conn.Write(t.Context(), websocket.MessageText, []byte("{}"))
	link := must(l.Await(t.Context()))
	if _, answer, _ := conn.Read(t.Context()); string(answer) != "[]" {
		t.Errorf("the heartbeat got %q", answer)
	}
	if err := link.Call(t.Context(), "state", nil); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}

// Each message wakes the browser's network service and its service worker, so none is sent for nothing.
func TestABurstOfCallsLeavesNoEmptyMessage(t *testing.T) {
	l := paired(t, Config{})
	conn, _ := shake(t, l, testSecret, asIs)
	_ = conn.Write(t.Context(), websocket.MessageText, []byte("{}"))
	link := must(l.Await(t.Context()))
	_, _, _ = conn.Read(t.Context()) // the heartbeat's answer
	const burst = 3
	for range 200 {
		for range burst {
			link.Send("state")
		}
		for got := 0; got < burst; {
			var calls []any
			if err := wsjson.Read(t.Context(), conn, &calls); err != nil || len(calls) == 0 {
				t.Fatalf("a message held %d calls: %v", len(calls), err)
			}
			got += len(calls)
		}
	}
}

func TestErrorsNameTheNextStep(t *testing.T) {
	l := paired(t, Config{})
	want := func(err error, text string) {
		t.Helper()
		if !op.HasCode(err, op.BrowserUnavailable) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := l.Await(late)
	want(err, "press Connect")
	_, err = Listen(t.Context(), l.config)
	want(err, "pillion stop")

	change(t, l, func(r *record) { r.Port++ })
	_, err = l.Await(late)
	want(err, "PILLION_EXTENSION_PORT")

	change(t, l, func(r *record) { r.Version++ })
	_, err = l.Await(late)
	want(err, "pillion extension unpair")
	must(l.folder.Unpair(t.Context()))
	_, err = l.Await(late)
	want(err, "no browser is paired")
}
