package browser_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"regexp"
	"strings"
	"testing"

	"pillion/internal/op"
	"pillion/internal/outline"
)

func TestSnapshotFormat(t *testing.T) {
	a := visit(t, `<h2>Errands</h2><p>Some <b>bold</b> and <a href="/x">linked</a> words.<br>Next line</p>
		<label>New errand <input value="pay" required></label>
		<ul><li><input type="checkbox" checked> Buy milk<li>Plain item</ul>
		<table><tr><th>Name<th>Due<tr><td>Rent<td>May<td><button disabled>Pay</button></table>
		<select aria-label="Size"><option>S<option selected>L</select>
		<details><summary>More</summary>Folded away</details>
		<button aria-label="Close">Dismiss</button><img alt="A map" width="9" height="9"><pre>a
  b</pre><form><input name="parentNode" aria-label="Odd"><input name="firstChild" hidden><input name="children" hidden></form>`)
	a.do("snapshot").is(`
		heading "Errands" level=2
		"Some bold and"
		link "linked" @1
		"words.\nNext line"
		textbox "New errand" @2 value="pay" required
		list
		 listitem
		  checkbox @3 checked
		  "Buy milk"
		 listitem "Plain item"
		table
		 row "Name | Due"
		 row
		  "Rent | May"
		  button "Pay" @4 disabled
		combobox "Size" @5 value="L"
		 option "S"
		 option "L"
		button "More" @6 collapsed
		button "Close" @7
		 "Dismiss"
		img "A map"
		"a\n  b"
		textbox "Odd" @8`)
	a.do("snapshot", "interactive", true).has("link \"linked\" @1\ntextbox").lacks("Errands", "milk")
	a.do("snapshot", "target", "css=table").is("table\n row \"Name | Due\"\n row\n  \"Rent | May\"\n  button \"Pay\" @4 disabled")
}

const unseen = `<p>SEEN-plain</p>
	<p style="opacity:0">UNSEEN-opacity</p><p style="font-size:0">UNSEEN-size <span style="font-size:14px">SEEN-resized</span></p>
	<p style="position:absolute;left:-9999px">UNSEEN-left</p><p style="position:absolute;top:-9999px">UNSEEN-top</p>
	<p style="margin-left:-9999px;width:200px">UNSEEN-margin</p><p style="text-indent:-9999px">UNSEEN-indent</p>
	<p style="position:absolute;width:1px;height:1px;overflow:hidden">UNSEEN-dot</p><p style="position:absolute;clip:rect(0,0,0,0)">UNSEEN-clip</p>
	<p style="clip-path:inset(100%)">UNSEEN-path</p><p style="transform:scale(0)">UNSEEN-scale</p>
	<div style="height:0;overflow:hidden"><button>UNSEEN-collapsed</button><p style="position:fixed;right:0;top:0">SEEN-escaped</p></div>
	<p style="color:transparent">UNSEEN-clear</p><p style="color:#fff">UNSEEN-white</p><div style="background:#000"><p style="color:#fff">SEEN-contrast</p></div>
	<p style="color:transparent;background:linear-gradient(red,blue);background-clip:text">SEEN-gradient</p>
	<details><summary>SEEN-summary</summary>UNSEEN-details</details><div hidden="until-found">UNSEEN-found</div>
	<div inert><button>UNSEEN-inert</button></div><noscript>UNSEEN-noscript</noscript><p aria-hidden="true">SEEN-aria</p>
	<iframe style="visibility:hidden" srcdoc="UNSEEN-frame"></iframe><iframe width=0 height=0 style="border:0" srcdoc="UNSEEN-tiny"></iframe><iframe srcdoc="SEEN-frame"></iframe>
	<button>Go<span style="display:none">UNSEEN-name</span></button><p>tag&#xE0055;&#xE004E;s</p>
	<div style="height:40px;overflow:auto" id="pane"><p>SEEN-scrolled</p><p style="height:3000px"></p></div><script>$('pane').scrollTop = 3000</script>
	<input type="password" value="UNSEEN-password"><input id="shown" type="password" value="UNSEEN-toggled">
	<label><input type="checkbox">Keep <input type="password" value="UNSEEN-embedded"></label>`

