package op_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pillion/internal/op"
)

type field struct {
	Target string `json:"target"`
	Value  string `json:"value,omitempty"`
}

type input struct {
	Target    string         `json:"target" jsonschema:"What to click"`
	Button    string         `json:"button,omitempty" enum:"left,right"`
	Modifiers []string       `json:"modifiers,omitempty" enum:"Alt,Shift"`
	Count     int            `json:"count,omitempty"`
	X         *float64       `json:"x,omitempty"`
	Double    bool           `json:"double,omitempty"`
	Fields    []field        `json:"fields,omitempty"`
	Extra     map[string]any `json:"extra,omitempty"`
}

// click answers with its input.
var click = op.Define(op.Spec{
	Name: "click",
	Set:  "browser",
	Tidy: func(args map[string]any) {
		if ref, ok := args["ref"]; ok {
			args["target"] = ref
			delete(args, "ref")
		}
	},
}, func(_ context.Context, in input) (op.Result, error) { return op.Result{Data: in}, nil })

func dispatchClick(args string) (op.Result, error) {
	return op.Catalogue{click}.Dispatch(context.Background(), "click", json.RawMessage(args))
}

func define(name, set string, run func(context.Context) error) *op.Op {
	return op.Define(op.Spec{Name: name, Set: set}, func(ctx context.Context, _ struct{}) (op.Result, error) {
		return op.Result{}, run(ctx)
	})
}

func TestSchema(t *testing.T) {
	for name, want := range map[string]string{
		"target":    `{"type":"string","description":"What to click"}`,
		"button":    `{"type":"string","enum":["left","right"]}`,
		"modifiers": `{"type":"array","items":{"type":"string","enum":["Alt","Shift"]}}`,
		"x":         `{"type":"number"}`,
		"extra":     `{"type":"object"}`,
	} {
		if got, err := json.Marshal(click.Input.Properties[name]); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
		}
	}
	if !slices.Equal(click.Input.Required, []string{"target"}) {
		t.Errorf("required: %q", click.Input.Required)
	}
}

func TestAcceptedArguments(t *testing.T) {
	for args, want := range map[string]input{
		`{"ref": "@1"}`: {Target: "@1"},
		`{"target": "", "button": null, "x": null, "fields": null}`:    {},
		`{"target": "", "count": 2.0, "x": 0}`:                         {Count: 2, X: new(0.0)},
		`{"target": "", "fields": [{"target": "a", "value": null}]}`:   {Fields: []field{{Target: "a"}}},
		`{"target": "", "modifiers": ["Alt"], "extra": {"any": true}}`: {Modifiers: []string{"Alt"}, Extra: map[string]any{"any": true}},
	} {
		if got, err := dispatchClick(args); err != nil || !reflect.DeepEqual(got.Data, want) {
			t.Errorf("%s: got %+v, %v", args, got.Data, err)
		}
	}
}

func TestRefusedArguments(t *testing.T) {
	for _, c := range []struct{ args, want string }{
		{``, "target is required"},
		{`null`, "target is required"},
		{`{"target": null}`, "target is required"},
		{`["hunter2"]`, "the arguments must be a JSON object"},
		{`{"target": 7}`, "target must be of type string, not integer"},
		{`{"Target": ""}`, `unknown argument "Target"; the arguments are target, button, modifiers, count, x, double, fields, extra`},
		{`{"target": "", "count": 1.5}`, "count must be of type integer, not number"},
		{`{"target": "", "count": 1e30}`, "count is out of range"},
		{`{"target": "", "double": "hunter2"}`, "double must be of type boolean, not string"},
		{`{"target": "", "button": "hunter2"}`, "button must be one of [left right]"},
		{`{"target": "", "modifiers": ["Alt", "Meta"]}`, "modifiers[1] must be one of [Alt Shift]"},
		{`{"target": "", "modifiers": [null]}`, "modifiers[0] must be of type string, not null"},
		{`{"target": "", "fields": [{"value": "hunter2"}]}`, "fields[0].target is required"},
		{`{"target": "", "fields": [{"text": ""}]}`, `unknown argument "fields[0].text"; the arguments are target, value`},
	} {
		_, err := dispatchClick(c.args)
		if err == nil || !strings.HasPrefix(err.Error(), "invalid_argument: click: "+c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v\nwant %s, and no value repeated", c.args, err, c.want)
		}
	}
}

func TestDispatchGivesEveryFailureACode(t *testing.T) {
	stale := op.Errorf(op.StaleRef, "@%d is gone", 7).WithHint("take a snapshot")
	for want, run := range map[string]func(context.Context) error{
		"stale_ref: @7 is gone\nhint: take a snapshot":     func(context.Context) error { return fmt.Errorf("click: %w", stale) },
		"cancelled: the call was cancelled":                func(context.Context) error { return context.Canceled },
		"timeout: the call ran out of time":                func(context.Context) error { return context.DeadlineExceeded },
		"internal: disk full":                              func(context.Context) error { return errors.New("disk full") },
		"internal: do failed; pillion's log has the cause": func(context.Context) error { panic("private detail") },
	} {
		_, err := op.Catalogue{define("do", "", run)}.Dispatch(t.Context(), "do", nil)
		if got, ok := errors.AsType[*op.Error](err); !ok || got.Error() != want {
			t.Errorf("got %#v, want %q", err, want)
		}
	}
}

func TestDispatch(t *testing.T) {
	var got op.Caller
	catalogue := op.Catalogue{click, define("who", "", func(ctx context.Context) error {
		got = op.CallerOf(ctx)
		return nil
	})}
	want := op.Caller{Session: "work", Dir: "/tmp"}
	result, err := catalogue.Dispatch(op.WithCaller(t.Context(), want), "who", nil)
	if err != nil || result.Data == nil || got != want {
		t.Errorf("got %+v, %v, for the caller %+v", result, err, got)
	}
	_, err = catalogue.Dispatch(t.Context(), "clack", nil)
	if !op.HasCode(err, op.NotFound) || op.AsError(err).Hint != "the operations are click, who" {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestSelect(t *testing.T) {
	all := op.Catalogue{click, define("search", "sites", nil), define("run", "runs", nil), define("type", "browser", nil)}
	got, err := all.Select([]string{"runs", "browser", "runs"})
	if err != nil || !slices.Equal(got, op.Catalogue{all[0], all[2], all[3]}) {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = all.Select([]string{"browser", "site"})
	if !op.HasCode(err, op.InvalidArgument) || !strings.Contains(err.Error(), `"site"; the sets are browser, sites, runs`) {
		t.Errorf("an unknown set gave %v", err)
	}
}

func TestStatus(t *testing.T) {
	for code, want := range map[op.Code]int{op.InvalidArgument: 400, op.SessionLost: 410, "from_a_newer_server": 500} {
		if got := code.Status(); got != want {
			t.Errorf("%s: got %d, want %d", code, got, want)
		}
	}
}
