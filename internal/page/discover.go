package page

import (
	"context"
	"errors"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/domdebugger"
	"github.com/chromedp/cdproto/runtime"

	"pillion/internal/cdp"
)

// maxAdoptions bounds the nodes handed to the page script in one look; each costs a command.
const maxAdoptions = 10_000

var pointerEvents = map[string]bool{
	"click": true, "dblclick": true, "contextmenu": true, "mousedown": true, "mouseup": true,
	"pointerdown": true, "pointerup": true, "dragstart": true, "drop": true,
}

// A scope is the element around what the next walk visits.
type scope struct {
	node proto.BackendNodeID
	// handle belongs to the page's world: listing the listeners under a handle
	// of an isolated world corrupts the renderer's memory.
	handle runtime.RemoteObjectID
	// cheap says that little is lost by a search of it that turns out not to be needed.
	cheap bool
}

// cheapMarkup is the most markup, in bytes, of a scope that is cheap.
const cheapMarkup = 32 << 10

// A survey is a search of the scope that has been sent.
type survey struct {
	listeners cdp.Reply[domdebugger.GetEventListenersResult]
	// The markup is by far the cheapest way to learn that there is no closed root.
	markup cdp.Reply[dom.GetOuterHTMLResult]
}

func (d *document) survey() *survey {
	return &survey{
		cdp.Send(d.session, domdebugger.GetEventListeners, domdebugger.GetEventListenersParams{ObjectID: d.scope.handle, Depth: new(int64(-1)), Pierce: new(true)}),
		cdp.Send(d.session, dom.GetOuterHTML, dom.GetOuterHTMLParams{BackendNodeID: d.scope.node, IncludeShadowDOM: new(true)}),
	}
}

// rescope makes an element of the page script's the document's scope.
func (d *document) rescope(ctx context.Context, element runtime.RemoteObjectID) error {
	if d.scope.handle != "" {
		cdp.Send(d.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: d.scope.handle})
	}
	var err error
	// In no group, the listeners come without handles on their functions.
	d.scope.node, d.scope.handle, err = d.inPageWorld(ctx, element, "")
	return err
}

// inPageWorld returns the node behind a handle, and a handle on it in the page's own world.
func (d *document) inPageWorld(ctx context.Context, element runtime.RemoteObjectID, group string) (proto.BackendNodeID, runtime.RemoteObjectID, error) {
	described, err := command(ctx, d, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element})
	if err != nil {
		return 0, "", err
	}
	resolved, err := command(ctx, d, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: described.Node.BackendNodeID, ObjectGroup: group})
	if err != nil {
		return 0, "", err
	}
	return described.Node.BackendNodeID, resolved.Object.ObjectID, nil
}

// discover walks the document, having told the page script what only the browser
// can see in the scope: which elements listen for the pointer, and closed shadow roots.
// One that has just been walked is walked again only if there was something to tell.
// The survey is nil unless it has been sent ahead.
func (d *document) discover(ctx context.Context, how care, s *survey, walked bool) error {
	if s == nil {
		s = d.survey()
	}
	nodes, err := d.newListeners(ctx, s.listeners)
	// There seldom is a closed root, so the walk goes ahead while the markup is on its way.
	if err == nil && (len(nodes) > 0 || !walked) {
		err = d.walk(ctx, how, nodes)
	}
	if err != nil {
		return err
	}
	html, _ := s.markup.Wait(ctx) // it is refused if the scope has gone, and the next look has another
	d.scope.cheap = len(html.OuterHTML) <= cheapMarkup
	roots := d.closedRoots(ctx, strings.Count(html.OuterHTML, `<template shadowrootmode="closed"`))
	if len(roots) == 0 {
		return nil
	}
	return d.walk(ctx, how, roots)
}

// newListeners returns the nodes that listen for the pointer and have not been handed over.
func (d *document) newListeners(ctx context.Context, reply cdp.Reply[domdebugger.GetEventListenersResult]) ([]proto.BackendNodeID, error) {
	found, err := resultOf(ctx, d, reply, answerTimeout)
	if err != nil && !errors.Is(err, errGone) {
		return nil, err
	}
	var nodes []proto.BackendNodeID
	for _, listener := range found.Listeners {
		if pointerEvents[listener.Type] && d.isNew(listener.BackendNodeID, len(nodes)) {
			nodes = append(nodes, listener.BackendNodeID)
		}
	}
	if len(nodes) > 0 && d.sharesProcess() {
		return d.own(ctx, nodes)
	}
	return nodes, nil
}

