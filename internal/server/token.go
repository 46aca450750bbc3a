package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TokenFile returns the path of the generated token in a state folder.
func TokenFile(home string) string {
	return filepath.Join(home, "token")
}

// ReadToken returns the state folder's token.
func ReadToken(home string) (string, error) {
	content, err := os.ReadFile(TokenFile(home))
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("the token file %s is empty; delete it to get a new token", TokenFile(home))
	}
	return token, nil
}

// EnsureToken returns the state folder's token, and makes one if there is none.
// Processes that race to make it all get the same one.
func EnsureToken(home string) (string, error) {
	token, err := ReadToken(home)
	if !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	if err := createToken(home); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("make a token: %w", err)
	}
	return ReadToken(home)
}

func createToken(home string) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(home, "token-*") // private to the user
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = fmt.Fprintln(draft, rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// A link appears whole and, unlike a rename, never replaces the winner's file.
	return os.Link(draft.Name(), TokenFile(home))
}
