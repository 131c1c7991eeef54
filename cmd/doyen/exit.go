package main

import "errors"

// Exit statuses. Beside a command, Doyen's failures take those of env and timeout, so that a caller can tell
// them from the command's own.
const (
	statusFailure    = 1
	statusUsage      = 2
	statusElsewhere  = 75 // EX_TEMPFAIL of sysexits.h
	statusOwnFailure = 125
)

// errSilent goes with a status that needs no message, or whose message is in the log already.
var errSilent = errors.New("see the exit status")

// statusError is an error that is no fault of usage. All others are: cobra's and the configuration's.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

// failure gives err, unless it is nil, the status of a plain failure.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return statusError{statusFailure, err}
}

func exitStatus(err error) int {
	if e, ok := errors.AsType[statusError](err); ok {
		return e.status
	}
	return statusUsage
}
