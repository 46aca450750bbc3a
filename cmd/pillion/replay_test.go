package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	typedPassword = "pa55w0rd-Zq9xw"
	storedKey     = "k3y-7f3Qv81mZt"
)

// Each page of the errands site tells the server what was done to it.
const errandsHead = `<!doctype html><meta charset=utf-8><title>Errands</title><script>
	function tell(deed) { const r = new XMLHttpRequest(); r.open('POST', '/tell', false); r.send(deed); }
</script>`

var errandsPages = map[string]string{
	"/": `<h1>Sign in</h1><input id=pin aria-label=PIN data-testid=pin oninput="tell('pin ' + value)">
		<form onsubmit="tell([user.value, pw.value, key.value].join()); location = '/list/%s'; return false">
		<label>User <input id=user></label><label>Password <input id=pw type=password></label><label>Header <input id=key></label><button>Go</button></form>`,
	"/list/": `<h1>Errands</h1><form onsubmit="tell('add ' + add.value); return false"><input id=add placeholder="New errand"></form>
		<ul id=list></ul><div id=cards></div><script>
		for (const name of %s) {
			list.insertAdjacentHTML('beforeend', '<li><input type=checkbox onclick="tell(\'done ' + name + '\')"><label>' + name + '</label><button onclick="tell(\'delete ' + name + '\')">Delete</button></li>');
			cards.insertAdjacentHTML('beforeend', '<div><button onclick="tell(\'star ' + name + '\')">Star</button><p>Card ' + name + '</p></div>');
		}</script>
		<select aria-label=Sort onchange="tell('sort ' + value)"><option>Name<option>Date</select>
		<label><input type=checkbox onchange="tell('urgent ' + checked)">Urgent</label>
		<iframe title=Home src=/frame?home height=50></iframe><iframe title=Work src=/frame?work height=50></iframe>
		<span id=host></span><script>host.attachShadow({mode: 'open'}).innerHTML = '<button onclick="tell(\'shadow\')">Archive</button>'</script>
		<button onclick="tell('renamed ' + prompt('Name?'))">Rename</button><button onclick="window.open('/popup')">Share</button>
		<button onmouseenter="tell('hover'); this.onmouseenter = null">Tip</button>
		<input type=file aria-label=Receipt onchange="tell('file ' + files[0].name)">
		<span draggable=true ondragstart="event.dataTransfer.setData('text', 'x')">Parcel</span>
		<span id=bin ondragover="return false" ondrop="tell('dropped'); return false">The bin</span>
		<a href=/help>Help</a><script>onkeydown = (e) => { if (e.key == 'Escape') tell('escape') }</script>%s`,
	"/frame": `<button onclick="tell('save ' + location.search)">Save</button>`,
	"/popup": `<button onclick="tell('shared'); window.close()">Send</button>`,
	"/help": `<h1>Help</h1><button onclick="tell('width ' + innerWidth + location.search)">Measure</button><p hidden id=unseen>x</p><div style=height:3000px></div>
		<script>onscroll = () => { tell('scrolled'); onscroll = null; document.body.append('The end') }</script>`,
}

type errands struct {
	*user
	mu          sync.Mutex
	rows, extra string
	visits      int
	deeds       []string
}

func newErrands(t *testing.T) *errands {
	e := &errands{user: newUser(t), rows: `['Walk the dog', 'Buy milk', 'Pay rent']`}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e.mu.Lock()
		defer e.mu.Unlock()
		switch path := r.URL.Path; {
		case path == "/tell":
			e.deeds = append(e.deeds, string(body))
		case path == "/":
			e.visits++
			fmt.Fprintf(w, errandsHead+errandsPages[path], fmt.Sprint(e.visits))
		case strings.HasPrefix(path, "/list/"):
			fmt.Fprintf(w, errandsHead+errandsPages["/list/"], e.rows, e.extra)
		default:
			fmt.Fprint(w, errandsHead+errandsPages[path])
		}
	}))
	t.Cleanup(site.Close)
	e.site = site.URL
	e.write("receipt.txt", "")
	return e
}

