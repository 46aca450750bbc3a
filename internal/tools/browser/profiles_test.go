package browser_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"pillion/internal/cdp"
	"pillion/internal/chrome"
	"pillion/internal/op"
	"pillion/internal/session"
)

func (a *agent) openProfile() answer {
	a.Helper()
	return a.do("session", "action", "open", "profile", "work")
}

func (a *agent) restart() answer {
	a.Helper()
	a.do("session", "action", "close")
	return a.openProfile()
}

// setCookies sets the cookies that the query names, and shows those that came.
func setCookies(w http.ResponseWriter, r *http.Request) {
	w.Header()["Set-Cookie"] = r.URL.Query()["set"]
	fmt.Fprint(w, "sent: ", r.Header.Get("Cookie"), ".")
}

func setting(cookies ...string) string { return "/?" + url.Values{"set": cookies}.Encode() }

func TestProfileKeepsEveryAttribute(t *testing.T) {
	opts, _ := debuggable(t)
	dir := t.TempDir()
	a := newAgent(t, own(t, session.Config{Policy: op.Full, ProfilesDir: dir, Chrome: opts}), pages{"/": setCookies, "/page": "Here"})
	// What the browser itself says of its cookies is the oracle.
	describe := func() (all []string) {
		content, err := os.ReadFile(filepath.Join(dir, "work", "DevToolsActivePort"))
		if err != nil {
			t.Fatal(err)
		}
		b, err := chrome.Attach(t.Context(), strings.Fields(string(content))[0])
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		got, err := cdp.Call(t.Context(), b.Conn.Root(), storage.GetCookies, storage.GetCookiesParams{})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range got.Cookies {
			partition := *cmp.Or(c.PartitionKey, &network.CookiePartitionKey{})
			c.PartitionKey = nil
			all = append(all, fmt.Sprintf("%+v %+v", *c, partition))
		}
		slices.Sort(all)
		return all
	}
	cookies := []string{
		"host=1", "wide=2; Domain=shop.localhost", "script=3; HttpOnly", "strict=4; SameSite=Strict", "lax=5; SameSite=Lax; Priority=High",
		"none=6; SameSite=None; Secure", "__Host-id=7; Secure; Path=/", "part=8; Secure; SameSite=None; Partitioned", "deep=9; Path=/deep",
		"nameless", "empty=", `odd="é =,"`, "lasting=10; Max-Age=9999",
	}
	site := strings.Replace(a.other, "localhost", "www.shop.localhost", 1)
	a.openProfile()
	a.do("navigate", "url", site+setting(cookies...))
	a.open(setting("numeric=11"))
	a.open("/page")
	a.value(fmt.Sprintf(`new Promise((onload) => document.body.append(Object.assign(document.createElement('iframe'), {onload, src: %q})))`,
		site+setting("framed=12; Secure; SameSite=None; Partitioned")))
	const database = `new Promise((done) => { const r = indexedDB.open('kept'); r.onupgradeneeded = () => r.result.createObjectStore(%q); r.onsuccess = () => done(r.result.objectStoreNames[0]) })`
	a.value("localStorage.token = 'local', " + fmt.Sprintf(database, "first"))
	before := describe()
	if len(before) != len(cookies)+2 {
		t.Fatalf("the browser took only %q", before)
	}

	a.restart().is(fmt.Sprintf("the session %q is open", a.caller.Session))
	if after := describe(); !slices.Equal(after, before) {
		t.Errorf("the cookies were\n%s\nand are\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
	a.open("/page")
	a.js("localStorage.token", `"local"`)
	a.js(fmt.Sprintf(database, "second"), `"first"`)

	a.open(setting("numeric=; Max-Age=0")).has("numeric=11")
	a.restart()
	a.open("/").has("sent: .")
}

func TestProfileWithoutItsKeyLosesNothing(t *testing.T) {
	opts := chromeOptions(t.TempDir())
	key := filepath.Join(opts.Home, "key")
	a := newAgent(t, own(t, session.Config{Policy: op.Full, ProfilesDir: t.TempDir(), Chrome: opts}), pages{"/": setCookies})
	move := func(from, to string) {
		a.do("session", "action", "close")
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	a.openProfile()
	a.open(setting("login=first", "lasting=1; Max-Age=9999"))

	move(key, key+".away")
	a.openProfile().has("were not restored", key, "The file is kept")
	a.open(setting("login=second")).has("sent: lasting=1.")
	a.restart()
	a.open("/").has("login=second")

	move(key+".away", key)
	a.openProfile()
	a.open("/").has("login=first")
}

func TestProfileInUse(t *testing.T) {
	config := session.Config{Policy: op.Full, ProfilesDir: t.TempDir()}
	a := newAgent(t, own(t, config), nil)
	a.openProfile()
	other := newAgent(t, own(t, config), nil)
	other.fails(op.LimitReached, "session", "action", "open", "profile", "work").has(a.caller.Session, fmt.Sprint("pid ", os.Getpid()), "--server")
	a.do("session", "action", "close")
	other.openProfile()
}

// filesWith returns the files below dir that hold an ASCII text, in UTF-8 or UTF-16.
func filesWith(dir, text string) (found []string) {
	wide := strings.Join(strings.Split(text, ""), "\x00")
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) || bytes.Contains(content, []byte(wide)) {
				found = append(found, path)
			}
		}
		return nil
	})
	return found
}

