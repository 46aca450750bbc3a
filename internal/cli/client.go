package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"pillion/internal/background"
	"pillion/internal/config"
	"pillion/internal/door/rest"
	"pillion/internal/op"
	"pillion/internal/server"
)

// callScope is what a command reads that calls a server, and may have to start it.
const callScope = config.Launch | config.Engine | config.Remote | config.Auth

// reach returns the server that the settings name.
func (p *Program) reach(ctx context.Context, c config.Config) (op.Dispatcher, error) {
	if c.Server != "" {
		return remote(c), nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("find the working folder: %w", err)
	}
	local, err := p.local(ctx, c)
	return neighbour{local, background.Folder(c.Home), dir}, err
}

// dispatch runs one operation on that server.
func (p *Program) dispatch(ctx context.Context, c config.Config, name string, args json.RawMessage) (op.Result, error) {
	to, err := p.reach(ctx, c)
	if err != nil {
		return op.Result{}, err
	}
	return to.Dispatch(ctx, name, args)
}

// A neighbour is the state folder's server, which shares the command's working folder.
type neighbour struct {
	background.Server
	home background.Folder
	dir  string
}

func (n neighbour) Dispatch(ctx context.Context, name string, args json.RawMessage) (op.Result, error) {
	result, err := n.Server.Dispatch(op.WithCaller(ctx, op.Caller{Dir: n.dir}), name, args)
	if n.Started && op.HasCode(err, op.BrowserUnavailable) {
		// Left running, it would keep the faulty settings from being corrected.
		if _, err := n.home.Stop(ctx); err != nil {
			warn("%v", err)
		}
	}
	return result, err
}

// local returns the state folder's server, and starts it if need be.
func (p *Program) local(ctx context.Context, c config.Config) (background.Server, error) {
	build, err := background.Build(p.Version)
	if err != nil {
		return background.Server{}, err
	}
	local, err := background.Folder(c.Home).Connect(ctx, build, c)
	if err != nil {
		return background.Server{}, op.AsError(err)
	}
	if wanted := c.Browser.Profile; wanted != "" && wanted != local.Status.Browser.Profile {
		// Going on without it would lose the login that someone is about to make.
		return local, op.Errorf(op.InvalidArgument, "the running server was not started with --profile %s", wanted).
			WithHint("run `pillion stop` first; or `pillion session open %[1]s --profile %[1]s`, and give each command --session %[1]s", wanted)
	}
	if c.Browser.Extension && !local.Status.Browser.Extension {
		// Going on would act in another browser than the one that was asked for.
		return local, op.Errorf(op.InvalidArgument, "the running server was not started with --extension").WithHint("run `pillion stop` first")
	}
	if unmet := c.Unmet(local.Status.Browser); len(unmet) > 0 {
		warn("ignoring %s: the running server was started otherwise; `pillion stop` ends it", strings.Join(unmet, ", "))
	}
	return local, nil
}

// remote returns a client of the server that the settings name.
func remote(c config.Config) *rest.Client {
	if flags := c.BrowserFlags(); len(flags) > 0 {
		warn("ignoring %s: the server at %s has its own settings", strings.Join(flags, ", "), c.Server)
		if slices.Contains(flags, "--profile") {
			warn("for a profile there, run `pillion session open %[1]s --profile %[1]s`, and give each command --session %[1]s", c.Browser.Profile)
		}
	}
	token := c.AuthKey
	// The state folder's token is no other machine's business.
	if u, err := url.Parse(c.Server); token == "" && err == nil && server.IsLoopback(u.Hostname()) {
		token, _ = server.ReadToken(c.Home) // if the server wants one, it says so
	}
	return rest.NewClient(c.Server, token)
}
