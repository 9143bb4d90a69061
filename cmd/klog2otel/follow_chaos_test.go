package main

import (
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/testing/chaos"
)

// The long run is in e2e.
func TestFollowLosesNothingInChaos(t *testing.T) {
	t.Parallel()
	chaos.Run(t, chaos.Plan{Program: "klog2otel", Seed: 1, Blocks: 2000, Mishaps: 3, Pause: 200 * time.Millisecond})
}
