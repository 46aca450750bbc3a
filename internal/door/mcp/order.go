package mcp

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pillion/internal/op"
)

// An ordered transport gives each tool call a place as it is read. The SDK runs
// calls in goroutines of their own, where a click could overtake the typing before it.
type ordered struct {
	sdk.Transport
	sdk.Connection
	queue op.Queue

	mu     sync.Mutex
	byID   map[jsonrpc.ID]*sdk.RequestExtra
	places map[*sdk.RequestExtra]op.Place
}

type orderedKey struct{}

// inOrder wraps a transport, and returns the context in which its calls find their places.
func inOrder(ctx context.Context, t sdk.Transport) (context.Context, sdk.Transport) {
	o := &ordered{Transport: t, byID: map[jsonrpc.ID]*sdk.RequestExtra{}, places: map[*sdk.RequestExtra]op.Place{}}
	return context.WithValue(ctx, orderedKey{}, o), o
}

func (o *ordered) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	o.Connection, err = o.Transport.Connect(ctx)
	return o, err
}

func (o *ordered) Read(ctx context.Context) (jsonrpc.Message, error) {
	msg, err := o.Connection.Read(ctx)
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() && req.Method == "tools/call" {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.byID[req.ID] == nil {
			extra := &sdk.RequestExtra{}
			req.Extra, o.byID[req.ID], o.places[extra] = extra, extra, o.queue.Join()
		}
	}
	return msg, err
}

// Write frees the place of a call that is answered, since the SDK refuses some without calling the tool.
func (o *ordered) Write(ctx context.Context, msg jsonrpc.Message) error {
	if response, ok := msg.(*jsonrpc.Response); ok {
		o.mu.Lock()
		if extra := o.byID[response.ID]; extra != nil {
			o.places[extra].Leave()
			delete(o.places, extra)
			delete(o.byID, response.ID)
		}
		o.mu.Unlock()
	}
	return o.Connection.Write(ctx, msg)
}

// awaitPlace waits until the calls that came earlier on the connection have been admitted.
func awaitPlace(ctx context.Context, req *sdk.CallToolRequest) context.Context {
	o, ok := ctx.Value(orderedKey{}).(*ordered)
	if !ok {
		return ctx
	}
	o.mu.Lock()
	place, ok := o.places[req.Extra]
	o.mu.Unlock()
	if !ok || place.Wait(ctx) != nil {
		return ctx
	}
	return op.WithAdmission(ctx, place.Leave)
}
