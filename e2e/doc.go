// Package e2e tests real `doyen run` processes on Linux: on loopback where that is enough, and in network
// namespaces, which take root, where the network must break.
//
// The tests assert outcomes and their order. Times come from the benchmarks:
//
//	go test ./e2e -run '^$' -bench . -benchtime 20x
package e2e
