package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"pillion/internal/op"
	"pillion/internal/session"
)

func TestActionAnswersWithWhatChanged(t *testing.T) {
	a := visit(t, `<p>A paragraph that is long enough for a diff to be the shorter answer, by far.</p>
		<ul><li><input type="checkbox" onclick="$('clear').hidden = false"> Buy milk</ul><button id="clear" hidden onclick="this.remove()">Clear completed</button><button>Idle</button>`)
	a.click("@1").is("clicked checkbox @1\n~checkbox @1 checked\n+button \"Clear completed\" @3")
	a.click("3").is("clicked button \"Clear completed\" @3\n-button \"Clear completed\" @3")
	a.do("click", "ref", 2, "element", "the idle button").is("clicked button \"Idle\" @2\nno change")
}

func TestClickVariants(t *testing.T) {
	a := visit(t, `<button id="b" style="position:fixed;left:0;top:0;width:90px;height:90px">Go</button><script>
		for (const type of ['click', 'dblclick', 'contextmenu']) $('b').addEventListener(type, (e) => log.push(e.isTrusted && type + (e.shiftKey ? '+shift' : '')))</script>`)
	a.do("click", "target", "@1", "doubleClick", true)
	a.do("click", "target", "@1", "button", "right")
	a.do("click", "x", 0, "y", 45, "modifiers", []string{"Shift"}).has(`button "Go" @1`)
	a.js("log", `["click","click","dblclick","contextmenu","click+shift"]`)
	a.fails(op.InvalidArgument, "click", "x", 5000, "y", 1).has("outside the viewport")
	a.fails(op.InvalidArgument, "click", "x", 1)
	a.fails(op.InvalidArgument, "click", "target", "@1", "force", true).has(`unknown argument "force"`)
}

func TestTargets(t *testing.T) {
	a := visit(t, `<p>Invoice 1 <button>Delete</button><p>Invoice 2 <button>Delete</button><p><button onclick="log.push('save')">Save</button><button>Save as</button>
		<div style="width:900px" onclick="log.push(event.target.id)">Lead in <span id="word">these words</span></div>`)
	a.fails(op.InvalidArgument, "click", "target", "text=Delete").has(`button "Delete" @1 after "Invoice 1"`, `button "Delete" @2 after "Invoice 2"`)
	a.fails(op.InvalidArgument, "click", "target", "css=button").has("@4")
	a.fails(op.InvalidArgument, "click", "target", "css=p[").has("not a valid CSS selector")
	a.fails(op.InvalidArgument, "click", "target", "Save").has("text=Save")
	a.fails(op.NotFound, "click", "target", "text=Nowhere")
	a.fails(op.StaleRef, "click", "target", "@999").has("no snapshot has given")
	a.click("text=save")
	a.click("text=these words")
	a.js("log", `["save","word"]`)
}

func TestRefsAreNeverReused(t *testing.T) {
	a := visit(t, `<button onclick="log.push('clicked')">Go</button>`)
	a.open("/").has(`button "Go" @2`)
	a.fails(op.StaleRef, "click", "target", "@1").has(`button "Go" @2`)
	a.do("tabs", "action", "new", "url", a.origin).has(`button "Go" @3`)
	a.fails(op.StaleRef, "click", "target", "@2")
	a.js("log", "[]")
}

func TestRecycledElements(t *testing.T) {
	for name, c := range map[string]struct {
		row, before, after string
		stale              bool
	}{
		"an item of a list":       {`<li><span class="t">%s</span> <button>Delete</button></li>`, "Invoice 101", "Invoice 100", true},
		"a row of plain elements": {`<div><div class="t">%s</div><div><button>Edit</button><button>Delete</button></div></div>`, "Otter", "Heron", true},
		"a numbered row":          {`<li><b>1.</b><span class="t">%s</span><button>Delete</button></li>`, "Otter", "Heron", true},
		"a number further on":     {`<li><b>Invoice</b><span class="t">%s</span><button>Delete</button></li>`, "10", "101", true},
		"a row gains a message":   {`<li>Otter <span class="t">%s</span><button>Delete</button></li>`, "", "just saved", false},
	} {
		t.Run(name, func(t *testing.T) {
			a := visit(t, fmt.Sprintf(c.row+c.row, "Another", c.before)+`<script>onclick = (e) => log.push(e.target.textContent)</script>`)
			ref := a.ref(`button "Delete"`)
			// The change comes after the last answer, as the page's own would.
			a.value(fmt.Sprintf(`void addEventListener('hashchange', () => document.querySelectorAll('.t')[1].textContent = %q)`, c.after))
			a.do("batch", "steps", []any{map[string]any{"tool": "browser_evaluate", "args": map[string]any{"function": "location.hash = 'x'"}}})
			if !c.stale {
				a.click(ref)
				return
			}
			a.fails(op.StaleRef, "click", "target", ref).has(c.after)
			a.js("log", "[]")
			a.click(a.ref(`button "Delete"`))
			a.js("log", `["Delete"]`)
		})
	}
}

