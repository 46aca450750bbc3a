package guard

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"pillion/internal/op"
)

// maxURL is Chromium's own limit.
const maxURL = 2 << 20

var (
	// The digits rule out "localhost:3000", which has no scheme.
	schemed   = regexp.MustCompile(`(?i)^(?:javascript:|data:|[a-z][a-z0-9+.-]*:(?:$|[^0-9]))`)
	authority = regexp.MustCompile(`^[^/?#\\]+`)
)

// Destination returns the URL that a navigation to typed should load. It takes
// only http:, https: and about:blank. Like an address bar, it supplies a missing
// scheme: http for a local or numeric host or one with a port, else https.
func Destination(typed string) (string, error) {
	if len(typed) > maxURL {
		return "", op.Errorf(op.InvalidArgument, "the URL is longer than %d bytes", maxURL)
	}
	typed = strings.TrimSpace(typed)
	if schemed.MatchString(typed) {
		scheme, rest, _ := strings.Cut(typed, ":")
		scheme = strings.ToLower(scheme)
		if scheme == "http" || scheme == "https" || strings.EqualFold(typed, "about:blank") {
			return scheme + ":" + rest, nil
		}
		return "", op.Errorf(op.Forbidden, "the browser may not open %.40s: addresses", scheme).
			WithHint("navigation takes http:, https: and about:blank; serve local files over HTTP")
	}
	u, err := url.Parse("//" + authority.FindString(typed))
	if err != nil || u.Hostname() == "" || u.Hostname()[0] == '.' {
		return "", op.Errorf(op.InvalidArgument, "%.200q is not a URL", typed).WithHint("give a whole address, such as https://example.com/")
	}
	_, notNumeric := netip.ParseAddr(u.Hostname())
	if notNumeric == nil || strings.HasSuffix("."+u.Hostname(), ".localhost") || u.Port() != "" && u.Port() != "443" {
		return "http://" + typed, nil
	}
	return "https://" + typed, nil
}
