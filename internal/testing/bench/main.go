//go:build linux

// Command bench measures klog2otel beside grep, on logs that it generates from
// testdata. "make bench" runs it; docs/performance.md has the method.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	program = flag.String("program", "klog2otel", "the program to measure")
	folder  = flag.String("folder", "", "keep the logs here, and reuse them (default: a temporary folder)")
	scale   = flag.Int("scale", 1, "multiply the size of the logs")
	runs    = flag.Int("runs", 11, "report the median of this many runs")
	only    = flag.String("only", "", "run the cases that match this expression")
	receive = flag.Bool("receive", false, "be the receiver that only decodes")
)

// A benchmark times a command on a log, beside a yardstick.
type benchmark struct {
	log       string
	command   string
	yardstick string // grep, zgrep, receiver or none
}

var benchmarks = []benchmark{
	{"sparse.log", "convert", "grep"},
	{"sparse-cri.log", "convert", "grep"},
	{"sparse-json.log", "convert", "grep"},
	{"sparse.log.gz", "convert", "zgrep"},
	{"sparse.log", "show", "grep"},
	{"dense.log", "summary", "grep"},
	{"dense.log", "convert", "grep"},
	{"dense.log", "show", "grep"},
	{"dense.log", "replay", "receiver"},
	{"one-line.log", "convert", ""},
	{"nested.log", "convert", ""},
	{"headers.log", "convert", ""},
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	run := runAll
	if *receive {
		run = serve
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func runAll() (err error) {
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if *folder == "" {
		if *folder, err = os.MkdirTemp("", "klog2otel-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(*folder) //nolint:errcheck // the figures stand all the same
	}
	fmt.Println("| log | MB | command | time | CPU | peak MiB | yardstick | ratio |\n|---|--:|---|--:|--:|--:|---|--:|")
	for _, b := range benchmarks {
		if !chosen.MatchString(b.log + " " + b.command) {
			continue
		}
		if err := b.run(); err != nil {
			return fmt.Errorf("%s %s: %w", b.command, b.log, err)
		}
	}
	return nil
}

func (b benchmark) run() error {
	path := filepath.Join(*folder, fmt.Sprint("x", *scale, "-", b.log))
	size, err := generate(path, b.log)
	if err != nil {
		return err
	}
	// The two take turns, so that a busy spell slows both. The first turn only
	// warms the page cache.
	var ours, theirs []cost
	for range 1 + *runs {
		our, their, err := b.once(path)
		if err != nil {
			return err
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	our, their := median(ours[1:]), median(theirs[1:])
	against := " | "
	if b.yardstick != "" {
		against = fmt.Sprintf("%s %.2fs | %.1f",
			b.yardstick, their.wall.Seconds(), our.wall.Seconds()/their.wall.Seconds())
	}
	fmt.Printf("| %s | %d | `%s` | %.2fs | %.2fs | %d | %s |\n",
		b.log, size/1e6, b.command, our.wall.Seconds(), our.cpu.Seconds(), our.peak>>20, against)
	return nil
}

func (b benchmark) once(path string) (our, their cost, err error) {
	if b.yardstick == "receiver" {
		return replay(path)
	}
	if our, err = measure(*program, b.command, path); err == nil && b.yardstick != "" {
		their, err = measure(b.yardstick, "-F", "Trace[", path)
	}
	return our, their, err
}

type cost struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes
}

// median keeps the highest peak of all the runs.
func median(costs []cost) cost {
	peak := slices.MaxFunc(costs, func(a, b cost) int { return cmp.Compare(a.peak, b.peak) }).peak
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	middle := costs[len(costs)/2]
	middle.peak = peak
	return middle
}

// measure runs a command with its output going to a new file.
func measure(name string, args ...string) (cost, error) {
	out, err := os.CreateTemp(*folder, "out-")
	if err != nil {
		return cost{}, err
	}
	defer out.Close() //nolint:errcheck // nobody reads it
	if err := os.Remove(out.Name()); err != nil {
		return cost{}, err
	}
	var stderr strings.Builder
	command := exec.Command(name, args...)
	command.Stdout, command.Stderr = out, &stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		return cost{}, fmt.Errorf("%w: %s", err, &stderr)
	}
	state := command.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss << 10
	return cost{time.Since(began), state.UserTime() + state.SystemTime(), peak}, nil
}
