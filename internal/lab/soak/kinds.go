package soak

import "github.com/doyen/doyen/internal/lab/scenario"

// Kind is a family of seeds.
type Kind struct {
	Name                string
	Partition, Majority func(seed uint64) *scenario.Scenario
	Mixed               func(seed uint64) *scenario.Scenario // beside the previous release; may be nil
}

// Kinds lists the families, the default first.
func Kinds() []Kind {
	return []Kind{
		{"storm", Draw, DrawMajority, DrawMixed},
		{"single", DrawSingle, DrawSingleMajority, nil},
		{"field", DrawField, DrawFieldMajority, nil},
		{"seats", DrawSeats, DrawSeatsMajority, DrawSeatsMixed},
	}
}
