package result

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether a host, in lower case and without port or brackets, stands for the machine itself. It looks up no name.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // the zero address is no loopback
	return address.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
