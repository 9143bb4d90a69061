//go:build linux

package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
)

// generate writes the log of that name to path, unless it is there already, and
// returns its size.
func generate(path, name string) (int64, error) {
	if _, err := os.Stat(path); err != nil {
		file, err := os.Create(path + ".part")
		if err != nil {
			return 0, err
		}
		w := bufio.NewWriterSize(file, 1<<20) // keeps the first error for Flush
		err = errors.Join(write(w, name), w.Flush(), file.Sync(), file.Close(), os.Rename(file.Name(), path))
		if err != nil {
			return 0, err
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func write(w io.Writer, name string) error {
	const header = "Trace[%d]: \"x\" (10-Mar-2026 09:00:00.000) (total time: 900ms):\n"
	const whole = header + "Trace[%[1]d]: [900ms] [900ms] END\n"
	switch name {
	case "dense.log":
		return writeCaptured(w, 200_000, 0, plain)
	case "sparse.log":
		return writeCaptured(w, 2000, 1000, plain)
	case "sparse-cri.log":
		return writeCaptured(w, 2000, 1000, asCRI)
	case "sparse-json.log":
		return writeCaptured(w, 2000, 1000, asJSON)
	case "sparse.log.gz":
		compressed := gzip.NewWriter(w)
		return errors.Join(writeCaptured(compressed, 2000, 1000, plain), compressed.Close())
	case "one-line.log":
		for i := range 10_000 * *scale {
			fmt.Fprint(w, strings.Repeat("some text ", 10_000), strings.ReplaceAll(fmt.Sprintf(whole, i), "\n", " "))
		}
	case "nested.log":
		fmt.Fprintf(w, header, 1)
		for range 100_000 * *scale {
			fmt.Fprintln(w, `Trace[1]: ["x" 900ms (09:00:00.000)`)
		}
		fmt.Fprintf(w, whole, 2)
	case "headers.log":
		for i := range 1_000_000 * *scale {
			fmt.Fprintf(w, header, i)
		}
	}
	return nil
}

var (
	blockText = regexp.MustCompile(`(?m)^I.*Trace\[\d+\]: ".*\n(?:Trace\[.*\n)+`)
	number    = regexp.MustCompile(`Trace\[\d+\]`)
	auditID   = regexp.MustCompile(`audit-id:[^,]*`)
	httpLine  = regexp.MustCompile(`(?m)^I.* httplog\.go.*\n`)
)

// writeCaptured repeats the blocks of a capture with fresh ids, each after some
// lines of a request log. wrap spells one klog entry.
func writeCaptured(w io.Writer, blocks, linesBefore int, wrap func(entry string) string) error {
	captured, err := os.ReadFile("testdata/captures/v1.29/kube-apiserver.log")
	verbose, verboseErr := os.ReadFile("testdata/captures/v1.30-v4/kube-apiserver.log")
	if err := errors.Join(err, verboseErr); err != nil {
		return err
	}
	var templates, lines []string
	for _, block := range blockText.FindAllString(string(captured), -1) {
		numbered := number.ReplaceAllString(block, "Trace[@number]")
		templates = append(templates, wrap(auditID.ReplaceAllString(numbered, "audit-id:@id")))
	}
	for _, line := range httpLine.FindAllString(string(verbose), -1) {
		lines = append(lines, wrap(line))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range blocks * *scale {
		for range linesBefore {
			_, _ = io.WriteString(w, lines[random.IntN(len(lines))])
		}
		id := fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x",
			random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.IntN(1<<12), random.Int64N(1<<48))
		block := strings.ReplaceAll(templates[i%len(templates)], "@id", id)
		_, _ = io.WriteString(w, strings.ReplaceAll(block, "@number", fmt.Sprint(random.Int32())))
	}
	return nil
}

func plain(entry string) string { return entry }

func asCRI(entry string) (lines string) {
	for line := range strings.Lines(entry) {
		lines += "2026-12-25T" + entry[len("I1225 "):len("I1225 16:38:06.404389")] + "123Z stderr F " + line
	}
	return lines
}

func asJSON(entry string) string {
	header, message, _ := strings.Cut(strings.TrimSuffix(entry, "\n"), "] ")
	quoted, _ := json.Marshal(message) // a string always marshals
	return fmt.Sprintf(`{"ts":1798216686404.389,"caller":%q,"msg":%s,"v":2}`+"\n",
		header[strings.LastIndexByte(header, ' ')+1:], quoted)
}
