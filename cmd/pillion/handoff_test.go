package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// claim takes a hand-off over, and returns the function that hands it back.
func (u *user) claim(view string, body args) (handBack func()) {
	u.t.Helper()
	_, claimed := u.post(view+"/claim", "", body)
	key := u.find(claimed, `"key":"([^"]+)"`)
	return func() {
		u.t.Helper()
		if status, answer := u.post(view+"/done?key="+key, "", nil); status/100 != 2 {
			u.t.Fatalf("done: %d %s", status, answer)
		}
	}
}

func (u *user) auditLog() string {
	log, err := os.ReadFile(filepath.Join(u.home, "logs", "audit.log"))
	u.must(err)
	return string(log)
}

func TestHandoffOverMCP(t *testing.T) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			u := newUser(t)
			offers := make(chan *sdk.ElicitParams, 2)
			session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
				Capabilities: &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{URL: &sdk.URLElicitationCapabilities{}}},
				ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					offers <- req.Params
					return &sdk.ElicitResult{Action: "accept"}, nil
				},
			}).Connect(u.ctx, &sdk.CommandTransport{Command: u.command("mcp")}, &sdk.ClientSessionOptions{ProtocolVersion: version})
			u.must(err)
			defer session.Close()
			client := mcpClient{u, session}

			client.call("browser_navigate", args{"url": u.site})
			asked := client.call("browser_handoff", args{"action": "request", "reason": "Sign in"})
			view := u.find(asked, `(?s)viewUrl: (http://127\.0\.0\.1:\d+/session/view/\w+).*agreed to open`)
			if offer := <-offers; offer.URL != view || offer.Message != "Sign in" || strings.Count(u.auditLog(), "browser_handoff") != 1 {
				t.Errorf("offered %+v, and logged:\n%s", offer, u.auditLog())
			}
			// The port serves people alone, and the agent's browser cannot reach it.
			u.find(client.call("browser_navigate", args{"url": u.site + "/redirect?to=" + view}), "^forbidden")
			if status, _ := u.post(u.find(view, `^http://[^/]+`)+"/v1/ops/browser_snapshot", "", nil); status != http.StatusNotFound {
				t.Errorf("an operation on the person's port: %d", status)
			}
			client.call("browser_navigate", args{"url": u.site})

			handBack := u.claim(view, nil)
			u.find(client.call("browser_snapshot", nil), "^person_has_control")
			handBack()
			u.find(client.call("browser_handoff", args{"action": "wait"}), "(?s)handed back.*Order a coffee")
			log := u.auditLog()
			u.find(log, `(?s)"handoff.claimed".*"person_has_control".*"handoff.ended"[^\n]*"done"`)
			if strings.Contains(log, filepath.Base(view)) {
				t.Errorf("the link is in the log:\n%s", log)
			}
		})
	}
}

func TestHandoffFromTheCommandLine(t *testing.T) {
	u := newUser(t)
	posted := make(chan map[string]string, 1)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body map[string]string
		_ = json.NewDecoder(r.Body).Decode(&body)
		posted <- body
	}))
	u.run("open", u.site, "--claim-code", "--webhook", webhook.URL+"/hook-credential")
	asked := u.run("handoff", "request", "Sign in")
	view, hook := u.find(asked, `(?s)viewUrl: (\S+).*█ ▄▄▄▄▄ █`), <-posted
	if hook["viewUrl"] != view || hook["reason"] != "Sign in" || hook["code"] == "" || strings.Contains(asked, hook["code"]) {
		t.Fatalf("the webhook got %v, and the agent:\n%s", hook, asked)
	}
	if status, _ := u.post(view+"/claim", "", nil); status != http.StatusForbidden {
		t.Errorf("a claim with no code: %d", status)
	}
	u.claim(view, args{"code": hook["code"]})()
	u.find(u.run("handoff", "wait"), "handed back")
	u.find(u.run("dashboard"), "^"+u.find(view, `^http://[^/]+`)+"/dashboard/")

	webhook.Close()
	asked = u.run("handoff", "request", "Again")
	if u.find(asked, "webhook could not be reached"); strings.Contains(asked+u.auditLog(), "hook-credential") || strings.Contains(u.auditLog(), hook["code"]) {
		t.Errorf("the webhook's address or the code came out:\n%s%s", asked, u.auditLog())
	}
}

