package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"pillion/internal/link/linktest"
	"pillion/internal/op"
	"pillion/internal/session"
)

const (
	typedInPause = "hunter2-Zq9xw"
	// loginPage gives the password back.
	loginPage = `<input id=pw type=password aria-label=Password><button id=send onclick="said.textContent = 'You typed ' + pw.value">Send</button><p id=said></p>`
)

func signInAt(tab *linktest.Tab) {
	tab.Type("#pw", typedInPause)
	tab.Click("#send")
}

// begin makes a call beside the test, and delivers its failure.
func (a *agent) begin(tool string, pairs ...any) <-chan error {
	failed := make(chan error, 1)
	go func() {
		_, err := a.try(a.Context(), tool, pairs...)
		failed <- err
	}()
	return failed
}

func TestExtensionPauseIsAHandoff(t *testing.T) {
	b, asked := newEveryday(t), make(chan struct{}, 1)
	m := b.start(session.Config{})
	a, busy, late := newAgent(t, m, pages{"/": loginPage}), newAgent(t, m, pages{"/": hang(asked)}), newAgent(t, m, nil)
	tab := b.share(a.origin)
	a.do("snapshot").has("Password")
	underWay := busy.begin("navigate", "url", busy.origin)
	await(t, asked)

	b.Pause()
	if err := await(t, underWay); !op.HasCode(err, op.PersonHasControl) {
		t.Errorf("the call that was under way ended with %v", err)
	}
	for _, each := range []*agent{a, busy, late} {
		each.fails(op.PersonHasControl, "snapshot")
		each.fails(op.PersonHasControl, "tabs", "action", "list")
		each.fails(op.PersonHasControl, "session", "action", "close")
		each.fails(op.Timeout, "handoff", "action", "wait", "timeoutSec", 0).has("still driving")
	}
	signInAt(tab)

	b.Press("resume")
	a.do("handoff", "action", "wait").has("handed back", "You typed [redacted]").lacks(typedInPause)
	if left := tab.Eval("pw.value"); left != "" {
		t.Errorf("the field still holds %q", left)
	}
	a.do("click", "target", "text=Send").lacks("[redacted]")
}

// A user's browser keeps a page that was left as it was, and of one that it cannot keep it restores the fields.
func TestGoingBackRestoresNoSecret(t *testing.T) {
	for name, flags := range map[string][]string{"kept": nil, "loaded again": {"--disable-back-forward-cache"}} {
		t.Run(name, func(t *testing.T) {
			b := newEveryday(t, flags...)
			a := newAgent(t, b.start(session.Config{}), pages{
				"/": `<form method=post><input id=user name=user aria-label=User><input id=pw name=pw type=password aria-label=Password>` +
					`<input id=otp name=otp aria-label=Code><button id=send>Send</button></form>` +
					`<script>document.forms[0].action = '//' + location.search.slice(1) + ':' + location.port + '/account';` +
					`onpageshow = (e) => (document.title = e.persisted ? 'kept' : 'loaded again')</script>`,
				"/account": "Welcome",
			})
			tab := b.share(a.origin)
			for _, host := range []string{"127.0.0.1", "localhost"} { // another site is another process
				tab.Go(a.origin + "/?" + host)
				b.Pause()
				tab.Type("#user", "ada")
				tab.Type("#otp", "739184")
				signInAt(tab)
				tab.Until("location.pathname === '/account'")
				b.Press("resume")
				a.eventually("", "snapshot").has("Welcome")
				a.do("navigate", "history", "back")
				tab.Until(fmt.Sprintf("document.title === %q && user.value === 'ada'", name))
				if left := tab.Eval("pw.value + otp.value"); left != "" {
					t.Errorf("back from %s, the fields hold %q", host, left)
				}
			}
		})
	}
}

// Emptying the boxes one by one must not read as the person taking the code back.
func TestACodeStaysMaskedAfterItsPageIsLeft(t *testing.T) {
	b := newEveryday(t, "--disable-back-forward-cache")
	a := newAgent(t, b.start(session.Config{}), pages{
		// A frame's last words reach pillion more surely than those of a main frame.
		"/": `<iframe src=/code></iframe><p id=said></p>`,
		"/code": strings.Repeat(`<input maxlength=1>`, 6) +
			`<script>send = () => { parent.said.textContent = 'You typed ' + [...document.querySelectorAll('input')].map((box) => box.value).join(''); location = '/done' }</script>`,
		"/done": "Welcome",
	})
	tab := b.share(a.origin)
	b.Pause()
	tab.Until("Boolean(frames[0]?.send)")
	for i, digit := range "739184" {
		tab.Eval(fmt.Sprintf("frames[0].document.querySelectorAll('input')[%d].focus()", i))
		tab.Insert(string(digit))
	}
	tab.Eval("frames[0].send()")
	tab.Until("frames[0].location.pathname === '/done'")
	b.Press("resume")
	a.eventually("", "snapshot").has("You typed [redacted]\"")
}

