package watchdog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// stats describes the processes that still exist.
func stats(pids []int) (found []procfs.ProcStat) {
	for _, pid := range pids {
		if p, err := procfs.NewProc(pid); err == nil {
			if stat, err := p.Stat(); err == nil {
				found = append(found, stat)
			}
		}
	}
	return found
}

// processes lists the ids of the processes that pass the filter.
func processes(filter func(procfs.Proc) bool) (pids []int) {
	all, _ := procfs.AllProcs() // the callers look again, and Supported has found /proc
	for _, p := range all {
		if filter(p) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// childLister gives the ids of a process's children.
type childLister func(parent int) []int

// children prefers the kernel's own lists, whose cost does not grow with the host's other processes.
// Small kernels are built without them.
func children() childLister {
	if _, err := os.Stat("/proc/thread-self/children"); err == nil {
		return listedChildren
	}
	return scanChildren()
}

func listedChildren(parent int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func scanChildren() childLister {
	byParent := map[int][]int{}
	for _, p := range stats(processes(func(procfs.Proc) bool { return true })) {
		byParent[p.PPID] = append(byParent[p.PPID], p.PID)
	}
	return func(parent int) []int { return byParent[parent] }
}

// descendants lists the processes below root, parents first.
func descendants(root int, childrenOf childLister) []procfs.ProcStat {
	found := stats([]int{root})
	for i := 0; i < len(found); i++ {
		parent := found[i]
		below := stats(childrenOf(parent.PID))
		// Any of these ids may have passed to a stranger meanwhile, and so may the parent's.
		if stillThere(parent) {
			found = append(found, slices.DeleteFunc(below, func(p procfs.ProcStat) bool { return p.PPID != parent.PID })...)
		}
	}
	return found[min(1, len(found)):]
}

// stillThere reports whether a listed process still owns its id, going by its start time.
func stillThere(listed procfs.ProcStat) bool {
	now := stats([]int{listed.PID})
	return len(now) == 1 && now[0].Starttime == listed.Starttime
}

// send signals a listed process, and never a later owner of its id: FindProcess pins the present owner
// with a pidfd before the check.
func send(listed procfs.ProcStat, signal syscall.Signal) {
	pinned, err := os.FindProcess(listed.PID)
	if err != nil {
		return
	}
	defer func() { _ = pinned.Release() }()
	if stillThere(listed) {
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
		strays := stats(processes(marked))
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
