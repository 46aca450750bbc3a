package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"pillion/internal/door/rest"
	"pillion/internal/op"
)

// A Gate decides which requests may come in over TCP. The zero Gate lets in
// nothing but /health.
type Gate struct {
	// Token is the bearer token that every route but /health asks for.
	Token string
	// NoAuth asks for no token. Host and Origin are checked all the same.
	NoAuth bool
	// Exposed says that the listeners can be reached from other machines.
	Exposed bool
	// Hosts are the server's names besides localhost.
	Hosts []string
}

func (g Gate) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		err := g.check(r)
		if err == nil {
			next.ServeHTTP(w, r)
			return
		}
		if err.Code == op.Unauthorized {
			w.Header().Set("WWW-Authenticate", `Bearer realm="pillion"`)
		}
		// net/http drains a small body after the answer; a stranger must not be able to stall that.
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(headerTimeout))
		rest.Fail(w, err)
	})
}

func (g Gate) check(r *http.Request) *op.Error {
	host := (&url.URL{Host: r.Host}).Hostname()
	switch {
	case !g.answersTo(host):
		return op.Errorf(op.Forbidden, "this server does not answer to the host %.100q", host).
			WithHint("use localhost; the operator can add a name with --allow-host")
	case fromAnotherOrigin(r):
		return op.Errorf(op.Forbidden, "a web page of another origin may not call this server")
	case !g.NoAuth && r.URL.Path != healthPath && !g.hasToken(r):
		return op.Errorf(op.Unauthorized, "the token is missing or wrong").
			WithHint("send `Authorization: Bearer TOKEN`, or set AUTH_KEY for a command; `pillion serve` prints where the token is")
	}
	return nil
}

// answersTo defeats DNS rebinding, in which a page points its own name at this
// server and so becomes its origin.
func (g Gate) answersTo(host string) bool {
	if IsLoopback(host) || slices.ContainsFunc(g.Hosts, func(name string) bool { return strings.EqualFold(name, host) }) {
		return true
	}
	// An exposed server cannot know all its names. A bare address cannot be
	// rebound, and a page that rebinds a name still lacks the token.
	_, err := netip.ParseAddr(host)
	return g.Exposed && (err == nil || !g.NoAuth)
}

// fromAnotherOrigin stands in for [http.CrossOriginProtection], which lets every
// GET through, and with it WebSocket upgrades.
func fromAnotherOrigin(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host)
	}
	// Images and scripts are fetched with no Origin. Following a link here is harmless.
	site := r.Header.Get("Sec-Fetch-Site")
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate"
	return (site == "cross-site" || site == "same-site") && !followsLink
}

func (g Gate) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Comparing digests keeps the token's length secret as well.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(g.Token))
	return g.Token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
