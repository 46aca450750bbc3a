package page

import (
	"context"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/domdebugger"
	"github.com/chromedp/cdproto/runtime"

	"pillion/internal/cdp"
)

// maxAdoptions bounds the nodes handed to the page script in one look; each costs a command.
const maxAdoptions = 2000

var pointerEvents = map[string]bool{
	"click": true, "dblclick": true, "contextmenu": true, "mousedown": true, "mouseup": true,
	"pointerdown": true, "pointerup": true, "dragstart": true, "drop": true,
}

// discover tells the page script what only the browser can see under scope:
// which elements listen for the pointer, and closed shadow roots.
func (d *document) discover(ctx context.Context, scope runtime.RemoteObjectID) error {
	listeners := cdp.Send(d.session, domdebugger.GetEventListeners, domdebugger.GetEventListenersParams{
		ObjectID: scope, Depth: new(int64(-1)), Pierce: new(true),
	})
	// The markup is by far the cheapest way to learn that there is no closed root.
	markup := cdp.Send(d.session, dom.GetOuterHTML, dom.GetOuterHTMLParams{ObjectID: scope, IncludeShadowDOM: new(true)})
	if err := d.within(ctx, answerTimeout, markup.Done()); err != nil {
		return err
	}

	// A refusal means that the document has gone, which the next call will find.
	var nodes []proto.BackendNodeID
	if html, err := markup.Wait(ctx); err == nil {
		nodes = d.closedRoots(ctx, scope, strings.Count(html.OuterHTML, `<template shadowrootmode="closed"`))
	}
	found, _ := listeners.Wait(ctx)
	for _, listener := range found.Listeners {
		if pointerEvents[listener.Type] {
			nodes = append(nodes, listener.BackendNodeID)
		}
	}
	return d.adopt(ctx, nodes)
}

// closedRoots returns the closed roots under scope, unless the page script knows all that there are.
func (d *document) closedRoots(ctx context.Context, scope runtime.RemoteObjectID, count int) []proto.BackendNodeID {
	var known int
	if count == 0 || d.call(ctx, &known, "closedIn", scope) != nil || known >= count {
		return nil
	}
	// Chromium refuses to write a reply that nests too deeply, so a deep tree is read in slices.
	const slice = 60
	var roots []proto.BackendNodeID
	queue := []dom.DescribeNodeParams{{ObjectID: scope}}
	var collect func(n *proto.Node, top bool)
	collect = func(n *proto.Node, top bool) {
		if !top && n.ChildNodeCount > 0 && len(n.Children) == 0 {
			queue = append(queue, dom.DescribeNodeParams{BackendNodeID: n.BackendNodeID})
		}
		if n.ShadowRootType == proto.ShadowRootTypeClosed {
			roots = append(roots, n.BackendNodeID)
		}
		for _, inner := range append(n.Children, n.ShadowRoots...) {
			if inner.ShadowRootType != proto.ShadowRootTypeUserAgent {
				collect(inner, false)
			}
		}
	}
	for i := 0; i < len(queue) && i < maxAdoptions; i++ {
		queue[i].Depth, queue[i].Pierce = new(int64(slice)), new(true)
		reply := cdp.Send(d.session, dom.DescribeNode, queue[i])
		if d.within(ctx, answerTimeout, reply.Done()) != nil {
			break
		}
		if tree, err := reply.Wait(ctx); err == nil {
			collect(tree.Node, true)
		}
	}
	return roots
}

func (d *document) adopt(ctx context.Context, nodes []proto.BackendNodeID) error {
	// Forgetting costs only a second handing over.
	if d.adopted == nil || len(d.adopted) > 50*maxAdoptions {
		d.adopted = map[proto.BackendNodeID]bool{}
	}
	var replies []cdp.Reply[dom.ResolveNodeResult]
	for _, node := range nodes {
		if !d.adopted[node] && len(replies) < maxAdoptions {
			d.adopted[node] = true
			replies = append(replies, cdp.Send(d.session, dom.ResolveNode, dom.ResolveNodeParams{
				BackendNodeID: node, ExecutionContextID: d.context, ObjectGroup: objectGroup,
			}))
		}
	}
	if len(replies) == 0 {
		return nil
	}
	if err := d.within(ctx, answerTimeout, replies[len(replies)-1].Done()); err != nil {
		d.adopted = nil
		return err
	}
	var handles []any
	for _, reply := range replies {
		if node, err := reply.Wait(ctx); err == nil && node.Object.ObjectID != "" {
			handles = append(handles, node.Object.ObjectID)
		}
	}
	d.send("adopt", true, handles...)
	return nil
}

// adoptFrame learns which frame the iframe on a line holds.
func (d *document) adoptFrame(ctx context.Context, index int) (proto.FrameID, error) {
	element, err := d.handle(ctx, answerTimeout, "elementOn", index)
	if err != nil {
		return "", err
	}
	reply := cdp.Send(d.session, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element})
	if err := d.within(ctx, answerTimeout, reply.Done()); err != nil {
		return "", err
	}
	described, err := reply.Wait(ctx)
	if err != nil {
		return "", errGone
	}
	d.send("adoptFrame", true, element, described.Node.FrameID)
	return described.Node.FrameID, nil
}
