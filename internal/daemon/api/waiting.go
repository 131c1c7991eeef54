package api

import (
	"fmt"
	"net/http"

	"github.com/doyen/doyen/internal/daemon/metrics"
	"github.com/doyen/doyen/internal/daemon/report"
)

// Waiting stands in for [Handler] while the node cannot start yet. The status's Problem says why.
func Waiting(status func() report.Status, hosts []string) http.Handler {
	mux := http.NewServeMux()
	for _, post := range []string{"/leader", "/seat/{name...}"} {
		mux.HandleFunc(post, func(w http.ResponseWriter, _ *http.Request) { answerHolder(w, "", false) })
	}
	// Nothing is stuck, and a restart would not help.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", metrics.ContentType)
		fmt.Fprint(w, metrics.Sample{Status: status()}.Text())
	})
	guarded := func(pattern string, handler http.HandlerFunc) { mux.Handle(pattern, Guard(handler, hosts...)) }
	guarded("GET /v1/status", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, status()) })
	guarded("/", func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusServiceUnavailable, status().Problem) })
	return withHeaders(mux)
}
