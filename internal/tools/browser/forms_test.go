package browser_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"pillion/internal/op"
)

func TestType(t *testing.T) {
	for name, c := range map[string]struct{ html, text, holds string }{
		"over old text":   {`<input id="f" value="old">`, "new", "new"},
		"to empty it":     {`<input id="f" value="old">`, "", ""},
		"lines":           {`<textarea id="f">old</textarea>`, "one\r\ntwo\n", "one\ntwo\n"},
		"a number":        {`<input id="f" type="number" value="7">`, "-12.5", "-12.5"},
		"an email":        {`<input id="f" type="email" value="a@b.c">`, "otter@example.test", "otter@example.test"},
		"a password":      {`<input id="f" type="password">`, "s3cret!", "s3cret!"},
		"upper-cased":     {`<input id="f" oninput="this.value = this.value.toUpperCase()">`, "ab1", "AB1"},
		"a phone mask":    {`<input id="f" oninput="this.value = this.value.replace(/\D/g, '').replace(/(...)(?=.)/g, '$1 ')">`, "5550134", "555 013 4"},
		"under its label": {`<div style="position:relative"><input id="f"><span style="position:absolute;inset:0">Name</span></div>`, "x", "x"},
		"a time":          {`<input id="f" type="time">`, "09:30", "09:30"},
	} {
		t.Run(name, func(t *testing.T) {
			a := visit(t, c.html)
			a.do("type", "target", "css=#f", "text", c.text).lacks("s3cret")
			a.js("$('f').value", fmt.Sprintf("%q", c.holds))
		})
	}
}

func TestTypeRefusals(t *testing.T) {
	a := visit(t, `<form onsubmit="log.push('sent'); return false"><input aria-label="Short" maxlength="3" value="old"><p><input aria-label="Count" type="number">
		<input aria-label="Day" type="date" value="2031-01-02"><input aria-label="Off" disabled><button>Send</button>
		<input aria-label="Pin" type="password" oninput="this.value = this.value.replace(/\D/g, '')"></form>`)
	a.fails(op.NotActionable, "type", "target", "text=Short", "text", "toolong").has("at most 3")
	a.fails(op.InvalidArgument, "type", "target", "text=Short", "text", "a\nb").has("line break")
	a.fails(op.NotActionable, "type", "target", "text=Count", "text", "many", "submit", true).has("did not take")
	a.fails(op.InvalidArgument, "type", "target", "text=Day", "text", "01/02/2031").has("YYYY-MM-DD")
	a.fails(op.NotActionable, "type", "target", "text=Off", "text", "x").has("disabled")
	a.fails(op.NotActionable, "type", "target", "text=Send", "text", "x").has("browser_click")
	a.fails(op.NotActionable, "type", "target", "text=Pin", "text", "12ab34").lacks("1234", "12ab")
	a.do("snapshot").has(`value="old"`, `value="2031-01-02"`)
	a.js("log", "[]")
}

func TestTypeReachesKeyListeners(t *testing.T) {
	a := visit(t, `<input aria-label="Filter" onkeyup="$('out').textContent = 'Filtered by ' + this.value"><p id="out"></p>
		<input aria-label="Slow" onkeydown="log.push(event.key + event.keyCode)">
		<input aria-label="Tags" onkeydown="if (event.key == ',') { this.before('[' + this.value + ']'); this.value = ''; return false }">`)
	a.do("type", "target", "text=Filter", "text", "tea").has("Filtered by tea")
	a.do("type", "target", "text=Slow", "text", "aB!", "slowly", true)
	a.js("log", `["a65","B66","!49"]`)
	// A field that turns its text into something else has taken it, and must not get it twice.
	a.do("type", "target", "text=Tags", "text", "red,").has(`"[red]"`).lacks("[red][red]")
}

func TestPressKey(t *testing.T) {
	a := visit(t, `<input id="f" aria-label="Name"><button>Next</button>`)
	a.do("type", "target", "@1", "text", "old")
	for _, key := range []string{"ctrl+A", "Shift+n", "+", "Space", "é"} {
		a.do("press_key", "key", key)
	}
	a.js("$('f').value", `"N+ é"`)
	a.do("press_key", "key", "Tab").has(`button "Next" @2 focused`)
	a.fails(op.InvalidArgument, "press_key", "key", "Hello").has("browser_type")
}

func fields(pairs ...any) (list []map[string]any) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, map[string]any{"target": pairs[i], "value": pairs[i+1], "name": "ignored", "type": "ignored"})
	}
	return list
}

