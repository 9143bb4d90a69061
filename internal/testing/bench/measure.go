//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

type cost struct {
	wall, cpu time.Duration
	peak      int64  // resident bytes
	said      string // the last line on stderr
}

// median keeps the highest peak of all the runs.
func median(costs []cost) cost {
	peak := slices.MaxFunc(costs, func(a, b cost) int { return cmp.Compare(a.peak, b.peak) }).peak
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	middle := costs[len(costs)/2]
	middle.peak = peak
	return middle
}

// measure runs a command in dir. Its output goes to a file, because GNU grep
// stops at the first match when it writes to /dev/null.
func measure(dir, name string, args ...string) (cost, error) {
	out, err := os.CreateTemp(*folder, "out-")
	if err != nil {
		return cost{}, err
	}
	defer out.Close() //nolint:errcheck // nobody reads it
	if err := os.Remove(out.Name()); err != nil {
		return cost{}, err
	}
	// Linux starts a child's peak at its parent's, so forget what generating took.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return cost{}, err
	}
	var stderr strings.Builder
	command := exec.Command(name, args...)
	command.Dir, command.Stdout, command.Stderr = dir, out, &stderr
	began := time.Now()
	err = command.Run()
	wall, said := time.Since(began), strings.TrimSpace(stderr.String())
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w: %s", name, err, said)
	}
	state := command.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss << 10
	return cost{wall, state.UserTime() + state.SystemTime(), peak, said[strings.LastIndexByte(said, '\n')+1:]}, nil
}