func TestRefSurvivesItsOwnChange(t *testing.T) {
	a := visit(t, `<button onclick="this.textContent = this.textContent == 'Play' ? 'Pause' : 'Play'">Play</button>
		<ul><li>Otter <button onclick="this.textContent = ++this.value + ' likes'">0 likes</button><li>Heron <button>0 likes</button></ul>`)
	a.click("@1").has(`~button "Pause" @1`)
	a.click("@1").has(`~button "Play" @1`)
	a.click("@2")
	a.click("@2").has(`button "2 likes" @2`)
}

func TestTickingRowCanBeClicked(t *testing.T) {
	a := visit(t, `<ul><li>ACME <span id="price">1</span> <button onclick="log.push('buy')">Buy</button></ul>
		<script>setInterval(() => $('price').textContent++, 5)</script>`)
	// The first change may end the ref; its successor allows for the ticking.
	if _, err := a.try(t.Context(), "click", "target", "@1"); err != nil {
		a.said = err.Error()
		a.click(a.ref(`button "Buy"`))
	}
	a.js("log", `["buy"]`)
}

func TestLayerThatOpensUnderThePointer(t *testing.T) {
	a := visit(t, `<button onmousemove="$('trap').hidden = false" onclick="log.push('button')">Go</button>
		<div id="trap" hidden style="position:fixed;inset:0" onmousedown="log.push('trap')" onclick="log.push('trap')">Offer</div>`)
	a.fails(op.NotActionable, "click", "target", "@1").has(`covered by "Offer"`)
	a.js("log", "[]")
}

func TestRowIsClickedBesideItsButton(t *testing.T) {
	a := visit(t, `<div style="cursor:pointer;display:flex;justify-content:center" onclick="log.push(event.target.localName)"><button>Delete</button><i>x</i></div>`)
	a.click(a.ref("clickable"))
	a.js("log", `["div"]`)
}

const seats = `<style>button { width:70px;height:40px }</style><script>
	for (let n = 0; n < 24; n++) document.write('<button onclick="this.textContent = \'Taken ' + n + '\'">Seat ' + n + '</button>')</script>`

func TestFrames(t *testing.T) {
	for name, html := range map[string]string{
		"rotated":             `<iframe src="{{other}}/seats" width="400" height="300" style="margin:150px;transform:rotate(130deg)"></iframe>`,
		"in perspective":      `<iframe src="{{other}}/seats" width="400" height="300" style="margin:150px;transform:perspective(500px) rotateY(40deg)"></iframe>`,
		"zoomed":              `<iframe src="{{other}}/seats" width="400" height="300" style="margin:50px;zoom:1.5"></iframe>`,
		"in a far corner":     `<iframe src="{{other}}/seats" width="400" height="230" style="position:fixed;right:0;bottom:0"></iframe>`,
		"below the fold":      `<div style="height:3000px"></div><iframe src="{{other}}/seats" width="400" height="90"></iframe><div style="height:3000px"></div>`,
		"nested in a process": `<iframe src="/outer" width="700" height="500" style="margin:40px;transform:scale(.8)"></iframe>`,
		"under a header":      `<div style="position:fixed;inset:0 0 auto;height:250px"></div><iframe style="margin:900px 0" src="{{other}}/seats" width="400" height="300"></iframe><script>scrollTo(0, 900)</script>`,
		"in a closed root":    `<div id="h"></div><script>$('h').attachShadow({mode: 'closed'}).innerHTML = '<iframe width=400 height=300 src={{other}}/seats>'</script>`,
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, shared, pages{"/": html, "/seats": seats,
				"/outer": `<iframe src="/seats" width="400" height="300" style="margin:70px;border:9px solid;transform:rotate(20deg)"></iframe>`})
			a.open("/")
			a.do("wait_for", "text", "Seat 17")
			a.click("text=Seat 17")
			if text := a.do("snapshot").has("Taken 17").Text; strings.Count(text, "Taken") != 1 {
				t.Errorf("other seats are taken:\n%s", text)
			}
		})
	}
}

func TestLayerInTheParentFrame(t *testing.T) {
	a := newAgent(t, shared, pages{"/seats": seats,
		"/": `<iframe src="{{other}}/seats" width="400" height="300"></iframe><div style="position:fixed;inset:0" onmousedown="log.push('veil')">Subscribe</div>`})
	a.open("/")
	a.fails(op.NotActionable, "click", "target", "text=Seat 3").has("covered by", "Subscribe")
	a.do("snapshot").lacks("Taken")
	a.js("log", "[]")
}

func TestFrameWithoutScripts(t *testing.T) {
	a := visit(t, `<iframe sandbox srcdoc="<input aria-label=Name><label><input type=checkbox>Agree</label>"></iframe>`)
	a.do("type", "target", "text=Name", "text", "otter").has(`value="otter"`)
	a.click("text=Agree").has("checked")
}