// isNew reports whether a node should be handed over, in addition to so many, and remembers that it was.
func (d *document) isNew(node proto.BackendNodeID, besides int) bool {
	// Forgetting costs only a second handing over.
	if d.adopted == nil || len(d.adopted) > 10*maxAdoptions {
		d.adopted = map[proto.BackendNodeID]bool{}
	}
	if d.adopted[node] || besides >= maxAdoptions {
		return false
	}
	d.adopted[node] = true
	return true
}

// sharesProcess reports whether another of the tab's documents is in d's process.
func (d *document) sharesProcess() bool {
	d.tab.mu.Lock()
	defer d.tab.mu.Unlock()
	for _, f := range d.tab.frames {
		if f.doc != d && (f.doc == nil || f.doc.session == d.session) {
			return true
		}
	}
	return false
}

// own drops the nodes of child frames, whose listeners come with their parent's. A node
// keeps the prototypes of the first frame to touch it, and its own would not know it.
func (d *document) own(ctx context.Context, nodes []proto.BackendNodeID) ([]proto.BackendNodeID, error) {
	handles, err := d.resolveAll(ctx, nodes, 0)
	// A handle starts with the id of its context.
	prefix := string(d.scope.handle[:strings.LastIndexByte(string(d.scope.handle), '.')+1])
	var own []proto.BackendNodeID
	for i, handle := range handles {
		if strings.HasPrefix(string(handle), prefix) {
			own = append(own, nodes[i])
		}
	}
	return own, err
}

// resolveAll returns a handle for each node, empty if it has gone. A zero world means the page's own.
func (d *document) resolveAll(ctx context.Context, nodes []proto.BackendNodeID, world runtime.ExecutionContextID) ([]runtime.RemoteObjectID, error) {
	d.holding = d.holding || len(nodes) > 0
	replies := make([]cdp.Reply[dom.ResolveNodeResult], len(nodes))
	for i, node := range nodes {
		replies[i] = cdp.Send(d.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: node, ExecutionContextID: world, ObjectGroup: objectGroup})
	}
	handles := make([]runtime.RemoteObjectID, len(nodes))
	for i, reply := range replies {
		if node, err := resultOf(ctx, d, reply, answerTimeout); err == nil {
			handles[i] = node.Object.ObjectID
		} else if !errors.Is(err, errGone) {
			d.adopted = nil
			return nil, err
		}
	}
	return handles, nil
}

// closedRoots returns the closed roots in the scope, unless the page script knows all that there are.
func (d *document) closedRoots(ctx context.Context, count int) []proto.BackendNodeID {
	var known int
	if count == 0 || d.call(ctx, &known, "closedInScope") != nil || known >= count {
		return nil
	}
	// Chromium refuses to write a reply that nests too deeply, so a deep tree is read in slices.
	const slice = 60
	var roots []proto.BackendNodeID
	queue := []dom.DescribeNodeParams{{BackendNodeID: d.scope.node}}
	var collect func(n *proto.Node, top bool)
	collect = func(n *proto.Node, top bool) {
		if !top && n.ChildNodeCount > 0 && len(n.Children) == 0 {
			queue = append(queue, dom.DescribeNodeParams{BackendNodeID: n.BackendNodeID})
		}
		if n.ShadowRootType == proto.ShadowRootTypeClosed && d.isNew(n.BackendNodeID, len(roots)) {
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
		tree, err := command(ctx, d, dom.DescribeNode, queue[i])
		if err != nil {
			break
		}
		collect(tree.Node, true)
	}
	return roots
}

// adoptFrame learns which frame the iframe on a line holds.
func (d *document) adoptFrame(ctx context.Context, index int) (proto.FrameID, error) {
	element, err := d.handle(ctx, "elementOn", index)
	if err != nil {
		return "", err
	}
	described, err := command(ctx, d, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element})
	if err != nil {
		return "", err
	}
	d.send("adoptFrame", true, element, described.Node.FrameID)
	return described.Node.FrameID, nil
}
