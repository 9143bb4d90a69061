package testlog

import (
	"github.com/klog2otel/klog2otel/internal/request"
	"github.com/klog2otel/klog2otel/internal/source"
	"github.com/klog2otel/klog2otel/spans"
)

// Facts returns the facts of a trace, as the engine hands them to an analysis.
func Facts(t *spans.Trace) *request.Facts { return request.Of(t, &source.Process{}) }
