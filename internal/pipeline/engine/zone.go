package engine

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
)

// ParseZone reads the name of a zone, or an offset from UTC.
func ParseZone(name string) (*time.Location, error) { return filter.ParseZone(name) }
