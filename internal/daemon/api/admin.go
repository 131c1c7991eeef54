package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"os"
	"strings"
)

// authorized is for a route that changes something.
func (r *routes) authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if err := authorize(request, r.AdminToken()); err != nil {
			fail(w, http.StatusForbidden, err.Error())
			return
		}
		next(w, request)
	}
}

// authorize lets through the holder of the admin token, and the local owner: a program on this host that
// runs as root or as the daemon's user, and so could just as well send it a signal.
func authorize(r *http.Request, token string) error {
	if header := r.Header.Get("Authorization"); header != "" {
		scheme, offered, _ := strings.Cut(header, " ")
		if token == "" {
			return errors.New("this node takes no token; start it with --admin-token-file")
		}
		if !strings.EqualFold(scheme, "Bearer") || !sameSecret(strings.TrimSpace(offered), token) {
			return errors.New("the token is wrong; send the one in this node's --admin-token-file as 'Authorization: Bearer TOKEN'")
		}
		return nil
	}
	if relayed(r) || !fromOwner(r) {
		return errors.New("only root or the daemon's user may do this, on its Linux host and with no browser or proxy between; others need the token in --admin-token-file")
	}
	return nil
}

// sameSecret compares digests, so that its time tells nothing of the secret's length either.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// relayed spots a browser or a proxy. Its socket may be the owner's, but it speaks for somebody else.
func relayed(r *http.Request) bool {
	for _, header := range []string{"Origin", "Sec-Fetch-Site", "Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"} {
		if len(r.Header.Values(header)) > 0 {
			return true
		}
	}
	return false
}

func fromOwner(r *http.Request) bool {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return false
	}
	uid, local := socketOwner(client, localAddr(r))
	return local && (uid == 0 || uid == os.Geteuid())
}
