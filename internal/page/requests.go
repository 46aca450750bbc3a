package page

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/network"

	"pillion/internal/cdp"
	"pillion/internal/op"
	"pillion/internal/outline"
)

// Requests returns the latest requests, and how many older ones were dropped.
func (t *Tab) Requests() (requests []Request, dropped int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	all, dropped := t.traffic.log.all()
	for _, r := range all {
		requests = append(requests, r.Request)
	}
	return requests, dropped
}

// A RequestDetail is a request with its headers, one to a line, and its bodies.
type RequestDetail struct {
	Request
	RequestHeaders  string `json:"requestHeaders"`
	RequestBody     string `json:"requestBody,omitempty"`
	ResponseHeaders string `json:"responseHeaders"`
	// ResponseBody is empty if it is not text, or if the browser no longer has it.
	ResponseBody string `json:"responseBody,omitempty"`
}

// Request returns the detail of an entry of Requests.
func (t *Tab) Request(ctx context.Context, id int) (RequestDetail, error) {
	t.mu.Lock()
	all, _ := t.traffic.log.all()
	at := slices.IndexFunc(all, func(r *request) bool { return r.ID == id })
	if at < 0 {
		t.mu.Unlock()
		return RequestDetail{}, op.Errorf(op.NotFound, "the log has no request %d", id).WithHint("call without id to list the requests")
	}
	r := *all[at]
	t.mu.Unlock()

	detail := RequestDetail{Request: r.Request, RequestHeaders: r.sentHeaders, RequestBody: strings.ToValidUTF8(r.sentBody, "\ufffd"), ResponseHeaders: r.gotHeaders}
	if r.session == nil {
		return detail, nil
	}
	ctx, cancel := context.WithTimeout(ctx, recheckTimeout)
	defer cancel()
	if got, err := cdp.Call(ctx, r.session, network.GetResponseBody, network.GetResponseBodyParams{RequestID: r.id}); err == nil && utf8.Valid(got.Body) {
		detail.ResponseBody = string(got.Body)
	}
	return detail, nil
}

func formatHeaders(headers network.Headers) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if b.Len() < maxDetail {
			fmt.Fprintf(&b, "%s: %s\n", outline.Shorten(name, 100), outline.Shorten(fmt.Sprint(headers[name]), 1000))
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// statedSize returns a response's Content-Length, or zero.
func statedSize(headers network.Headers) int {
	for name, value := range headers {
		if strings.EqualFold(name, "content-length") {
			size, _ := strconv.Atoi(fmt.Sprint(value))
			return size
		}
	}
	return 0
}
