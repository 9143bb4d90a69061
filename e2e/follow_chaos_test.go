package e2e

import (
	"flag"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/testing/chaos"
)

var chaosSeed = flag.Uint64("seed", 1, "the seed of the chaos test")

func TestFollowLosesNothingInChaos(t *testing.T) {
	chaos.Run(t, chaos.Plan{Program: program, Seed: *chaosSeed, Blocks: 50_000, Mishaps: 25, Pause: 400 * time.Millisecond})
}
