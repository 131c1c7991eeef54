package api

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Guard keeps other web sites, open in the operator's browser, away from a handler on loopback.
//
// It refuses a cross-origin request that could change something. It also refuses a request that reached a
// loopback address under a foreign host name: that is how a site whose name was rebound to 127.0.0.1
// passes for the same origin. Addresses, localhost and the given names are not foreign.
func Guard(next http.Handler, names ...string) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
		if localAddr(r).Addr().IsLoopback() && foreign(host, names) {
			fail(w, http.StatusForbidden, fmt.Sprintf("the host name %.80q is not this node's; use its address, or start it with that name as --http-host", host))
			return
		}
		if origins.Check(r) != nil {
			fail(w, http.StatusForbidden, "a page from another origin may not do this")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func foreign(host string, names []string) bool {
	// Only a client that is no browser can leave the host out.
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return false
	}
	same := func(name string) bool { return strings.EqualFold(name, host) }
	return !same("localhost") && !slices.ContainsFunc(names, same)
}

// localAddr is where the request arrived.
func localAddr(r *http.Request) netip.AddrPort {
	addr, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return netip.AddrPortFrom(addr.AddrPort().Addr().Unmap(), addr.AddrPort().Port())
}
