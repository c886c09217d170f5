package main

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit is where the heap stops doubling between collections. A
// cluster that needs more still gets it, at up to twice the CPU time.
const softMemoryLimit = 3584 << 20

// ballast is never written, so it uses no physical memory. It counts as live heap, which saves a small
// cluster hundreds of collections while YAML is parsed.
var ballast []byte //nolint:unused // Being reachable is its use.

func tuneGarbageCollector() {
	ballast = make([]byte, 64<<20)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}
