package chrome

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

const installTimeout = 30 * time.Minute

// A packageManager can install Chromium, or on Windows and macOS, Chrome.
type packageManager struct {
	program string
	asRoot  bool
	steps   []string
	// extra may fail, since not every release has the package.
	extra string
}

const aptInstall = "env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "

// packageManagers are listed by GOOS. On Ubuntu, apt's chromium installs the snap.
var packageManagers = map[string][]packageManager{
	"linux": {
		{"apt-get", true, []string{"apt-get update", aptInstall + "chromium fonts-liberation"}, aptInstall + "chromium-headless-shell"},
		{"dnf", true, []string{"dnf install -y chromium"}, ""},
		{"apk", true, []string{"apk add --no-cache chromium"}, "apk add --no-cache chromium-headless-shell"},
		{"pacman", true, []string{"pacman -S --needed --noconfirm chromium"}, ""},
		{"zypper", true, []string{"zypper --non-interactive install chromium"}, ""},
	},
	"darwin": {
		{"brew", false, []string{"brew install --cask google-chrome"}, ""},
	},
	"windows": {
		{"winget", false, []string{"winget install --exact --id Google.Chrome --accept-source-agreements --accept-package-agreements"}, ""},
	},
}

// Install gets a browser unless there is one: the system's package, or else
// Chrome for Testing in o.Home. It writes what it does to out.
func Install(ctx context.Context, o Options, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	return installer{
		out:      out,
		find:     func() (string, error) { return Find(o) },
		managers: packageManagers[runtime.GOOS],
		isRoot:   os.Geteuid() == 0,
		download: func(ctx context.Context) error {
			return download(ctx, releasesURL, platforms[runtime.GOOS+"/"+runtime.GOARCH], o.Home, out)
		},
	}.install(ctx)
}

// An installer holds what installing needs from the machine.
type installer struct {
	out      io.Writer
	find     func() (string, error)
	managers []packageManager
	isRoot   bool
	download func(context.Context) error
}

func (in installer) install(ctx context.Context) error {
	path, err := in.find()
	if err == nil {
		fmt.Fprintln(in.out, "a browser is already installed:", path)
	}
	if !errors.Is(err, ErrNotFound) {
		return err
	}

	if err = in.installPackage(ctx); err == nil {
		path, err = in.find()
	}
	if err != nil {
		fmt.Fprintln(in.out, "the system's packages gave no browser:", err)
		if err := in.download(ctx); err != nil {
			return fmt.Errorf("download Chrome for Testing: %w; install Chrome, Chromium or Edge yourself", err)
		}
		if path, err = in.find(); err != nil {
			return err
		}
	}
	fmt.Fprintf(in.out, "installed %s; `pillion doctor` checks it\n", path)
	return nil
}

func (in installer) installPackage(ctx context.Context) error {
	for _, m := range in.managers {
		if onPath(m.program) {
			return in.installWith(ctx, m)
		}
	}
	return errors.New("there is no known package manager")
}

func (in installer) installWith(ctx context.Context, m packageManager) error {
	var sudo string
	if m.asRoot && !in.isRoot {
		if !onPath("sudo") {
			return fmt.Errorf("%s needs root, and there is no sudo", m.program)
		}
		sudo = "sudo "
	}
	for _, step := range m.steps {
		if err := in.run(ctx, sudo+step); err != nil {
			return err
		}
	}
	if m.extra != "" && in.run(ctx, sudo+m.extra) != nil {
		fmt.Fprintln(in.out, "going on without the headless shell")
	}
	return nil
}

func (in installer) run(ctx context.Context, line string) error {
	fmt.Fprintln(in.out, "$", line)
	words := strings.Fields(line)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = in.out, in.out
	cmd.WaitDelay = exitTimeout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
