package chrome

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"pillion/internal/cdp"
)

const attachTimeout = 15 * time.Second

// Attach connects to a running browser and changes nothing in it. The endpoint
// is a ws: or http: URL, host:port, or a port on this machine. Errors name only
// its host, since the rest may be a credential.
func Attach(ctx context.Context, endpoint string) (*Browser, error) {
	u, err := parseEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	b := new(Browser)
	if b.scratch, err = newScratch(os.TempDir()); err != nil {
		return nil, err
	}
	b.onClose(b.scratch.remove)
	if err := b.attach(ctx, u); err != nil {
		b.Close()
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, fmt.Errorf("attach to %s: %w; start the browser with --remote-debugging-port and a --user-data-dir of its own", u.Host, err)
	}
	return b, nil
}

func (b *Browser) attach(ctx context.Context, u *url.URL) (err error) {
	if strings.HasPrefix(u.Scheme, "http") {
		if u, err = debuggerURL(ctx, u); err != nil {
			return err
		}
	}
	transport, err := cdp.Dial(ctx, u.String())
	if err != nil {
		return err
	}
	b.Conn = cdp.New(transport)
	b.onClose(b.Conn.Close)
	return b.greet(ctx)
}

func parseEndpoint(endpoint string) (*url.URL, error) {
	if _, err := strconv.ParseUint(endpoint, 10, 16); err == nil {
		endpoint = "127.0.0.1:" + endpoint
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "http://" + endpoint
	}
	if u, err := url.Parse(endpoint); err == nil && u.Hostname() != "" {
		switch u.Scheme {
		case "http", "https", "ws", "wss":
			return u, nil
		}
	}
	return nil, errors.New("a browser's endpoint must be a port, host:port, or an http: or ws: URL")
}

// debuggerURL asks a browser's HTTP endpoint for its WebSocket.
func debuggerURL(ctx context.Context, endpoint *url.URL) (*url.URL, error) {
	var version struct {
		URL string `json:"webSocketDebuggerUrl"`
	}
	if err := getJSON(ctx, endpoint.JoinPath("json", "version").String(), &version); err != nil {
		return nil, fmt.Errorf("read /json/version: %w", err)
	}
	u, err := url.Parse(version.URL)
	if err != nil || u.Host == "" {
		return nil, errors.New("/json/version names no debugger URL")
	}
	return u, nil
}
