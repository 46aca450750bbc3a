package chrome

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const (
	releasesURL = "https://googlechromelabs.github.io/chrome-for-testing/last-known-good-versions-with-downloads.json"
	// maxDownload bounds the archive, and again its contents. Those take about 400 MB.
	maxDownload = 2 << 30
)

// platforms holds Chrome for Testing's name for each GOOS/GOARCH.
var platforms = map[string]string{
	"darwin/amd64":  "mac-x64",
	"darwin/arm64":  "mac-arm64",
	"linux/amd64":   "linux64",
	"linux/arm64":   "linux-arm64",
	"windows/386":   "win32",
	"windows/amd64": "win64",
	"windows/arm64": "win64",
}

// download puts the stable Chrome for Testing in home, whole or not at all.
func download(ctx context.Context, releasesURL, platform, home string, out io.Writer) error {
	if home == "" {
		return errors.New("there is no state folder to put it in")
	}
	url, err := stableURL(ctx, releasesURL, platform)
	if err != nil {
		return err
	}
	s, err := newScratch(stateRoot(home))
	if err != nil {
		return err
	}
	defer s.remove()

	fmt.Fprintln(out, "downloading", url)
	file := filepath.Join(s.dir, "chrome.zip")
	if err := save(ctx, url, file); err != nil {
		return err
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := unzip(&archive.Reader, s.files(), maxDownload); err != nil {
		return err
	}
	if err := os.RemoveAll(downloadDir(home)); err != nil { // what is there holds no browser
		return err
	}
	return os.Rename(filepath.Join(s.files(), "chrome-"+platform), downloadDir(home))
}

func stableURL(ctx context.Context, releasesURL, platform string) (string, error) {
	var releases struct {
		Channels map[string]struct {
			Downloads map[string][]struct {
				Platform string `json:"platform"`
				URL      string `json:"url"`
			} `json:"downloads"`
		} `json:"channels"`
	}
	if err := getJSON(ctx, releasesURL, &releases); err != nil {
		return "", fmt.Errorf("list the releases: %w", err)
	}
	for _, build := range releases.Channels["Stable"].Downloads["chrome"] {
		if build.Platform == platform {
			return build.URL, nil
		}
	}
	return "", errors.New("it has no build for this platform")
}

func save(ctx context.Context, url, path string) error {
	body, err := get(ctx, url)
	if err != nil {
		return err
	}
	defer body.Close()
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, io.LimitReader(body, maxDownload)) // a cut archive does not open
	return errors.Join(err, f.Close())
}