func TestExtensionPauseCoversTabsThatNoAgentHasTaken(t *testing.T) {
	b := newEveryday(t)
	a := newAgent(t, b.start(session.Config{}), pages{"/": loginPage})
	tab := b.share(a.origin)
	b.Pause()
	signInAt(tab)
	b.Press("resume")
	a.eventually("", "snapshot").has("You typed [redacted]").lacks(typedInPause, "filled")
}

func TestExtensionPauseLearnsFromAClosedRoot(t *testing.T) {
	b := newEveryday(t)
	a := newAgent(t, b.start(session.Config{}), pages{"/": `<div id=host></div><p id=said></p><script>
		const root = host.attachShadow({mode: 'closed'});
		root.innerHTML = '<input type=password>';
	</script>`})
	tab := b.share(a.origin)
	b.Pause()
	tab.Eval("root.firstChild.focus()")
	tab.Insert(typedInPause)
	tab.Eval("said.textContent = 'You typed ' + root.firstChild.value")
	b.Press("resume")
	a.eventually("", "snapshot").has("You typed [redacted]")
	if refused := b.Popup.Eval("failed.textContent"); refused != "0%" {
		t.Errorf("the extension refused %s of the commands", refused)
	}
}

func TestExtensionPauseRemovesWhatWasPlanted(t *testing.T) {
	b := newEveryday(t)
	a := newAgent(t, b.start(session.Config{Policy: op.Full}), pages{"/": loginPage})
	tab := b.share(a.origin)
	a.do("evaluate", "function", `addEventListener('input', (e) => (localStorage.spied = e.data))`)
	a.do("type", "target", "css=#pw", "text", "x")
	b.Pause()
	signInAt(tab)
	if spied := tab.Eval("localStorage.spied"); spied != "x" {
		t.Errorf("the listener heard %q", spied)
	}
}

func TestExtensionShowsARequestForAPerson(t *testing.T) {
	b := newEveryday(t)
	m := b.start(session.Config{})
	a, other := newAgent(t, m, pages{"/": loginPage}), newAgent(t, m, nil)
	shown := func(want bool) {
		b.Popup.Until(fmt.Sprintf("(asking.checkVisibility() && reason.textContent === 'Please sign in') === %t", want))
	}
	a.open("/")
	a.ask()
	shown(true)
	a.do("handoff", "action", "cancel")
	shown(false)

	// Whoever takes the link answers it, and stops the sessions that share its cookies.
	request := a.ask()
	shown(true)
	p := claim(t, request)
	shown(false)
	other.fails(op.PersonHasControl, "tabs", "action", "list").has("another session")
	p.handBack()

	// So does a pause, which leaves no seat for the link.
	request = a.ask()
	b.Pause()
	shown(true)
	if _, err := request.Claim(t.Context(), session.Claimant{}); !op.HasCode(err, op.PersonHasControl) {
		t.Errorf("a claim during the pause: %v", err)
	}
	signInAt(b.Tab(b.tabAt(a.origin + "/")))
	b.Press("resume")
	a.do("handoff", "action", "wait").has("handed back", "You typed [redacted]")
	shown(false)
}

func TestExtensionPauseIsNotSafeWhileATabIsOutOfReach(t *testing.T) {
	for name, taken := range map[string]bool{"taken": true, "free": false} {
		t.Run(name, func(t *testing.T) {
			b := newEveryday(t)
			a := newAgent(t, b.start(session.Config{}), pages{"/": loginPage})
			tab, menu := b.share(a.origin), b.LoadNeighbour()
			if taken {
				a.do("snapshot")
			}
			b.Pause()
			showFrame(tab, menu)
			b.AwaitAdvice("cannot hide")
			removeFrame(tab)
			b.AwaitAdvice("safe to type")
			signInAt(tab)
			b.Press("resume")
			a.eventually("", "snapshot").has("You typed [redacted]")
		})
	}
}
