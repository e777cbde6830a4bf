package metrics

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
)

var buildInfo = factory.NewGaugeVec(prometheus.GaugeOpts{
	Name: "ownerfix_build_info", Help: "Always 1. The labels say which build is running.",
}, []string{"version", "goversion"})

// SetBuildInfo publishes the manager's version.
func SetBuildInfo(version string) { buildInfo.WithLabelValues(version, runtime.Version()).Set(1) }
