// Package input turns the paths on a command line into streams of text. It
// walks folders, opens archives and puts rotated files in order. A file's
// extension decides how it is opened.
package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// A File is a file on disk or in an archive.
type File struct {
	Path string

	size int64 // as stored; 0 if unknown
	open func() (io.ReadCloser, error)
}

// A Stream is one log: a file, or its rotated files, oldest first.
type Stream []File

// A Set is what a list of paths holds.
type Set struct {
	Streams []Stream

	// Problems are the paths that could not be opened, and damaged archives.
	Problems []error

	// Size is the stored size of all files, as far as it is known, and Done how
	// much of that has been read.
	Size int64
	Done atomic.Int64

	options Options
	files   []File
	onDisk  []fs.FileInfo
	folders map[string]bool
	spooled int64
	cleanup []func()
}

// Options say how paths are opened.
type Options struct {
	Stdin io.Reader

	// Twice makes every stream readable again, by copying pipes to disk.
	Twice bool
}

// Open finds the streams in paths. The caller closes the Set.
func Open(paths []string, options Options) *Set {
	s := &Set{options: options, folders: map[string]bool{}}
	for _, path := range paths {
		if path == Stdin {
			s.addPipe("standard input", func() (io.ReadCloser, error) { return io.NopCloser(options.Stdin), nil })
		} else {
			s.addPath(path, true)
		}
	}
	for _, f := range s.files {
		s.Size += f.size
	}
	s.Streams = groupRotated(s.files)
	return s
}

// Holds reports whether the set reads that file.
func (s *Set) Holds(file fs.FileInfo) bool {
	return slices.ContainsFunc(s.onDisk, func(own fs.FileInfo) bool { return os.SameFile(own, file) })
}

// Close removes the temporary files.
func (s *Set) Close() {
	for _, undo := range s.cleanup {
		undo()
	}
}

func (s *Set) problem(path string, err error) { s.Problems = append(s.Problems, pathError(path, err)) }

// pathError names the path once, whether or not err has it already.
func pathError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok && inner.Path == path {
		err = inner.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is truncated; what it held has been read")
	}
	return fmt.Errorf("%s: %w", path, err)
}

// addPath passes over pipes and devices unless they were named.
func (s *Set) addPath(path string, named bool) {
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	switch info, err := os.Stat(path); {
	case err != nil:
		s.problem(path, err)
	case info.IsDir():
		s.addFolder(path)
	case info.Mode().IsRegular():
		s.onDisk = append(s.onDisk, info)
		s.add(File{Path: path, size: info.Size(), open: open}, 0)
	case named:
		s.addPipe(path, open)
	}
}

func (s *Set) addFolder(path string) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err == nil && s.folders[resolved] {
		return // a link has led back here
	}
	s.folders[resolved] = true
	entries, err := os.ReadDir(path)
	if err != nil {
		s.problem(path, err)
	}
	for _, entry := range entries {
		s.addPath(filepath.Join(path, entry.Name()), false)
	}
}

func (s *Set) addPipe(path string, open func() (io.ReadCloser, error)) {
	f := File{Path: path, open: open}
	if s.options.Twice {
		pipe, err := open()
		if err != nil {
			s.problem(path, err)
			return
		}
		defer pipe.Close()
		content, err := s.spool(pipe)
		if err != nil {
			s.problem(path, err)
		}
		f = sectionFile(path, content)
	}
	s.add(f, 0)
}

// Text opens one of the set's files as UTF-8. Errors name the file.
func (s *Set) Text(f File) (io.ReadCloser, error) {
	stored, err := f.open()
	if err != nil {
		return nil, pathError(f.Path, err)
	}
	content, err := Decompress(f.Path, &counter{stored, &s.Done})
	if err != nil {
		_ = stored.Close()
		return nil, pathError(f.Path, err)
	}
	text := transform.NewReader(bufio.NewReaderSize(content, 64<<10), unicode.BOMOverride(transform.Nop))
	return &textFile{f.Path, text, []io.Closer{content, stored}}, nil
}

type textFile struct {
	path    string
	text    io.Reader
	closers []io.Closer
}

func (t *textFile) Read(p []byte) (int, error) {
	n, err := t.text.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
		err = pathError(t.path, err)
	}
	return n, err
}

func (t *textFile) Close() error { return errors.Join(t.closers[0].Close(), t.closers[1].Close()) }

type counter struct {
	io.Reader
	total *atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}
