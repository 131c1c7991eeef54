package failover

// Figure takes one number from a trial. Times are in seconds.
type Figure func(Result) float64

// The figures, named after the fields of a [Result].
var (
	Start        Figure = func(r Result) float64 { return r.Start.Seconds() }
	Elected      Figure = func(r Result) float64 { return r.Elected.Seconds() }
	Agreed       Figure = func(r Result) float64 { return r.Agreed.Seconds() }
	Messages     Figure = func(r Result) float64 { return float64(r.Messages) }
	Repairs      Figure = func(r Result) float64 { return float64(r.Repairs) }
	Bytes        Figure = func(r Result) float64 { return float64(r.Bytes) }
	FalseLeaders Figure = func(r Result) float64 { return float64(r.FalseLeaders) }
	Leaderless   Figure = func(r Result) float64 { return r.Leaderless.Seconds() }
)
