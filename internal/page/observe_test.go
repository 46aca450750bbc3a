package page

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"
	"pgregory.net/rapid"

	"pillion/internal/cdp"
	"pillion/internal/outline"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps the suite repeatable; -rapid.seed=0 explores.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// busyPage has sections that each outgrow a neighbourhood, and rules that reach across them.
var busyPage = `<!doctype html><style id="sheet">
	.off { display: none } .faint { opacity: 0 } .loud { text-transform: uppercase } .shut { height: 0; overflow: hidden }
	.hand { cursor: pointer } .away { position: absolute; left: -9999px } [data-state=gone] > span { visibility: hidden }
	li:nth-child(7) em { display: none } .loud + li b { display: block } #i5 em { font-size: 0 } .md\:hide { display: none }
	body:has(#c3:checked) #s2 em::after { content: " far" } body:has(#c4:checked) #s1 b { display: none }
	#s0:hover ~ #s2 i { text-transform: uppercase } #s1:focus-within i::before { content: "focus " } li:hover > u { display: inline } u { display: none }
	input:checked + span::after { content: " " attr(data-n) } li { &.hand em { color: transparent } }
	span > b::before { content: "no. " } #i9 > :after { content: " ninth" } @media screen { [data-n="3"] { &::before { content: "third " } } }
	</style><body><dialog id="d"><button>In the dialog</button></dialog><x-late id="late">Light</x-late><span id="far">Far label</span>` + func() string {
	var b strings.Builder
	for n := range 120 {
		if n%40 == 0 {
			fmt.Fprintf(&b, `</ul></section><section id="s%d"><ul>`, n/40)
		}
		fmt.Fprintf(&b, `<li id="i%[1]d"><input type="checkbox" id="c%[1]d"><span data-n="%[1]d">Item <b>%[1]d</b> <em>note</em> <i>aside</i></span><u>tip</u>`+
			`<input id="t%[1]d" aria-labelledby="far"><a href="/%[1]d">Open <b>it</b></a><label for="c%[2]d">For %[2]d</label></li>`, n, (n+60)%120)
	}
	return b.String()
}()

// changes are scripts in which A and B stand for the numbers of two items.
var changes = []string{
	`$('iA').classList.toggle(['off', 'faint', 'loud', 'shut', 'hand', 'away', 'md:hide'][B % 7])`,
	`$('s' + A % 3).classList.toggle(['off', 'loud', 'hand'][B % 3])`,
	`$('iA').dataset.state = $('iA').dataset.state ? '' : 'gone'`,
	`$('cA').checked ^= 1`, `$('c' + (3 + A % 2)).checked ^= 1`, `$('cA').indeterminate ^= 1`,
	`$('tA').value = 'vB'`, `$('tA').focus()`, `$('tA').disabled ^= 1`, `$('iA').inert ^= 1`,
	`$('iA').querySelector('b').firstChild.data = 'nB'`, `$('far').textContent = 'Label B'`,
	`$('iA').querySelector('label').textContent = 'Renamed B'`, `$('iA').querySelector('label').htmlFor = 'tB'`,
	`$('iA').remove()`, `$('iA').before($('iB'))`, `$('iA').insertAdjacentHTML('afterend', '<li><button>New B</button>')`,
	`{ const el = $('iA'), parent = el.parentNode; el.remove(); el.append('while away'); parent.append(el) }`,
	`$('sheet').sheet.insertRule('#iA a { display: none }')`, `$('sheet').sheet.cssRules[0].style.display = B % 2 ? 'none' : ''`,
	`$('sheet').append('#iA i { text-transform: capitalize }')`,
	`$('d').open ? $('d').close() : $('d').showModal()`,
	`customElements.define('x-late', class extends HTMLElement { constructor() { super(); this.attachShadow({mode: B % 2 ? 'open' : 'closed'}).innerHTML = '<button><slot>' } })`,
	`$('iA').animate({opacity: 0}, {fill: 'forwards'}).finish()`,
}

// show returns a tab that has loaded a page.
func show(t *testing.T, html string) *Tab {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>", html) }))
	t.Cleanup(site.Close)
	tab := openTab(t)
	if _, err := tab.Navigate(t.Context(), site.URL); err != nil {
		t.Fatal(err)
	}
	return tab
}

