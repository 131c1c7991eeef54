package bounded

import "runtime"

// SpareThread comes before the start of a child process. Go forks with vfork, which holds the calling thread until
// the child's exec. If that were the only thread allowed to run Go code, a slow disk would halt the whole node.
func SpareThread() {
	const most = 4 // each keeps caches of its own
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(min(max(runtime.NumCPU(), 2), most))
	}
}
