package browser

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pillion/internal/guard"
	"pillion/internal/op"
	"pillion/internal/outline"
	"pillion/internal/page"
	"pillion/internal/session"
)

type tabsInput struct {
	Action string `json:"action" enum:"list,new,select,close" help:"what to do"`
	Index  *int   `json:"index,omitempty" jsonschema:"instead of tab: position, from 0"`
	URL    string `json:"url,omitempty" jsonschema:"for new"`
	InTab
}

func (e *Env) tabs() *op.Op {
	return define(op.Spec{
		Name:    "browser_tabs",
		Summary: "List, open, select or close tabs.",
		Details: "A tab's id never shifts. A tab that a page opens is announced, and becomes current only when it is selected.",
		Effect:  op.Act,
		Commands: []op.Command{{
			Name: "tabs", Defaults: map[string]any{"action": "list"}, Example: "tabs select 2",
			Args: []op.Arg{{Name: "ACTION", Field: "action", Optional: true}, {Name: "TAB", Field: "tab", Optional: true}},
		}},
	}, func(ctx context.Context, in tabsInput) (op.Result, error) {
		chosen := in.Tab != 0 || in.Index != nil
		switch {
		case in.Tab != 0 && in.Index != nil, in.Action == "select" && !chosen:
			return invalid("browser_tabs: give either tab or index")
		case in.URL != "" && in.Action != "new":
			return invalid("browser_tabs: url goes with the action new")
		}
		return e.inSession(ctx, in.options(ctx), func(ctx context.Context, s *session.Session) (op.Result, error) {
			if in.Index != nil {
				all, err := s.Tabs(ctx)
				if err != nil {
					return op.Result{}, err
				}
				if *in.Index < 0 || *in.Index >= len(all) {
					return op.Result{}, op.Errorf(op.NotFound, "no tab is at index %d; the tabs are:\n%s", *in.Index, listTabs(all))
				}
				in.Tab = all[*in.Index].Tab
			}
			did := ""
			switch in.Action {
			case "new":
				return e.newTab(ctx, s, in.URL)
			case "select":
				tab, err := s.Select(ctx, in.Tab)
				if err != nil {
					return op.Result{}, err
				}
				return e.visit(ctx, s, tab, func(ctx context.Context, v visit) (op.Result, error) {
					return v.report(ctx, fmt.Sprintf("selected tab %d", v.ID), page.Whole)
				})
			case "close":
				id, err := s.CloseTab(ctx, in.Tab)
				if err != nil {
					return op.Result{}, err
				}
				did = fmt.Sprintf("closed tab %d", id)
			}
			notes := lines(s.Notes(ctx)...)
			all, err := s.Tabs(ctx)
			return op.Result{Text: lines(did, notes, outline.Cut(listTabs(all), e.budget(ctx))), Data: map[string]any{"tabs": all}}, err
		})
	})
}

func (e *Env) newTab(ctx context.Context, s *session.Session, typed string) (op.Result, error) {
	url, err := guard.Destination(cmp.Or(typed, "about:blank"))
	if err != nil {
		return op.Result{}, err
	}
	tab, err := s.NewTab(ctx)
	if err != nil {
		return op.Result{}, err
	}
	return e.visit(ctx, s, tab, func(ctx context.Context, v visit) (op.Result, error) {
		did := fmt.Sprintf("opened tab %d", v.ID)
		if typed != "" {
			if _, err := v.Navigate(ctx, url); err != nil {
				return op.Result{}, op.After(did, err)
			}
		}
		return v.report(ctx, did, page.Whole)
	})
}

func listTabs(all []session.TabInfo) string {
	var rows []string
	for _, t := range all {
		row := t.String()
		if t.Current {
			row += " current"
		}
		if t.Users {
			row += " (the user's own)"
		}
		rows = append(rows, row)
	}
	return cmp.Or(lines(rows...), "no tabs")
}

const minViewport, maxViewport = 100, 4000

type sessionInput struct {
	Action   string     `json:"action" enum:"list,open,close" help:"what to do"`
	Profile  string     `json:"profile,omitempty" jsonschema:"for open: keep logins under this name"`
	Viewport *page.Size `json:"viewport,omitempty" help:"for open: the size in CSS pixels; by default 1280x720"`
	InSession
}

// tidyViewport takes "800x600" for a viewport.
func tidyViewport(args map[string]any) {
	text, _ := args["viewport"].(string)
	w, h, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(text), "×", "x"), "x")
	width, errW := strconv.ParseUint(w, 10, 32)
	height, errH := strconv.ParseUint(h, 10, 32)
	if errW == nil && errH == nil {
		args["viewport"] = map[string]any{"width": float64(width), "height": float64(height)}
	}
}

func (e *Env) session() *op.Op {
	return define(op.Spec{
		Name:    "browser_session",
		Summary: "List, open or close sessions. Opening one that is open sets its viewport.",
		Details: "A session is also made by its first use. A profile gives it a browser of its own, whose data is kept. A viewport may be written as 800x600.",
		Effect:  op.Act,
		Commands: []op.Command{
			{
				Name: "session", Defaults: map[string]any{"action": "list"}, Example: "session open work --profile work",
				Args: []op.Arg{{Name: "ACTION", Field: "action", Optional: true}, {Name: "NAME", Field: "session", Optional: true}},
			},
			{Name: "close", Summary: "Close the session and its tabs.", Fixed: map[string]any{"action": "close"}},
		},
	}, func(ctx context.Context, in sessionInput) (op.Result, error) {
		opts := in.options(ctx)
		if in.Action != "open" && (in.Profile != "" || in.Viewport != nil) {
			return invalid("browser_session: profile and viewport go with the action open")
		}
		switch in.Action {
		case "list":
			return e.listSessions(ctx, opts.Name), nil
		case "close":
			open := slices.ContainsFunc(e.Sessions.List(), func(s session.Info) bool { return s.Session == opts.Name })
			if e.Sessions.Release(opts.Name); !open {
				return op.Result{Text: fmt.Sprintf("the session %s was not open", outline.Brief(opts.Name, 100))}, nil
			}
			return op.Result{Text: fmt.Sprintf("closed the session %q", opts.Name)}, nil
		}
		if v := in.Viewport; v != nil && (min(v.Width, v.Height) < minViewport || max(v.Width, v.Height) > maxViewport) {
			return invalid("browser_session: a viewport's sides are from %d to %d pixels", minViewport, maxViewport)
		}
		opts.Reopen, opts.Profile = true, in.Profile
		return e.inSession(ctx, opts, func(ctx context.Context, s *session.Session) (op.Result, error) {
			if in.Viewport != nil {
				s.Resize(*in.Viewport)
			}
			if err := s.Start(ctx); err != nil {
				e.Sessions.Release(opts.Name)
				return op.Result{}, err
			}
			return op.Result{Text: lines(append([]string{fmt.Sprintf("the session %q is open", opts.Name)}, s.Notes(ctx)...)...), Data: s.Info()}, nil
		})
	})
}

func (e *Env) listSessions(ctx context.Context, own string) op.Result {
	all := e.Sessions.List()
	var rows []string
	for _, s := range all {
		row := fmt.Sprintf("session %q tabs=%d", s.Session, len(s.Tabs))
		if s.Profile != "" {
			row += fmt.Sprintf(" profile=%q", s.Profile)
		}
		if s.Session == own {
			row += " current"
		}
		rows = append(rows, row)
	}
	return op.Result{Text: cmp.Or(outline.Cut(lines(rows...), e.budget(ctx)), "no sessions"), Data: map[string]any{"sessions": all}}
}
