package page

import (
	"context"
	"errors"
	"math"

	"github.com/chromedp/cdproto/dom"
)

// A point is in CSS pixels, from the corner of some viewport.
type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// A projection maps one plane to another, as any CSS transform does. It is a 3×3 matrix, by rows.
type projection [9]float64

var identity = projection{1, 0, 0, 0, 1, 0, 0, 0, 1}

// onto returns the projection that takes a rectangle at the origin to a quad, whose corners run clockwise from the top left.
func onto(width, height float64, q [8]float64) projection {
	dx1, dx2, dx3 := q[2]-q[4], q[6]-q[4], q[0]-q[2]+q[4]-q[6]
	dy1, dy2, dy3 := q[3]-q[5], q[7]-q[5], q[1]-q[3]+q[5]-q[7]
	det := dx1*dy2 - dx2*dy1
	g, h := (dx3*dy2-dx2*dy3)/det, (dx1*dy3-dx3*dy1)/det
	return projection{
		(q[2] - q[0] + g*q[2]) / width, (q[6] - q[0] + h*q[6]) / height, q[0],
		(q[3] - q[1] + g*q[3]) / width, (q[7] - q[1] + h*q[7]) / height, q[1],
		g / width, h / height, 1,
	}
}

func (m projection) apply(p point) point {
	w := m[6]*p.X + m[7]*p.Y + m[8]
	return point{(m[0]*p.X + m[1]*p.Y + m[2]) / w, (m[3]*p.X + m[4]*p.Y + m[5]) / w}
}

// inverse is the adjugate: a projection's scale does not matter.
func (m projection) inverse() projection {
	return projection{
		m[4]*m[8] - m[5]*m[7], m[2]*m[7] - m[1]*m[8], m[1]*m[5] - m[2]*m[4],
		m[5]*m[6] - m[3]*m[8], m[0]*m[8] - m[2]*m[6], m[2]*m[3] - m[0]*m[5],
		m[3]*m[7] - m[4]*m[6], m[1]*m[6] - m[0]*m[7], m[0]*m[4] - m[1]*m[3],
	}
}

func (p point) finite() bool { return !math.IsNaN(p.X+p.Y) && !math.IsInf(p.X+p.Y, 0) }

// placement returns the projection from d's viewport to that of the outermost
// frame in its parent's process, which is how Chromium reports a box. It
// returns false if the frame is not drawn.
func (d *document) placement(ctx context.Context) (projection, bool, error) {
	var size Size
	if err := d.call(ctx, &size, "size"); err != nil {
		return projection{}, false, err
	}
	owner, err := command(ctx, d.parent, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: d.frame})
	if err != nil {
		return projection{}, false, err
	}
	box, err := command(ctx, d.parent, dom.GetBoxModel, dom.GetBoxModelParams{BackendNodeID: owner.BackendNodeID})
	if errors.Is(err, errGone) { // it has no box
		return projection{}, false, nil
	}
	if err != nil || len(box.Model.Content) != 8 {
		return projection{}, false, err
	}
	m := onto(float64(size.Width), float64(size.Height), [8]float64(box.Model.Content))
	return m, m.apply(point{1, 1}).finite(), nil
}

// toParent returns a function that takes points of d's viewport to its parent's, or nil if the frame is not drawn.
func (d *document) toParent(ctx context.Context) (func(point) point, error) {
	up, drawn, err := d.placement(ctx)
	down := identity
	if p := d.parent; drawn && p.parent != nil && p.parent.session == p.session {
		down, drawn, err = p.placement(ctx)
		down = down.inverse()
	}
	if !drawn {
		return nil, err
	}
	return func(p point) point { return down.apply(up.apply(p)) }, nil
}

// toTab is like toParent, for the tab's viewport.
func (d *document) toTab(ctx context.Context) (func(point) point, error) {
	if d.parent == nil {
		return func(p point) point { return p }, nil
	}
	inner, err := d.toParent(ctx)
	if inner == nil {
		return nil, err
	}
	outer, err := d.parent.toTab(ctx)
	if outer == nil {
		return nil, err
	}
	return func(p point) point { return outer(inner(p)) }, nil
}