func look(ctx context.Context, t rapid.TB, tab *Tab, how care) (lines []outline.Line) {
	if err := tab.run(ctx, func(ctx context.Context) error {
		v, err := tab.observe(ctx, how)
		if err == nil {
			lines = v.lines
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return lines
}

// The walk that follows changes, and shares readings of style, must say what one with no short cut says.
func TestIncrementalWalkMatchesAFreshOne(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, busyPage) }))
	defer site.Close()
	tab, ctx := openTab(t), t.Context()
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		_ = checks.Value.Set("12")
		defer checks.Value.Set(checks.DefValue) //nolint:errcheck // it held that value before
	}
	rapid.Check(t, func(t *rapid.T) {
		if _, err := tab.Navigate(ctx, site.URL); err != nil {
			t.Fatal(err)
		}
		look(ctx, t, tab, changed)
		for range 5 {
			for range rapid.IntRange(1, 3).Draw(t, "changes") {
				item := func() string { return fmt.Sprint(rapid.IntRange(0, 119).Draw(t, "item")) }
				// Drawn this way, every change is as likely as the first.
				script := strings.NewReplacer("A'", item()+"'", "A ", item()+" ", "B", item()).Replace(rapid.Permutation(changes).Draw(t, "order")[len(changes)/2])
				t.Log(script)
				cdp.Send(tab.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "var $ = (id) => document.getElementById(id); try { " + script + " } catch {}"})
			}
			move := tab.sendMove(point{100, float64(rapid.IntRange(0, 700).Draw(t, "y"))})
			if err := move.Err(ctx); err != nil {
				t.Fatal(err)
			}
			if err := tab.documentOf(tab.mainID()).call(ctx, nil, "settle", 0); err != nil {
				t.Fatal(err)
			}
			got, want := look(ctx, t, tab, changed), look(ctx, t, tab, afresh)
			differences := slices.DeleteFunc(outline.Diff(got, want), func(c outline.Change) bool { return c.Mark == ' ' })
			if text, _ := outline.RenderDiff(differences, outline.Unlimited); text != "" {
				t.Fatalf("a fresh walk differs:\n%.1500s", text)
			}
		}
	})
}

// On a page of middling size the sheets are read between looks, when a rule may already have ceased to match.
func TestARuleIsFollowedThatWasReadBetweenLooks(t *testing.T) {
	tab := show(t, `<style>body:has(:checked) #far { text-transform: uppercase }</style><p><input id=box type=checkbox checked></p>`+
		strings.Repeat("<p>Filler</p>", 300)+"<p id=far>Far</p>")
	for _, step := range []struct{ script, want string }{
		{"", "FAR"},
		{"new Promise((done) => setTimeout(done, 50)).then(() => (box.checked = false))", "Far"}, // after the scan's timer
		{"box.checked = true", "FAR"},
	} {
		if _, err := cdp.Call(t.Context(), tab.session, runtime.Evaluate, runtime.EvaluateParams{Expression: step.script, AwaitPromise: new(true)}); err != nil {
			t.Fatal(err)
		}
		if lines := look(t.Context(), t, tab, changed); lines[len(lines)-1].Text() != step.want {
			t.Errorf("after %q the last line is %s, want %q", step.script, lines[len(lines)-1], step.want)
		}
	}
}

// A listener or a closed root comes with no mutation, and a snapshot of an unchanged page walks before it searches.
func TestASnapshotFindsWhatCameWithoutATrace(t *testing.T) {
	for _, filler := range []int{0, 300, 3500} {
		tab, ctx := show(t, "<div id=word>Word</div><div id=host></div>"+strings.Repeat("<p>Filler</p>", filler)), t.Context()
		look(ctx, t, tab, thorough)
		script := `word.addEventListener('click', () => {}); host.attachShadow({mode: 'closed'}).innerHTML = '<button>Shut in</button>'`
		if _, err := cdp.Call(ctx, tab.session, runtime.Evaluate, runtime.EvaluateParams{Expression: script}); err != nil {
			t.Fatal(err)
		}
		lines := look(ctx, t, tab, thorough)
		for _, text := range []string{"Word", "Shut in"} {
			if !slices.ContainsFunc(lines, func(l outline.Line) bool { return l.Text() == text && l.Ref != 0 }) {
				t.Errorf("among %d elements, %q has no ref", filler, text)
			}
		}
	}
}

func TestALookReleasesHandles(t *testing.T) {
	tab, ctx := show(t, "<button>One</button>"), t.Context()
	look(ctx, t, tab, changed)
	d := tab.documentOf(tab.mainID())
	handle, err := d.handle(ctx, "elementOn", 0)
	if err == nil {
		_, err = command(ctx, d, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: handle})
	}
	if err != nil {
		t.Fatal(err)
	}
	look(ctx, t, tab, changed)
	if _, err := command(ctx, d, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: handle}); !isRefusal(err) {
		t.Errorf("a handle outlived the look: %v", err)
	}
}
