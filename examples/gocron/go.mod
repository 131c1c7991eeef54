module github.com/doyen/doyen/examples/gocron

go 1.26.0

require (
	github.com/go-co-op/gocron/v2 v2.23.2
	github.com/doyen/doyen v0.0.0
)

require (
	github.com/google/uuid v1.6.0 // indirect
	github.com/jonboulle/clockwork v0.5.0 // indirect
	github.com/robfig/cron/v3 v3.0.1 // indirect
	golang.org/x/net v0.65.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace github.com/doyen/doyen => ../..