func TestStuckFrameHoldsUpNothing(t *testing.T) {
	a := newAgent(t, own(t, session.Config{}), pages{
		"/":   `<iframe src="{{other}}/ad"></iframe><button onclick="this.textContent = 'Done'">Go</button>`,
		"/ad": `<script>onmessage = () => { for (const end = Date.now() + 60000; Date.now() < end;); }</script>Advert`,
	})
	a.open("/").has("Advert")
	a.value(`frames[0].postMessage('', '*')`)
	a.do("snapshot").has("iframe unresponsive")
	a.click("text=Go").has("Done")
}

func TestClosedRootsAndListenersThatComeLater(t *testing.T) {
	a := visit(t, strings.Repeat("<p>Filler</p>", 700)+`<div><button onclick="add()">Add</button><div id="host"><b>Slotted</b></div></div><script>
		function add() {
			const outer = $('host').attachShadow({mode: 'closed'});
			outer.innerHTML = '<button><slot></slot></button><div></div>';
			const inner = outer.lastChild.attachShadow({mode: 'closed'});
			inner.innerHTML = '<span>Deep</span>';
			inner.firstChild.addEventListener('click', () => log.push('deep'));
			outer.firstChild.onclick = () => log.push('slotted');
		}</script>`)
	a.click("text=Add").has(`button "Slotted"`, `clickable "Deep"`)
	a.click(a.ref(`clickable "Deep"`))
	a.click(a.ref(`button "Slotted"`))
	a.js("log", `["deep","slotted"]`)
}

func TestScroll(t *testing.T) {
	a := newAgent(t, shared, pages{
		"/":       `<div id="pane" style="height:200px;overflow:auto"><p style="height:900px;width:4000px">Tall</div>`,
		"/framed": `<body style="margin:0"><iframe src="{{other}}/long" style="border:0;display:block;width:100%;height:100vh"></iframe>`,
		"/long":   `<p style="height:5000px" id="p">Top</p><script>onscroll = () => $('p').textContent = 'Moved'</script>`,
	})
	a.open("/").has("scrollable")
	a.do("scroll", "direction", "up", "target", "text=Tall").has("already at the end")
	a.do("scroll", "direction", "down", "target", "@1").has("scrolled down")
	a.do("scroll", "direction", "right", "target", "@1")
	a.js("$('pane').scrollTop > 0 && $('pane').scrollLeft > 0", "true")
	a.open("/framed")
	a.do("scroll", "direction", "down").has("Moved")
}

func TestDragToAPlaceOutOfView(t *testing.T) {
	a := visit(t, `<div draggable="true" ondragstart="event.dataTransfer.setData('text/plain', 'card')">Card</div><div style="height:2000px"></div>
		<div ondragover="event.preventDefault()" ondrop="log.push(event.dataTransfer.getData('text/plain'))">Bin</div><button onclick="log.push('after')">After</button>`)
	a.do("drag", "startTarget", "text=Card", "endTarget", "text=Bin")
	a.click("text=After")
	a.js("log", `["card","after"]`)
}

// The verdict on an input comes with the first frame after it, which must not end an action that goes on.
func TestAnActionOutlastsItsFirstFrame(t *testing.T) {
	for name, effect := range map[string]string{
		"spinner": `out.innerHTML = '<p aria-busy=true>Wait'; setTimeout(() => (out.textContent = 'Done ' + ++count), 150)`,
		"request": `out.textContent = 'Wait'; fetch('/answer').then((r) => r.text()).then(() => (out.textContent = 'Done ' + ++count))`,
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, shared, pages{
				"/": `<script>let count = 0; function go() { ` + effect + ` }</script><div id=out></div><button onclick="go()">Go</button>
					<input id=typed oninput="value === 'ab' && go()"><input id=sent onkeydown="event.key === 'Enter' && go()">`,
				"/answer": func(w http.ResponseWriter, _ *http.Request) {
					time.Sleep(100 * time.Millisecond) // a slow server
					w.WriteHeader(http.StatusOK)
				},
			})
			a.open("/")
			a.click("text=Go").has("Done 1")
			a.do("type", "target", "css=#typed", "text", "ab").has("Done 2")
			a.do("type", "target", "css=#sent", "text", "ab", "submit", true).has("Done 3")
		})
	}
}

func TestASelectorSeesWhatHasChangedSinceTheLastLook(t *testing.T) {
	release, changed := make(chan struct{}), make(chan struct{})
	a := newAgent(t, shared, pages{
		"/": `<button class=go onclick="log.push('first')">First</button><script>
			const stream = new EventSource('/stream');
			stream.onmessage = () => {
				stream.close();
				document.body.appendChild(document.createElement('div')).attachShadow({ mode: 'closed' }).innerHTML = '<button class=go>Second</button>';
				fetch('/changed');
			};</script>`,
		"/stream": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			select {
			case <-release:
				fmt.Fprint(w, "data: now\n\n")
			case <-r.Context().Done():
			}
		},
		"/changed": func(http.ResponseWriter, *http.Request) { close(changed) },
	})
	a.open("/")
	a.click("css=.go")
	close(release)
	await(t, changed)
	a.fails(op.InvalidArgument, "click", "target", "css=.go").has("several matches", "Second")
	a.js("log", `["first"]`)
}
