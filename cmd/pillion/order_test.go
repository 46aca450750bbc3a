package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// The client sends every call before it reads an answer, and before there is a browser.
func TestCallsOnStdioRunInTheOrderSent(t *testing.T) {
	u := newUser(t)
	cmd := u.command("mcp")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	defer cmd.Wait() //nolint:errcheck // the answers are what is tested
	defer in.Close()

	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	call := func(id any, tool, args string) {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":"%v","method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, tool, args)
	}
	call("open", "browser_navigate", fmt.Sprintf(`{"url":%q}`, u.site))
	call("refused", "no_such_tool", `{}`)
	var want strings.Builder
	for i := range 20 {
		call(i, "browser_evaluate", fmt.Sprintf(`{"function":"void (document.title += ' %d')"}`, i))
		fmt.Fprint(&want, " ", i)
	}
	call("last", "browser_snapshot", `{}`)

	for answers := bufio.NewScanner(out); answers.Scan(); {
		if answer := answers.Text(); strings.Contains(answer, `"id":"last"`) {
			if !strings.Contains(answer, "Order"+want.String()) {
				t.Errorf("got %s", answer)
			}
			return
		}
	}
	t.Error("the last call got no answer")
}
