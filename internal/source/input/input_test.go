package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

type member struct{ name, content string }

func compressed(text string, newWriter func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func gzipOf(text string) string {
	return compressed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zstdOf(text string) string {
	return compressed(text, func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z })
}

func xzOf(text string) string {
	small := xz.WriterConfig{DictCap: 4096, BlockSize: 700}
	return compressed(text, func(w io.Writer) io.WriteCloser { x, _ := small.NewWriter(w); return x })
}

func tarOf(members ...member) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		_ = w.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.content))})
		_, _ = io.WriteString(w, m.content)
	}
	_ = w.Close()
	return out.String()
}

func zipOf(members ...member) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		file, _ := w.Create(m.name)
		_, _ = io.WriteString(file, m.content)
	}
	_ = w.Close()
	return out.String()
}

// inFolder makes a new current folder that holds these files.
func inFolder(t *testing.T, files ...member) {
	t.Chdir(t.TempDir())
	for _, f := range files {
		if err := os.WriteFile(f.name, []byte(f.content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// readAll returns the text of the set's streams with | between them, and all that went wrong.
func readAll(set *Set) (string, error) {
	var streams []string
	problems := errors.Join(set.Problems...)
	for _, stream := range set.Streams {
		var all strings.Builder
		for _, file := range stream {
			text, err := set.Text(file)
			if err == nil {
				_, err = io.Copy(&all, text)
				err = errors.Join(err, text.Close())
			}
			problems = errors.Join(problems, err)
		}
		streams = append(streams, all.String())
	}
	return strings.Join(streams, "|"), problems
}

func read(paths ...string) (string, error) {
	set := Open(paths, Options{})
	defer set.Close()
	return readAll(set)
}

func TestEveryFormatGivesItsText(t *testing.T) {
	const text = "é\n"
	log := member{"a.log", text}
	for name, content := range map[string]string{
		"a.log": text, "bom.log": "\uFEFF" + text, "utf16.log": "\xff\xfe\xe9\x00\n\x00",
		"a.log.gz": gzipOf(text), "a.log.zst": zstdOf(text), "a.log.xz": xzOf(text), "A.XZ": xzOf(text),
		"two-streams.xz": xzOf("é") + xzOf("\n") + "\x00\x00\x00\x00",
		"a.tar":          tarOf(log), "a.zip": zipOf(log), "a.tgz": gzipOf(tarOf(log)), "a.tzst": zstdOf(tarOf(log)),
		"a.txz": xzOf(tarOf(log)), "a.tar.xz": xzOf(tarOf(log)),
		"nested.zip": zipOf(member{"../inner.txz", xzOf(tarOf(member{"a.log.xz", xzOf(text)}))}),
	} {
		inFolder(t, member{name, content})
		for _, path := range []string{name, "."} {
			if got, err := read(path); got != text || err != nil {
				t.Errorf("%s through %s: %q, %v", name, path, got, err)
			}
		}
	}
}

func TestRotatedFilesAreOneStream(t *testing.T) {
	for _, names := range [][3]string{
		{"0.log.20260101-000000.gz", "0.log.20260101-010000", "0.log"},
		{"2.log.20260101-000000.gz", "2.log", "10.log"},
		{"api-20260101-000000.log.gz", "api-20260102-000000.log", "api.log"},
		{"audit-2026-01-01T00-00-00.000.log.gz", "audit-2026-01-02T00-00-00.000.log", "audit.log"},
		{"syslog.10.gz", "syslog.9", "syslog"},
		{"messages-20260101.gz", "messages-20260108", "messages"},
	} {
		files := []member{
			{names[2], "3"}, {names[0], gzipOf("1")}, {names[1], "2"}, {"0.log.20260101-010000.tmp", "2"},
		}
		check := func(paths ...string) {
			if got, err := read(paths...); got != "123" || err != nil {
				t.Errorf("%s through %s: %q, %v", names, paths, got, err)
			}
		}
		inFolder(t, files...)
		if err := os.Symlink(".", "loop"); err != nil {
			t.Fatal(err)
		}
		check(".")
		check(names[2], names[1], names[0])
		inFolder(t, member{"a.tgz", gzipOf(tarOf(files...))}, member{"a.zip", zipOf(files...)})
		check("a.tgz")
		check("a.zip")
	}
}

func TestACutFileIsReportedAndGivesWhatItHeld(t *testing.T) {
	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintln(&lines, i*i*i)
	}
	text := lines.String()
	archive := tarOf(member{"a.log", text})
	for name, content := range map[string]string{
		"a.gz": gzipOf(text), "a.xz": xzOf(text), "a.tgz": gzipOf(archive), "a.txz": xzOf(archive),
		"a.tar": archive[:len(archive)-1023], // without the blocks that mark its end
	} {
		inFolder(t)
		var got string
		for size := range len(content) {
			err := os.WriteFile(name, []byte(content[:size]), 0o600)
			if err != nil {
				t.Fatal(err)
			}
			got, err = read(name)
			if !strings.HasPrefix(text, got) || !strings.Contains(fmt.Sprint(err), name+": it is truncated") {
				t.Errorf("%s, cut to %d of %d bytes, gives %d bytes: %v", name, size, len(content), len(got), err)
			}
		}
		if got != text {
			t.Errorf("%s without its last byte gives only %d bytes", name, len(got))
		}
	}
}

func TestUnreadableInputDoesNotStopTheRest(t *testing.T) {
	nested := zipOf(member{"a.log", "deep"})
	for range maxArchiveDepth {
		nested = zipOf(member{"a.zip", nested})
	}
	for _, c := range []struct{ name, content, want string }{
		{"a.gz", "just some text", "^a.gz: gzip: invalid header"},
		{"a.xz", "just some text", "^a.xz: xz: "},
		{"a.zip", nested[:len(nested)-9], "^a.zip: it is cut or damaged, and none of it was read"},
		{"a.zip", nested, "nested more than 4 deep"},
		{"a.7z", "", "^a.7z: .7z files are not supported"},
	} {
		inFolder(t, member{c.name, c.content}, member{"good.log", "good"})
		got, err := read(c.name, "good.log")
		if strings.Trim(got, "|") != "good" || !regexp.MustCompile(c.want).MatchString(fmt.Sprint(err)) {
			t.Errorf("want %s: %q, %v", c.want, got, err)
		}
	}
	if got, err := read("no-such.log", "good.log"); got != "good" || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with a missing file: %q, %v", got, err)
	}
}

func TestUnsupportedFilesThatNobodyNamedAreSkipped(t *testing.T) {
	inFolder(t, member{"a.7z", "x"}, member{"b.tar", tarOf(member{"c.tar.lz4", "x"}, member{"d.log", "good"})})
	set := Open([]string{"."}, Options{})
	defer set.Close()
	got, err := readAll(set)
	if got != "good" || err != nil || len(set.Skipped) != 2 || set.Skipped[1].Path != "b.tar/c.tar.lz4" {
		t.Errorf("%q, %v; skipped %v", got, err, set.Skipped)
	}
}

func TestAPipeCanBeReadTwiceAndLeavesNoFile(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	set := Open([]string{Stdin}, Options{Stdin: strings.NewReader("text"), Twice: true})
	for range 2 {
		if got, err := readAll(set); got != "text" || err != nil {
			t.Errorf("%q, %v", got, err)
		}
	}
	set.Close()
	left, _ := filepath.Glob(filepath.Join(os.Getenv("TMPDIR"), "*"))
	if len(left) > 0 || set.Done.Load() != 2*int64(len("text")) {
		t.Errorf("%d bytes were counted, and %q left behind", set.Done.Load(), left)
	}
}