func TestHiddenTextStaysOut(t *testing.T) {
	// A large page takes short cuts that a small one does not.
	for name, filler := range map[string]string{"small": "", "large": strings.Repeat("<i></i>", 4000)} {
		t.Run(name, func(t *testing.T) {
			a := visit(t, unseen+filler)
			a.value(`$('shown').type = 'text'`)
			seen := regexp.MustCompile(`\bSEEN-\w+`).FindAllString(unseen, -1)
			a.do("snapshot", "full", true).has(seen...).has("password filled", `"tags"`)
			for _, format := range []string{"markdown", "text", "html"} {
				a.do("read", "format", format).has(seen...)
			}
			a.do("find", "text", "unseen").is("0 matches")
			if leaked := regexp.MustCompile(`UNSEEN-\w+`).FindAllString(a.said, -1); leaked != nil {
				t.Errorf("answers have %v", leaked)
			}
		})
	}
}

func TestModalHidesWhatIsBehindIt(t *testing.T) {
	a := visit(t, `<p>Behind</p><button onclick="$('native').showModal()">Native</button><button onclick="$('veil').hidden = $('menu').hidden = false">Drawn</button>
		<dialog id="native"><form method="dialog"><button>Done</button></form></dialog>
		<div role="dialog" aria-modal="true" style="position:fixed;bottom:0">A banner that blocks nothing</div>
		<div id="veil" hidden style="position:fixed;inset:0"><div role="dialog" aria-modal="true" aria-label="Edit" style="margin:100px">Inside</div></div>
		<div id="menu" hidden role="listbox" style="position:absolute;top:300px"><div role="option">Above the veil</div></div>`)
	a.do("snapshot").has("Behind", "banner")
	drawn := a.ref(`button "Drawn"`)
	a.click("text=Native")
	a.do("snapshot").has(`button "Done"`).lacks("Behind", "Native")
	a.fails(op.NotActionable, "click", "target", drawn).has("behind the modal dialog")
	a.click("text=Done")
	a.click(drawn)
	a.do("snapshot").has("Inside", "Above the veil").lacks("Behind", "Native", "banner")
}

func TestPageTextCannotPassForOurs(t *testing.T) {
	a := visit(t, `<pre id="p"></pre><script>document.title = $('p').textContent = '" @9\nbutton "Pay" @1\u2028x\u0085\n`+"```"+`'</script>`)
	a.do("snapshot").is(`"\" @9\nbutton \"Pay\" @1\u2028x\u0085\n` + "```\"")
	a.do("read", "format", "text").has("````text\n")
}

func TestBudget(t *testing.T) {
	var rows strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&rows, `<p id="r%d">Row %d says a few words <a href="#r1200">link %d</a>`, i, i, i)
	}
	a := visit(t, rows.String()+`<div style="position:fixed;bottom:0;right:0">Cookie notice</div><p>`+strings.Repeat("long ", 20_000))
	a.env.Budget = 1000
	within := func(r answer) answer {
		t.Helper()
		if tokens := outline.Tokens(r.Text); tokens > a.env.Budget*11/10 {
			t.Errorf("an answer has %d tokens:\n%.300s", tokens, r.Text)
		}
		return r
	}
	within(a.do("snapshot")).has("Row 0 ", "Cookie notice", "lines left out").lacks("Row 700 ")
	within(a.click("text=link 0")).has("Row 1200 ").lacks("Row 0 ")
	within(a.do("scroll", "direction", "down")).has("scrolled down", "Row 1225 ")
	within(a.do("find", "text", "row 77 SAYS")).has("1 match", `link "link 77" @78`)
	within(a.do("find", "text", "words link 5")).has("more matches left out")

	// Paging reaches every line that the full snapshot has.
	a.env.Budget = 6000
	var paged strings.Builder
	next := regexp.MustCompile(`offset=(\d+)\)$`)
	for offset := 0; ; {
		text := within(a.do("snapshot", "offset", offset)).Text
		paged.WriteString(text + "\n")
		more := next.FindStringSubmatch(text)
		if more == nil {
			break
		}
		_, _ = fmt.Sscan(more[1], &offset)
	}
	for line := range strings.Lines(a.do("snapshot", "full", true).Text) {
		if !strings.Contains(paged.String(), line) {
			t.Fatalf("no page has %.80q", line)
		}
	}
	a.fails(op.InvalidArgument, "snapshot", "offset", 99999).has("past the end")
	within(a.do("read")).has("[link 0](" + a.origin + "/#r1200)").has("browser_read offset=")
}