func TestFillForm(t *testing.T) {
	a := newAgent(t, shared, pages{
		"/": `<form id="f"><input name="n" aria-label="Name">
			<select name="c" aria-label="Country" onchange="fetch('/towns').then((r) => r.text()).then((html) => $('t').innerHTML = html)"><option>Chile<option>Norway</select>
			<select name="t" id="t" aria-label="Town"></select><input type="checkbox" name="on" aria-label="On"><input type="checkbox" name="was" aria-label="Was" checked>
			<input type="radio" name="r" value="b" aria-label="By boat"><input type="checkbox" aria-label="Locked" onclick="return false"></form>`,
		"/towns": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<option>Oslo<option>Tromsø") },
	})
	a.open("/")
	a.do("fill_form", "fields", fields("@1", "Otter", "@2", "norway", "@3", "Tromsø", "@4", true, "@5", "true", "@6", "true")).has("filled 6 of 6")
	a.js("[...new FormData($('f')).values()].join()", `"Otter,Norway,Tromsø,on,on,b"`)
	a.fails(op.NotActionable, "fill_form", "fields", fields("@5", "false", "@7", "true", "@1", "Never")).has("filled 1 of 3", "did not change")
	a.js("[...new FormData($('f')).values()].join()", `"Otter,Norway,Tromsø,on,b"`)
	a.fails(op.InvalidArgument, "fill_form", "fields", fields("@4", "maybe"))
	a.fails(op.InvalidArgument, "fill_form", "fields", fields("@1", "Never", "Town", "Oslo"))
	a.js("$('f').n.value", `"Otter"`)
}

func TestSelectOption(t *testing.T) {
	a := visit(t, `<select id="s" multiple aria-label="Toppings"><option>Ham<option value="o">Olives<option disabled>Gold</select>
		<div role="combobox" tabindex="0" aria-label="Size" aria-expanded="false" onclick="$('l').hidden = false">Choose</div>
		<div id="l" role="listbox" hidden onclick="log.push(event.target.textContent); this.hidden = true"><div role="option">Large</div><div role="option">Extra large</div></div>`)
	a.do("select_option", "target", "@1", "values", []string{"Ham", "o"}).has(`value="Ham, Olives"`)
	a.fails(op.NotFound, "select_option", "target", "@1", "values", []string{"Ham", "Fig"}).has(`"Olives"`)
	a.fails(op.NotActionable, "select_option", "target", "@1", "values", []string{"Gold"}).has("disabled")
	a.js("$('s').selectedOptions.length", "2")
	a.do("select_option", "target", "text=Size", "values", []string{"Large"})
	a.js("log", `["Large"]`)
}

func TestUpload(t *testing.T) {
	a := visit(t, `<input type="file" hidden multiple onchange="log.push(...[...this.files].map((f) => f.name))"><button>Not a chooser</button>
		<button onclick="Object.assign(document.createElement('input'), {type: 'file', onchange() { log.push(this.files[0].size) }}).click()">Attach</button>`)
	outside := filepath.Join(t.TempDir(), "secret.txt")
	for _, path := range []string{filepath.Join(a.caller.Dir, "a.txt"), filepath.Join(a.caller.Dir, "b.txt"), outside} {
		if err := os.WriteFile(path, []byte("four"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	a.do("file_upload", "target", "css=input", "paths", []string{"a.txt", "b.txt"})
	a.click("text=Attach").has("browser_file_upload")
	a.do("file_upload", "target", "text=Attach", "paths", []string{"a.txt"})
	a.fails(op.InvalidArgument, "file_upload", "target", "text=Attach", "paths", []string{"a.txt", "b.txt"}).has("one file")
	a.fails(op.Forbidden, "file_upload", "target", "css=input", "paths", []string{outside}).has("--files")
	a.fails(op.NotActionable, "file_upload", "target", "text=Not a chooser", "paths", []string{"a.txt"})
	a.js("log", `["a.txt","b.txt",4]`)
}

func steps(calls ...[]any) (list []map[string]any) {
	for _, call := range calls {
		args := map[string]any{}
		for i := 1; i < len(call); i += 2 {
			args[call[i].(string)] = call[i+1]
		}
		list = append(list, map[string]any{"tool": "browser_" + call[0].(string), "args": args})
	}
	return list
}

func TestBatch(t *testing.T) {
	a := visit(t, `<p>A paragraph that is long enough for a diff to be the shorter answer, by far.</p>
		<input aria-label="Name"><button onclick="log.push('go'); this.nextSibling.textContent = log.length">Go</button><p>0</p>`)
	click := []any{"click", "target", "@2"}
	a.do("batch", "steps", steps([]any{"type", "target", "@1", "text", "x"}, click, click)).is(`
		1. typed into @1
		2. clicked button "Go" @2
		3. clicked button "Go" @2
		~textbox "Name" @1 value="x"
		~"2"`)
	a.fails(op.NotFound, "batch", "steps", steps(click, []any{"click", "target", "text=Nowhere"}, click)).has("step 2 of 3", `~"3"`)
	a.fails(op.InvalidArgument, "batch", "steps", steps(click, []any{"click", "typo", 1})).has("nothing was done")
	a.fails(op.InvalidArgument, "batch", "steps", steps(click, []any{"batch"}))
	a.js("log.length", "3")
}