func TestLoginLeavesNoTraceOnDisk(t *testing.T) {
	const form = `<form action="/in" method="%s"><input name="user" aria-label="User"><input name="code" aria-label="Code" autocomplete="one-time-code">
		<input name="password" type="password" aria-label="Password"></form><button onclick="document.forms[0].requestSubmit()">Go</button>`
	site := pages{"/get": fmt.Sprintf(form, "get"), "/post": fmt.Sprintf(form, "post"),
		"/icon.svg": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "image/svg+xml")
			fmt.Fprint(w, `<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"><rect width="9" height="9"/></svg>`)
		},
		"/in": func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Set-Cookie"] = []string{"id=CANARYsession", "remember=CANARYlasting; Max-Age=9999"}
			w.Header().Set("Cache-Control", "max-age=999")
			fmt.Fprintf(w, `<!doctype html><link rel="icon" href="/icon.svg"><p>Welcome %[1]s</p><a href="/icon.svg" download>Save</a>
				<script>sessionStorage.code = %[1]q; localStorage.kept = 'SITES-OWN'</script>`, r.FormValue("code"))
		},
	}
	for _, profile := range []string{"work", ""} {
		t.Run("profile="+profile, func(t *testing.T) {
			home := t.TempDir()
			opts := chromeOptions(home)
			opts.Path, _ = chrome.Find(chrome.Options{Path: opts.Path, Headed: true}) // the shell records less
			a := newAgent(t, own(t, session.Config{Policy: op.Full, ProfilesDir: filepath.Join(home, "profiles"), Chrome: opts}), site)
			search := func(when string) {
				if found := filesWith(home, "CANARY"); len(found) > 0 {
					t.Errorf("%s, these hold what was typed, or a cookie: %q", when, found)
				}
			}
			a.do("session", "action", "open", "profile", profile)
			for _, path := range []string{"/get", "/post"} {
				a.open(path)
				for _, field := range []string{"User", "Code", "Password"} {
					a.do("type", "target", "text="+field, "text", "CANARY"+field)
				}
				a.click("text=Go").has("Welcome")
				a.click("text=Save").has("download")
			}
			a.open("/get")
			a.js("sessionStorage.code", `"CANARYCode"`)
			search("while it runs")
			a.do("session", "action", "close")
			search("after it has closed")
			if profile != "" && len(filesWith(home, "SITES-OWN")) == 0 {
				t.Error("the search does not find what the site stored")
			}
		})
	}
}

func TestSessionsGetTheFullBrowserThatIsAskedFor(t *testing.T) {
	opts := chromeOptions(t.TempDir())
	opts.Path, opts.Full = "", true
	a := newAgent(t, own(t, session.Config{Chrome: opts}), pages{"/": "Here"})
	a.open("/")
	a.js("typeof chrome", `"object"`) // the headless shell has none
}
