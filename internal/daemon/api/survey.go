package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/doyen/doyen/internal/daemon/report"
)

// surveyRequest holds zeros for the defaults.
type surveyRequest struct {
	Probes  int     `json:"probes,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// survey needs the credential, as it spends the whole group's airtime.
func (r *routes) survey(w http.ResponseWriter, request *http.Request) {
	if err := authorize(request, r.AdminToken()); err != nil {
		fail(w, http.StatusForbidden, err.Error())
		return
	}
	var wish surveyRequest
	body := json.NewDecoder(http.MaxBytesReader(w, request.Body, maxBodyBytes))
	body.DisallowUnknownFields()
	if err := body.Decode(&wish); err != nil && !errors.Is(err, io.EOF) || request.URL.RawQuery != "" {
		fail(w, http.StatusBadRequest, fmt.Sprintf(`%v; send no body, or one such as {"probes":1000,"seconds":300}`, cmp.Or(err, errors.New("it takes no parameters"))))
		return
	}
	// A survey has a limit of its own, which is longer than the server's.
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Time{}) // at worst the answer is lost
	survey, err := r.Node.Survey(request.Context(), wish.Probes, time.Duration(wish.Seconds*float64(time.Second)))
	_ = connection.SetWriteDeadline(time.Now().Add(writeTimeout))
	if err != nil {
		fail(w, http.StatusConflict, err.Error())
		return
	}
	answer(w, http.StatusOK, report.NewSurvey(survey))
}

// Survey returns once the group has measured its links.
func (c *Client) Survey(ctx context.Context, probes int, limit time.Duration) (survey report.Survey, err error) {
	body, _ := json.Marshal(surveyRequest{probes, limit.Seconds()}) // plain data
	code, raw, err := c.exchange(ctx, http.MethodPost, "/v1/survey", body, c.token)
	if err == nil && (code != http.StatusOK || json.Unmarshal(raw, &survey) != nil) {
		err = fmt.Errorf("%s cannot survey (HTTP %d); upgrade it, or ask another node", c.addr, code)
	}
	return survey, err
}
