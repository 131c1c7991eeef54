package film

import "slices"

// island is an [Island] and what is needed to describe the election that it may be holding.
type island struct {
	Island
	incumbents []int // members that led when the disagreement began
	sentBefore []int // Recorder.sent at that time
}

// Disputed reports whether a node's island lacked an agreed leader at the last instant that was judged.
func (r *Recorder) Disputed(node int) bool {
	return r.islandOf[node] != nil && r.islandOf[node].Leader == Nobody
}

// Islands judges the present instant and returns its islands.
func (r *Recorder) Islands() []Island {
	r.judge()
	islands := make([]Island, len(r.islands))
	for i, is := range r.islands {
		islands[i] = is.Island
	}
	return islands
}

// judge brings the islands up to date, and closes the elections that have ended.
func (r *Recorder) judge() {
	if !r.changed && !r.rewired {
		return
	}
	r.addLinks()
	r.sentNow = nil
	news := (r.rewired || r.everWeak) && r.regroup()
	r.changed, r.rewired = false, false
	for _, is := range r.islands {
		leader := r.agreed(is.Members)
		if leader == is.Leader {
			continue
		}
		if is.Leader != Nobody {
			r.dispute(is, []int{is.Leader})
		}
		if leader != Nobody {
			r.settle(is, leader)
		}
		news = true
	}
	if news {
		r.add(Entry{Islands: r.Islands()})
	}
}

// regroup finds the islands anew and reports whether they differ.
func (r *Recorder) regroup() bool {
	old := r.islands
	r.islands = nil
	for _, members := range r.components() {
		is := r.islandOf[members[0]]
		if is == nil || !slices.Equal(is.Members, members) {
			is = r.form(members)
		}
		r.islands = append(r.islands, is)
	}
	clear(r.islandOf)
	for _, is := range r.islands {
		for _, node := range is.Members {
			r.islandOf[node] = is
		}
	}
	return !slices.Equal(old, r.islands)
}

// form makes an island out of members of former ones. After a fault its clock starts again, so that an
// election is timed from its cause. If only the use of a weak link has changed, the clock runs on.
func (r *Recorder) form(members []int) *island {
	is := &island{Island: Island{Members: members}}
	r.dispute(is, nil)
	for _, node := range members {
		former := r.islandOf[node]
		if former == nil {
			continue
		}
		if former.Leader == node || slices.Contains(former.incumbents, node) {
			is.incumbents = append(is.incumbents, node)
		}
		if !r.rewired && former.Leader == Nobody && former.Since < is.Since {
			is.Since, is.sentBefore = former.Since, former.sentBefore
		}
	}
	return is
}

func (r *Recorder) dispute(is *island, incumbents []int) {
	if r.sentNow == nil {
		r.sentNow = slices.Clone(r.sent)
	}
	is.Leader, is.Since, is.incumbents, is.sentBefore = Nobody, r.now, incumbents, r.sentNow
}

func (r *Recorder) settle(is *island, leader int) {
	if !slices.Equal(is.incumbents, []int{leader}) { // or else only a follower came, went or wavered
		r.add(Entry{Election: r.election(is, leader)})
	}
	is.Leader, is.Since, is.incumbents, is.sentBefore = leader, r.now, nil, nil
}

func (r *Recorder) election(is *island, leader int) *Election {
	packets := make([]int, len(r.cast.Kinds))
	for _, node := range is.Members {
		for kind := range packets {
			i := node*len(packets) + kind
			packets[kind] += r.sent[i] - is.sentBefore[i]
		}
	}
	yielded := slices.DeleteFunc(slices.Clone(is.incumbents), func(node int) bool { return node == leader })
	reason := r.states[leader].Reason
	if len(yielded) < len(is.incumbents) {
		reason = r.states[yielded[0]].Reason // the survivor's own reason is as old as its reign
	}
	return &Election{is.Since, leader, yielded, reason, len(is.Members), packets}
}

// agreed returns the member that every member names as leader, or Nobody.
func (r *Recorder) agreed(members []int) int {
	leader := r.states[members[0]].Leader
	dissents := func(node int) bool { return r.states[node].Leader != leader }
	if slices.ContainsFunc(members, dissents) || !slices.Contains(members, leader) {
		return Nobody
	}
	return leader
}
