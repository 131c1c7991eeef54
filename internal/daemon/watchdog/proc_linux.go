package watchdog

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// processes lists the processes that pass the filter. Those that end meanwhile are left out.
func processes(filter func(procfs.Proc) bool) []procfs.ProcStat {
	all, _ := procfs.AllProcs() // the callers look again, and Supported has found /proc
	var found []procfs.ProcStat
	for _, p := range all {
		if !filter(p) {
			continue
		}
		if stat, err := p.Stat(); err == nil {
			found = append(found, stat)
		}
	}
	return found
}

// descendants lists the processes below root, parents first.
func descendants(root int) []procfs.ProcStat {
	children := map[int][]procfs.ProcStat{}
	for _, p := range processes(func(procfs.Proc) bool { return true }) {
		children[p.PPID] = append(children[p.PPID], p)
	}
	found := children[root]
	delete(children, root)
	for i := 0; i < len(found); i++ {
		parent := found[i]
		for _, child := range children[parent.PID] {
			// A child older than its parent belongs to an earlier owner of the parent's id.
			if child.Starttime >= parent.Starttime {
				found = append(found, child)
			}
		}
		delete(children, parent.PID)
	}
	return found
}

// send signals a listed process, and never a later owner of its id: FindProcess pins the present owner
// with a pidfd, and the start time then shows whether that is the one listed.
func send(listed procfs.ProcStat, signal syscall.Signal) {
	pinned, err := os.FindProcess(listed.PID)
	if err != nil {
		return
	}
	defer func() { _ = pinned.Release() }()
	p, err := procfs.NewProc(listed.PID)
	if err != nil {
		return
	}
	if now, err := p.Stat(); err == nil && now.Starttime == listed.Starttime {
		_ = pinned.Signal(signal) // a survivor is listed again
	}
}

// killMarked kills every process that has mark in its environment, and waits until they are gone.
func killMarked(mark string) error {
	marked := func(p procfs.Proc) bool {
		env, _ := p.Environ() // unreadable once the process is dead
		return slices.Contains(env, mark)
	}
	giveUp := time.Now().Add(killLimit)
	// A process shows no environment in the middle of an exec, so one clean round is not enough.
	for clean := 0; clean < 2; time.Sleep(killRound) {
		strays := processes(marked)
		if clean++; len(strays) == 0 {
			continue
		}
		if clean = 0; time.Now().After(giveUp) {
			return fmt.Errorf("process %d (%q) of the command has survived SIGKILL for %v", strays[0].PID, strays[0].Comm, killLimit)
		}
		for _, p := range strays {
			send(p, syscall.SIGKILL)
		}
	}
	return nil
}
