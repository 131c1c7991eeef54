package stage

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/doyen/doyen/internal/daemon/api"
	"github.com/doyen/doyen/internal/web"
	"github.com/doyen/doyen/internal/web/film"
)

const (
	frameEvery      = 50 * time.Millisecond
	writeTimeout    = 10 * time.Second
	maxCommandBytes = 1 << 10
)

// Handler serves the page, its stream and its commands, to the page's own origin only.
func (s *Stage) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", web.DemoPage())
	mux.HandleFunc("GET /frames", s.stream)
	mux.HandleFunc("POST /command", s.command)
	origins := http.NewCrossOriginProtection()
	return api.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Guard lets other origins read. Here they may not, but for following a link to the page.
		asWrite := *r
		asWrite.Method = http.MethodPost
		if r.Header.Get("Sec-Fetch-Dest") != "document" && origins.Check(&asWrite) != nil {
			http.Error(w, "a page from another origin may not use the demo", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	}))
}

func (s *Stage) command(w http.ResponseWriter, r *http.Request) {
	var c command
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCommandBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&c)
	if err == nil {
		err = s.obey(c)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// frame is what has happened since the last one. An empty frame still tells the time.
type frame struct {
	Now     film.Time     `json:"now"`
	Opening *opening      `json:"opening,omitempty"` // the entries then start from nothing
	Desk    *desk         `json:"desk,omitempty"`
	Entries []film.Entry  `json:"entries,omitempty"`
	Packets []film.Packet `json:"packets,omitempty"`
}

type opening struct {
	Take  int64     `json:"take"`
	Cast  film.Cast `json:"cast"`
	Links [][2]int  `json:"links"`
}

// viewer is what one page has been sent.
type viewer struct {
	bookmark
	desk *desk
}

func (s *Stage) nextFrame(v *viewer) frame {
	s.mu.Lock()
	t, current := s.take, s.desk
	s.mu.Unlock()
	entries, packets, afresh := t.since(&v.bookmark)
	f := frame{Now: t.now(), Entries: entries, Packets: packets}
	if afresh {
		f.Opening = &opening{t.number, t.cast, t.setup.links()}
	}
	if v.desk != current {
		f.Desk, v.desk = current, current
	}
	return f
}

// stream sends frames as server-sent events. It holds no lock while it writes.
func (s *Stage) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	connection := http.NewResponseController(w)
	var v viewer
	for {
		line, _ := json.Marshal(s.nextFrame(&v)) // plain data
		// A failure of either call also fails the flush.
		_ = connection.SetWriteDeadline(time.Now().Add(writeTimeout))
		fmt.Fprintf(w, "data: %s\n\n", line)
		if connection.Flush() != nil {
			return
		}
		select {
		case <-time.After(frameEvery):
		case <-r.Context().Done():
			return
		case <-s.closed:
			return
		}
	}
}