func (e *errands) write(name, content string) {
	e.must(os.WriteFile(filepath.Join(e.dir, name), []byte(content), 0o600))
}

func (u *user) read(path string) string {
	content, err := os.ReadFile(path)
	u.must(err)
	return string(content)
}

func (e *errands) change(rows, extra string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rows, e.extra = rows, extra
}

// did checks what the site has been told since the last check.
func (e *errands) did(want ...string) {
	e.t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(e.deeds, want) {
		e.t.Fatalf("the site was told\n%q\nand not\n%q", e.deeds, want)
	}
	e.deeds = nil
}

func (e *errands) storeKey() {
	cmd := e.command("secret", "set", "api", "--origin", e.site)
	cmd.Stdin = strings.NewReader(storedKey)
	if out, err := cmd.CombinedOutput(); err != nil {
		e.t.Fatalf("%v\n%s", err, out)
	}
}

// fails returns the output of a command that must end with status 1.
func (u *user) fails(words ...string) string {
	u.t.Helper()
	cmd := u.command(words...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 {
		u.t.Fatalf("pillion %q: %v\n%s", words, cmd.ProcessState, out)
	}
	return string(out)
}

// keptNothing looks for the secrets in texts, and in the audit log.
func (e *errands) keptNothing(texts ...string) {
	e.t.Helper()
	e.run("stop")
	log := e.read(filepath.Join(e.home, "logs", "audit.log"))
	e.find(log, `scenario_replay`)
	for _, text := range append(texts, log) {
		if strings.Contains(text, typedPassword[:8]) || strings.Contains(text, storedKey[:8]) {
			e.t.Errorf("a secret is in:\n%s", text)
		}
	}
}

var wholeJob = []string{
	"ada," + typedPassword + ",Bearer " + storedKey, "add Call home", "done Buy milk", "delete Pay rent", "star Buy milk", "sort Date", "urgent true", "sort Name",
	"save ?work", "shadow", "renamed Weekend", "hover", "file receipt.txt", "dropped", "escape", "shared", "scrolled", "width 1280?new",
}

func TestAJobIsRecordedAndReplayed(t *testing.T) {
	e := newErrands(t)
	e.storeKey()
	page := e.run("open", e.site)
	ref := func(pattern string) string { return e.find(page, pattern+` (@\d+)`) }
	e.run("fill", ref(`"User"`), "ada", ref(`"Password"`), typedPassword, ref(`"Header"`), "Bearer {{secret:api}}")
	e.run("click", ref(`"Go"`))
	// An answer waits only so long for a page's frames.
	e.eventually("both frames have loaded", func() bool {
		page = e.run("snapshot")
		return strings.Count(page, `button "Save"`) == 2
	})
	var steps []args
	step := func(tool string, with args) { steps = append(steps, args{"tool": tool, "args": with}) }
	click := func(target string) { step("click", args{"target": target}) }
	batch := func() {
		encoded, err := json.Marshal(steps)
		e.must(err)
		e.run("batch", string(encoded))
		steps = nil
	}
	step("type", args{"target": ref(`"New errand"`), "text": "Call home", "submit": true})
	click(e.find(page, `checkbox (@\d+)\s+"Buy milk"`))
	click(ref(`"Pay rent"\s+button "Delete"`))
	click(e.find(page, `(@\d+)\s+"Card Buy milk"`))
	step("select_option", args{"target": ref(`"Sort"`), "values": []string{"Date"}})
	step("fill_form", args{"fields": []args{{"target": ref(`"Urgent"`), "value": "true"}, {"target": ref(`"Sort"`), "value": "Name"}}})
	click(ref(`"Work"\s+button "Save"`))
	click("text=Archive")
	click(`role=button name="Rename"`)
	step("handle_dialog", args{"accept": true, "promptText": "Weekend"})
	step("hover", args{"target": ref(`"Tip"`)})
	step("file_upload", args{"target": ref(`"Receipt"`), "paths": []string{"receipt.txt"}})
	step("drag", args{"startTarget": ref(`"Parcel"`), "endTarget": "css=#bin"})
	step("press_key", args{"key": "Escape"})
	batch()
	e.fails("click", "text=No such thing")
	e.run("click", ref(`"Share"`))
	step("tabs", args{"action": "select", "tab": 2})
	click("text=Send")
	step("click", args{"target": ref(`"Help"`), "tab": 1})
	step("scroll", args{"direction": "down", "tab": 1})
	step("wait_for", args{"text": "The end", "tab": 1})
	step("navigate", args{"history": "back", "tab": 1})
	step("tabs", args{"action": "new", "url": e.site + "/help?new"})
	click("text=Measure")
	step("tabs", args{"action": "close"})
	step("wait_for", args{"time": 0.01})
	batch()
	e.did(wholeJob...)

	e.find(e.run("export", "job.json"), `reads it from the variable TYPED_PASSWORD`)
	file := e.read(filepath.Join(e.dir, "job.json"))
	if strings.Contains(file, "@") || strings.Contains(file, `"nth"`) || strings.Contains(file, "No such thing") {
		t.Errorf("the file has a ref, a position or an action that failed:\n%s", file)
	}
	e.run("stop")

	e.find(e.fails("replay", "job.json"), `needs the secret typed-password.*\nhint: set TYPED_PASSWORD`)
	e.did()
	e.env = []string{"TYPED_PASSWORD=" + typedPassword}
	same := e.run("replay", "job.json")
	e.find(same, `(?s)0\. scenario_start.*click-delete: clicked button "Delete".*the scenario is complete`)
	e.did(wholeJob...)
	e.find(e.run("session"), `no sessions`)

	// The rows change places, and a replay's own session gives the same scenario again.
	e.change(`['Pay rent', 'Buy milk and eggs', 'Walk the dog', 'Buy milk']`, "")
	reordered := e.run("replay", "job.json", "--session", "again", "--json")
	e.did(wholeJob...)
	if again := e.run("export", "--session", "again"); !strings.Contains(again, strings.Split(file, `"wait_for_timeout"`)[0]) {
		t.Errorf("the replay was recorded as:\n%s", again)
	}
	e.keptNothing(file, same, reordered)
}

func TestAReplayStopsAtTheStepThatNoLongerFits(t *testing.T) {
	e := newErrands(t)
	e.write("job.json", `{"start_url": {"url": "`+e.site+`/list/1"}, "actions": [
		{"step_id": "first", "action": "press", "key": "Escape"},
		{"step_id": "delete", "action": "click", "page_url": "/list/*", "timeout_ms": 200,
			"locator": {"kind": "role", "role": "button", "name": "Delete", "within": [{"role": "listitem", "text": "Buy milk"}]}},
		{"step_id": "last", "action": "press", "key": "Escape"}]}`)
	var session string
	for _, c := range []struct{ rows, extra, why string }{
		{`['Buy milk', 'Buy milk']`, "", `has several matches \(2\)`},
		{`['Buy milk']`, `<div role=dialog aria-label=Cookies style="position: fixed; inset: 0">Hello</div>`, `is covered by dialog "Cookies"`},
		{`['Buy milk']`, `<script>history.replaceState(0, '', '/closed')</script>`, `the page is elsewhere: the tab is at \S+/closed, and the step is for /list/\*`},
		{`['Buy oat milk']`, "", `nothing matches .* the nearest are:\nrole=button name="Delete" in=listitem:"Buy oat milk"`},
	} {
		e.change(c.rows, c.extra)
		out := e.fails("replay", "job.json")
		e.find(out, `step 2 of 3 \(delete\) failed: .*`+c.why)
		e.did("escape")
		session = e.find(out, "`pillion replay job.json --session (\\S+) --from delete`\n$")
	}

	// In one call, the error tells of every step.
	out := e.fails("call", "scenario_replay", `{"scenario": `+e.read(filepath.Join(e.dir, "job.json"))+`}`)
	e.find(out, `(?s)^not_found: step 2 of 3.*Nothing after it was run.*1\. first: pressed Escape\nhint: .* scenario_replay with session "default" and from "delete"`)
	e.did("escape")

	// The session is left as it was, and a step waits for a row that comes late.
	e.run("eval", "--session", session, `setTimeout(() => list.querySelector('label').textContent = 'Buy milk', 700)`)
	e.write("job.json", strings.Replace(e.read(filepath.Join(e.dir, "job.json")), `"timeout_ms": 200`, `"timeout_ms": 30000`, 1))
	e.run("replay", "job.json", "--session", session, "--from", "delete")
	e.did("delete Buy oat milk", "escape")
}

// fixture copies a scenario of package scenario's, for this site.
func (e *errands) fixture(name string) string {
	content := strings.ReplaceAll(e.read(filepath.Join("..", "..", "internal", "scenario", "testdata", name)), "http://127.0.0.1:3000", e.site)
	e.write(name, content)
	return content
}

// The fixtures are what users have saved. They are never edited, and every build must replay them.
func TestSavedScenariosStillReplay(t *testing.T) {
	e := newErrands(t)
	e.storeKey()
	e.env = []string{"SHOP_PIN=" + typedPassword}
	e.fixture("version1.json")
	first := e.run("replay", "version1.json")
	e.did("script", "width 800?a=b+c", "ada,"+typedPassword+",Bearer "+storedKey, "done Buy milk", "done Buy milk", "star Pay rent", "sort Date", "add Call home",
		"renamed "+typedPassword, "shared", "width 800?pin="+typedPassword)

	content := e.fixture("capture.json")
	second := e.run("replay", "capture.json")
	e.find(second, `not applied: browser, capture`)
	e.did("pin " + typedPassword)

	// The server was started with the variable, and does not read it for a caller.
	e.find(e.fails("call", "scenario_replay", `{"scenario": `+content+`}`), `needs the secret pin`)
	e.write("bound.json", strings.Replace(content, `"SHOP_PIN"`, `"SHOP_PIN", "origins": ["https://shop.example"]`, 1))
	third := e.fails("replay", "bound.json")
	e.find(third, `forbidden: step 1 of 1 \(enter\) failed: the secret "pin" is bound to \[https://shop.example\]`)
	e.did()
	e.keptNothing(first, second, third)
}

func TestAReplayWaitsForAPerson(t *testing.T) {
	e := newErrands(t)
	signIn := func(view string) {
		_, claimed := e.post(view+"/claim", "", args{})
		key := "?key=" + e.find(claimed, `"key":"([^"]+)"`)
		e.post(view+"/input"+key, "", args{"type": "key", "text": "§"})
		e.post(view+"/done"+key, "", nil)
	}
	e.run("open", e.site)
	e.run("handoff", "request", "Never mind")
	e.run("handoff", "cancel")
	e.run("click", "css=#pin")
	signIn(e.find(e.run("handoff", "request", "Enter your PIN"), `viewUrl: (\S+)`))
	e.run("handoff", "wait")
	e.run("click", "text=Password")
	e.run("press", "ß")
	e.did("pin §", "pin ")
	e.find(e.run("export", "job.json"), `step press held a secret`)
	e.find(e.fails("replay", "job.json"), `step press has a mask`)
	file := e.read(filepath.Join(e.dir, "job.json"))
	if strings.ContainsAny(file, "§ß") || strings.Contains(file, "Never mind") {
		t.Errorf("the file has a secret key, or a hand-off that never was:\n%s", file)
	}
	e.write("job.json", strings.Replace(file, "[redacted]", "Enter", 1))

	cmd := e.command("replay", "job.json")
	out, err := cmd.StdoutPipe()
	e.must(err)
	cmd.Stderr = cmd.Stdout
	e.must(cmd.Start())
	var heard strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if heard.WriteString(lines.Text() + "\n"); strings.HasPrefix(lines.Text(), "http") {
			e.did()
			signIn(lines.Text())
		}
	}
	e.find(heard.String(), `(?s)waiting for a person: "Enter your PIN".*handoff: the person has handed back.*the scenario is complete`)
	e.must(cmd.Wait())
	e.did("pin §", "pin ", ",,")
}
