package server

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"pillion/internal/guard"
)

// A Port is a TCP listener that the browser may not reach.
type Port struct {
	net.Listener
	Address netip.AddrPort
}

// Listen opens a port, or any free one for 0, and bans it in addresses.
func Listen(ctx context.Context, host string, port int, addresses *guard.Addresses) (Port, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return Port{}, fmt.Errorf("%w; choose another address with --host and --port", err)
	}
	address := netip.MustParseAddrPort(listener.Addr().String())
	addresses.AddListener(address)
	return Port{Listener: listener, Address: address}, nil
}

// Exposed reports whether other machines can reach the port.
func (p Port) Exposed() bool {
	return !p.Address.Addr().IsLoopback()
}

// URL returns the address at which a client on this machine reaches the port.
func (p Port) URL() string {
	if p.Address.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", p.Address.Port())
	}
	return "http://" + p.Address.String()
}
