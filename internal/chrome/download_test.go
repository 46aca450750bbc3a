package chrome

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

type entry struct {
	name    string
	mode    fs.FileMode
	content string
}

func zipOf(t *testing.T, entries ...entry) []byte {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		header.SetMode(e.mode)
		must(io.WriteString(must(w.CreateHeader(header)), e.content))
	}
	check(t, w.Close())
	return buf.Bytes()
}

// releases stands in for Chrome for Testing's site, and returns the URL of its index.
func releases(t *testing.T, archive []byte) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/stable.zip", func(w http.ResponseWriter, _ *http.Request) { must(w.Write(archive)) })
	mux.HandleFunc("/index.json", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"timestamp": "2025-01-23T22:09:14.017Z", "channels": {
			"Beta": {"downloads": {"chrome": [{"platform": "linux64", "url": "%[1]s/beta.zip"}]}},
			"Stable": {"channel": "Stable", "version": "132.0.6834.110", "downloads": {
				"chromedriver": [{"platform": "linux64", "url": "%[1]s/driver.zip"}],
				"chrome": [{"platform": "win64", "url": "%[1]s/gone.zip"}, {"platform": "linux64", "url": "%[1]s/stable.zip"}]}}}}`,
			"http://"+r.Host)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/index.json"
}

func TestDownload(t *testing.T) {
	home := t.TempDir()
	index := releases(t, zipOf(t,
		entry{"chrome-linux64/", fs.ModeDir | 0o755, ""},
		entry{"chrome-linux64/chrome", fs.ModeSymlink | 0o777, "versions/1/chrome"},
		entry{"chrome-linux64/versions/1/chrome", 0o755, "#!/bin/sh\nexec '" + fullBrowser() + `' "$@"`},
	))
	check(t, os.MkdirAll(filepath.Join(downloadDir(home), "remains"), 0o700))
	check(t, download(deadline(t), index, "linux64", home, io.Discard))
	wantNoScratch(t, home)
	launch(t, Options{Path: filepath.Join(downloadDir(home), downloadedProgram("linux")), Home: home})
}

func TestFailedDownloadLeavesNothing(t *testing.T) {
	whole := zipOf(t, entry{"chrome-linux64/chrome", 0o755, "program"})
	index := releases(t, whole[:len(whole)/2])
	for platform, want := range map[string]string{"linux64": "not a valid zip", "win64": "404", "linux-arm64": "no build"} {
		home := t.TempDir()
		wantError(t, download(deadline(t), index, platform, home, io.Discard), want)
		wantNoScratch(t, home)
		if _, err := os.Stat(downloadDir(home)); err == nil {
			t.Errorf("%s: something was installed", platform)
		}
	}
}

func TestUnzipRefuses(t *testing.T) {
	const link = fs.ModeSymlink | 0o777
	for name, c := range map[string]struct {
		entries []entry
		want    string
	}{
		"a path that climbs": {[]entry{{"../out", 0o644, ""}}, "escapes"},
		"an absolute link":   {[]entry{{"a", link, "/"}}, "leads out"},
		"chained links":      {[]entry{{"a", link, "."}, {"b", link, "a/.."}}, "leads out"},
		"a repeated name":    {[]entry{{"a", 0o644, ""}, {"a", 0o644, ""}}, "exists"},
		"too many bytes":     {[]entry{{"a", 0o644, "123456"}, {"b", 0o644, "123456"}}, "too many bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			data := zipOf(t, c.entries...)
			wantError(t, unzip(must(zip.NewReader(bytes.NewReader(data), int64(len(data)))), t.TempDir(), 10), c.want)
		})
	}
}
