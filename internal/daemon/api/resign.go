package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/doyen/doyen"
)

type resignation struct {
	To string `json:"to,omitempty"`
}

// resign answers with the status once the node has stepped down.
func (r *routes) resign(w http.ResponseWriter, request *http.Request) {
	if err := authorize(request, r.AdminToken()); err != nil {
		fail(w, http.StatusForbidden, err.Error())
		return
	}
	wish, err := readResignation(w, request)
	if err != nil {
		fail(w, http.StatusBadRequest, fmt.Sprintf(`%v; send no body, or {"to":"ID"}`, err))
		return
	}
	// The drain has a limit of its own, --stop-timeout, which may be longer than the server's.
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Time{}) // at worst the answer is lost
	err = r.Node.ResignTo(request.Context(), wish.To)
	_ = connection.SetWriteDeadline(time.Now().Add(writeTimeout))

	switch leader := r.Node.State().Leader; {
	case err == nil:
		answer(w, http.StatusOK, r.status())
	case errors.Is(err, doyen.ErrNotLeader) && leader != "":
		fail(w, http.StatusConflict, fmt.Sprintf("%v; ask %s, which does", err, leader))
	default:
		fail(w, http.StatusConflict, err.Error())
	}
}

// readResignation refuses what it does not know: a misspelt heir must not become no heir.
func readResignation(w http.ResponseWriter, request *http.Request) (resignation, error) {
	query := request.URL.Query()
	wish := resignation{To: query.Get("to")}
	if query.Del("to"); len(query) > 0 {
		return wish, errors.New(`the only parameter is "to"`)
	}
	body := json.NewDecoder(http.MaxBytesReader(w, request.Body, maxBodyBytes))
	body.DisallowUnknownFields()
	if err := body.Decode(&wish); err != nil && !errors.Is(err, io.EOF) {
		return wish, err
	}
	return wish, nil
}
