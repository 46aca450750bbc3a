package chrome

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// unzip unpacks at most limit bytes into dir, and writes nothing outside it.
// It keeps modes and symbolic links, which a macOS application is built of.
func unzip(archive *zip.Reader, dir string, limit uint64) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range archive.File {
		// The reader fails an entry that is longer than it says.
		if entry.UncompressedSize64 > limit {
			return errors.New("the archive unpacks to too many bytes")
		}
		limit -= entry.UncompressedSize64
		if err := unpack(root, entry); err != nil {
			return fmt.Errorf("unpack %s: %w", entry.Name, err)
		}
	}
	return nil
}

func unpack(root *os.Root, entry *zip.File) error {
	name, mode := path.Clean(entry.Name), entry.Mode()
	if mode.IsDir() {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()

	if mode&fs.ModeSymlink != 0 {
		link, err := io.ReadAll(io.LimitReader(content, 4<<10))
		if err != nil {
			return err
		}
		// Links that only lead down cannot be chained to lead out.
		target := string(link)
		if !filepath.IsLocal(target) || slices.Contains(strings.Split(target, "/"), "..") {
			return errors.New("the link leads out of its folder")
		}
		return root.Symlink(target, name)
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm()&0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