func TestTokensAndStoredSecrets(t *testing.T) {
	u := newUser(t)
	base, operators := u.serve()
	const secret = "st0red-pa55word"
	set := u.command("secret", "set", "Shop", "--origin", u.site)
	set.Stdin = strings.NewReader(secret + "\n")
	u.must(set.Run())
	token := u.find(u.run("token", "create", "bot", "--secret", "shop"), `pillion_\w+`)
	bot, operator := u.overREST(base, token), u.overREST(base, operators)

	operator("browser_navigate", args{"url": u.site + "/thanks?name=operator&key=in-a-query"})
	u.find(bot("browser_snapshot", nil), `^page "" about:blank$`)
	u.find(bot("browser_evaluate", args{"function": "1"}), "^forbidden: this token's policy is guarded")
	bot("browser_navigate", args{"url": u.site})
	bot("browser_type", args{"target": "text=Name", "text": "typed-by-the-agent"})
	u.find(bot("browser_type", args{"target": "text=Name", "text": "{{secret:Shop}}", "submit": true}), `"\[redacted\] gets Small"`)

	// A connection stays with the token that opened it.
	connection := u.connect(overHTTP(base, operators), "2025-11-25")
	req, err := http.NewRequestWithContext(u.ctx, http.MethodDelete, base+"/mcp", nil)
	u.must(err)
	req.Header.Set("Mcp-Session-Id", connection.ID())
	resp, err := bearer(token).RoundTrip(req)
	u.must(err)
	if resp.Body.Close(); resp.StatusCode != http.StatusForbidden {
		t.Errorf("another token on the connection: %s", resp.Status)
	}
	u.find(u.connect(overHTTP(base, token), "2025-11-25").call("browser_evaluate", args{"function": "1"}), "^forbidden")

	view := u.find(bot("browser_handoff", args{"action": "request", "reason": "Sign in"}), `viewUrl: (\S+)`)
	u.run("token", "revoke", "bot")
	if status, _ := u.post(view+"/claim", "", nil); status != http.StatusNotFound || strings.Contains(operator("browser_session", args{"action": "list"}), "token-bot") {
		t.Errorf("a revoked token's hand-off is claimed with %d, or its session stays", status)
	}
	u.find(bot("browser_snapshot", nil), "^unauthorized")
	log := u.auditLog()
	u.find(log, `(?s)"action":"browser_evaluate","caller":"token:bot","code":"forbidden".*"secrets":\["Shop"\].*"request.refused"`)
	for _, kept := range []string{secret, token, "typed-by-the-agent", "in-a-query"} {
		if strings.Contains(log, kept) {
			t.Errorf("%s is in the log:\n%s", kept, log)
		}
	}
}

func TestAProfilesSecretsOutlastItsSession(t *testing.T) {
	u := newUser(t)
	set := u.command("secret", "set", "pin", "--origin", u.site)
	set.Stdin = strings.NewReader("4829")
	u.must(set.Run())
	u.find(u.run("open", u.site+"/thanks?name=4829", "--profile", "shop"), `"\[redacted\] gets"`)
	u.run("secret", "delete", "pin")
	u.run("close")
	u.find(u.run("open", u.site+"/thanks?name=4829"), `"\[redacted\] gets"`)
	if out, err := u.command("open", u.site, "--profile", "other").CombinedOutput(); err == nil || !strings.Contains(string(out), "not started with --profile other") {
		t.Errorf("another profile than the server's: %v\n%s", err, out)
	}
	u.find(u.fails("snapshot", "--extension"), "not started with --extension")
}
