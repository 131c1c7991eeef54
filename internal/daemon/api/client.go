package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/doyen/doyen/internal/daemon/report"
)

const (
	clientTimeout = 5 * time.Second
	maxAnswer     = 16 << 20 // room for the status of the largest group
)

// Client talks to one daemon, directly: a proxy would hide who the local user is, and see the token.
type Client struct {
	addr  string
	token string
	http  *http.Client
}

// NewClient takes the daemon's HOST:PORT, and its admin token or "".
func NewClient(addr, token string) *Client {
	return &Client{addr, token, &http.Client{
		Transport:     &http.Transport{DialContext: (&net.Dialer{Timeout: clientTimeout}).DialContext},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Status also returns the answer as it came, with any fields that a newer daemon has added.
func (c *Client) Status(ctx context.Context) (report.Status, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	return c.call(ctx, http.MethodGet, "/v1/status", nil, "")
}

// Resign returns once the node has stepped down. The heir may be empty.
func (c *Client) Resign(ctx context.Context, heir string) (report.Status, error) {
	body, _ := json.Marshal(resignation{heir}) // plain data
	status, _, err := c.call(ctx, http.MethodPost, "/v1/resign", body, c.token)
	return status, err
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, token string) (status report.Status, raw []byte, err error) {
	code, raw, err := c.exchange(ctx, method, path, body, token)
	if err == nil && (code != http.StatusOK || json.Unmarshal(raw, &status) != nil || status.Node == "") {
		return status, nil, fmt.Errorf("%s answers (HTTP %d), but not as a Doyen node; check --http", c.addr, code)
	}
	return status, raw, err
}

// exchange turns a refusal into an error, and leaves any other answer to the caller.
func (c *Client) exchange(ctx context.Context, method, path string, body []byte, token string) (code int, raw []byte, err error) {
	target := url.URL{Scheme: "http", Host: c.addr, Path: path}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, fmt.Errorf("no answer from %s (%w); start the node, or give its address with --http", c.addr, errors.Unwrap(err))
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if raw, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer)); err != nil {
		return 0, nil, fmt.Errorf("reading the answer of %s: %w", c.addr, err)
	}
	var refusal failure
	if json.Unmarshal(raw, &refusal) == nil && refusal.Error != "" {
		return 0, nil, errors.New(report.Printable(refusal.Error))
	}
	return response.StatusCode, raw, nil
}
