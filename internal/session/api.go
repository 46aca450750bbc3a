package session

import (
	"context"
	"encoding/json"
	"errors"

	proto "github.com/chromedp/cdproto/cdp"

	"pillion/internal/cdp"
	"pillion/internal/op"
	"pillion/internal/outline"
	"pillion/internal/relay"
)

// unknownMethod is the code with which a browser refuses a command that it does not have.
const unknownMethod = -32601

type apiCall struct {
	API  string `json:"api"`
	Args []any  `json:"args"`
}

type apiResult struct {
	Value json.RawMessage `json:"value"`
}

// relayedCall is known only to a browser that is reached through the extension.
var relayedCall = proto.Command[apiCall, apiResult]{Method: "Pillion.call"}

// errNoAPI says why a browser's extension APIs are out of reach.
func errNoAPI(because string) *op.Error {
	return op.Errorf(op.BrowserUnavailable, "bookmarks, history and tab groups need pillion's extension, and %s", because)
}

// Chrome calls one of the browser's extension APIs, such as bookmarks.search, and decodes
// its value into result, which may be nil. Nothing in it has been masked. Where there
// is no extension, it fails with [op.BrowserUnavailable] and the reason.
func (s *Session) Chrome(ctx context.Context, api string, result any, args ...any) error {
	var h *host
	if err := s.open(ctx, true, func(_ context.Context, live *host) error { h = live; return nil }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, browserTimeout, errBrowserSilent)
	defer cancel()
	return s.chrome(ctx, h, api, result, args...)
}

func (s *Session) chrome(ctx context.Context, h *host, api string, result any, args ...any) (err error) {
	switch {
	case h.extension != nil:
		err = h.extension.Call(ctx, api, result, args...)
	case h.noExtension != nil:
		return errNoAPI(h.noExtension.Error()).WithHint("set CHROME_PATH to a full Chrome, Chromium or Edge")
	case !h.attached:
		return errNoAPI("this session's browser was started without it").WithHint("make a chrome_ operation the first call of a new session")
	case !s.guest:
		return errNoAPI("in an attached browser they are the user's own")
	default:
		var got apiResult
		if got, err = cdp.Call(ctx, h.root, relayedCall, apiCall{api, append([]any{}, args...)}); err == nil && result != nil && len(got.Value) > 0 {
			err = json.Unmarshal(got.Value, result)
		}
	}
	err = relay.Explain(err)
	switch refusal, refused := errors.AsType[*cdp.Error](err); {
	case !refused:
		return err
	case refusal.Code == unknownMethod:
		return errNoAPI("it cannot be loaded into an attached browser").WithHint("let pillion launch the browser, or use --extension")
	default:
		return op.Errorf(op.InvalidArgument, "the browser refused: %s", outline.Shorten(s.privacy.Secrets.Text(refusal.Message), 300))
	}
}
