// Package api is the daemon's HTTP interface, and a client for it.
package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/events"
	"github.com/doyen/doyen/internal/daemon/metrics"
	"github.com/doyen/doyen/internal/daemon/report"
)

// stuckAfter is how late the node's timers may run before /healthz fails.
const stuckAfter = 5 * time.Second

// Options is what the routes serve.
type Options struct {
	Node    *doyen.Node
	Journal *events.Journal
	Page    http.Handler // at GET /
	Version string
	Hosts   []string // see [Guard]

	// These are asked at each request, since their answers change.
	AdminToken   func() string
	LogLinesLost func() uint64
	ReloadFailed func() bool
	Problem      func() string // trouble that the node cannot know of; may be nil
}

type routes struct {
	Options
	mode    doyen.Mode
	streams chan struct{} // a slot for each open event stream
}

// Handler serves every route.
func Handler(o Options) http.Handler {
	r := &routes{o, o.Node.Status().Mode, make(chan struct{}, maxStreams)}
	mux := http.NewServeMux()
	// Load balancers and scrapers send any Host, so these go unguarded. They change nothing.
	mux.HandleFunc("GET /leader", r.leader)
	mux.HandleFunc("OPTIONS /leader", r.leader)
	mux.HandleFunc("GET /healthz", r.healthz)
	mux.HandleFunc("GET /metrics", r.metrics)

	guarded := func(pattern string, handler http.HandlerFunc) { mux.Handle(pattern, Guard(handler, o.Hosts...)) }
	guarded("GET /v1/status", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, r.status()) })
	guarded("GET /v1/events", r.events)
	guarded("GET /v1/events/recent", r.recent)
	guarded("POST /v1/resign", r.resign)
	guarded("POST /v1/survey", r.survey)
	if o.Page != nil {
		guarded("GET /{$}", o.Page.ServeHTTP)
	}
	return withHeaders(mux)
}

func withHeaders(mux http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, request)
	})
}

func (r *routes) status() report.Status {
	status := r.Node.Status()
	if r.Problem != nil {
		if problem := r.Problem(); !strings.Contains(status.Problem, problem) {
			status.Problem = strings.TrimSuffix(problem+"; "+status.Problem, "; ")
		}
	}
	return report.NewStatus(status, time.Now(), r.Version)
}

func (r *routes) leader(w http.ResponseWriter, _ *http.Request) {
	answerLeader(w, r.Node.State())
}

func answerLeader(w http.ResponseWriter, state doyen.State) {
	code := http.StatusServiceUnavailable
	if state.Role == doyen.Leader {
		code = http.StatusOK
	}
	answer(w, code, struct {
		Name string `json:"name"`
	}{state.Leader})
}

func (r *routes) healthz(w http.ResponseWriter, _ *http.Request) {
	if lag := r.Node.Lag(); lag > stuckAfter {
		http.Error(w, "the node's timers are "+report.Brief(lag)+" late", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (r *routes) metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", metrics.ContentType)
	fmt.Fprint(w, metrics.Sample{
		Status: r.status(), Events: r.Journal.Counts(), LogLinesLost: r.LogLinesLost(), ReloadFailed: r.ReloadFailed(),
	}.Text())
}

func (r *routes) recent(w http.ResponseWriter, _ *http.Request) {
	answer(w, http.StatusOK, append([]report.Event{}, r.Journal.Recent()...))
}

func answer[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// failure is the body of every refusal.
type failure struct {
	Error string `json:"error"`
}

func fail(w http.ResponseWriter, code int, why string) { answer(w, code, failure{why}) }
