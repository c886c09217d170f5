package controlplane

import (
	"flag"
	"io"
	"os"
	"sync"

	"k8s.io/klog/v2"
)

// silenceLogs drops all but the fatal messages of the in-process components,
// unless CONTROL_PLANE_LOGS is set.
var silenceLogs = sync.OnceFunc(func() {
	if os.Getenv("CONTROL_PLANE_LOGS") != "" {
		return
	}
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	_ = flags.Set("stderrthreshold", "FATAL") // A constant that klog accepts.
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
})