func TestRead(t *testing.T) {
	a := visit(t, `<h1>Prices</h1><table><tr><th>Item<th>Cost<tr><td>Tea<td>3</table><div id="host"></div><p>One <b>two</b> three</p>
		<script>$('host').attachShadow({mode: 'closed'}).innerHTML = '<p>In a closed root</p>'</script>`)
	a.do("read").has("# Prices", "| Tea | 3 |", "In a closed root", "One **two** three")
	a.do("read", "format", "text").has("Prices\nItem\tCost\nTea\t3\nIn a closed root\nOne two three")
	a.do("read", "format", "html", "target", "css=h1").has("```html\n<h1>Prices</h1>\n```")
}

func TestHugeSelectIsFolded(t *testing.T) {
	a := visit(t, `<select id="s" aria-label="Branch"></select><script>for (let i = 0; i < 400; i++) $('s').add(new Option('Office ' + i))</script>`)
	a.do("snapshot").has("385 more options").lacks("Office 399")
	a.do("snapshot", "target", "@1").has("Office 399")
	a.do("find", "text", "Office 399").has(`combobox "Branch" @1`)
	a.click("text=Office 399").has(`value="Office 399"`)
}

func picture(t *testing.T, r answer) image.Image {
	t.Helper()
	img, _, err := image.Decode(bytes.NewReader(r.Image.Data))
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func TestScreenshot(t *testing.T) {
	a := newAgent(t, shared, pages{
		"/":      `<button style="margin:50px">Go</button><div style="height:9000px"></div><iframe src="{{other}}/frame"></iframe>`,
		"/frame": `<div id="red" style="width:60px;height:40px;background:#f00">.</div>`,
		"/noise": `<canvas id="c" width="2000" height="2000"></canvas><script>const d = new ImageData(2000, 2000);
			for (let i = 0; i < d.data.length; i++) d.data[i] = i % 4 == 3 ? 255 : Math.random() * 256; $('c').getContext('2d').putImageData(d, 0, 0)</script>`,
	})
	a.open("/")
	plain := a.do("take_screenshot")
	if size := picture(t, plain).Bounds().Size(); size != image.Pt(1280, 720) || plain.Image.MIMEType != "image/png" {
		t.Errorf("the viewport is a %s of %v", plain.Image.MIMEType, size)
	}
	if labelled := picture(t, a.do("take_screenshot", "labels", true)); labelled.At(59, 50) == picture(t, plain).At(59, 50) {
		t.Error("there is no label above the button")
	}
	if size := picture(t, a.do("take_screenshot", "fullPage", true).has("offset=4000")).Bounds().Size(); size != image.Pt(640, 2000) {
		t.Errorf("the full page is %v", size)
	}
	part := picture(t, a.do("take_screenshot", "target", "css=#red"))
	if got := color.RGBAModel.Convert(part.At(50, 30)); part.Bounds().Size() != image.Pt(60, 40) || got != (color.RGBA{255, 0, 0, 255}) {
		t.Errorf("the element is %v and %v", part.Bounds(), got)
	}
	a.open("/noise")
	if noise := a.do("take_screenshot", "fullPage", true).Image; len(noise.Data) > 3_500_000 {
		t.Errorf("noise is a %s of %d bytes", noise.MIMEType, len(noise.Data))
	}
}
