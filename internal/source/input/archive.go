package input

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxArchiveDepth = 4

	// maxSpool bounds the temporary files together.
	maxSpool = 64 << 30
)

// listerOf returns what lists an archive's members, or nil for any other file.
func listerOf(path string) func(path string, content *io.SectionReader) ([]File, error) {
	switch strings.ToLower(filepath.Ext(Uncompressed(path))) {
	case ".tar":
		return listTar
	case ".zip":
		return listZip
	}
	return nil
}

// IsArchive reports whether a file's extension says that it holds other files.
func IsArchive(path string) bool { return listerOf(path) != nil }

// add takes a file, or the members of an archive.
func (s *Set) add(f File, depth int) {
	list := listerOf(f.Path)
	if list == nil {
		s.files = append(s.files, f)
		return
	}
	if depth == maxArchiveDepth {
		s.problem(f.Path, fmt.Errorf("refused: archives are nested more than %d deep", maxArchiveDepth))
		return
	}
	content, err := s.randomAccess(f)
	var members []File
	if content != nil {
		var listErr error
		if members, listErr = list(f.Path, content); err == nil {
			err = listErr
		}
	}
	if err != nil {
		s.problem(f.Path, err)
	}
	slices.SortStableFunc(members, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	for _, member := range members {
		s.add(member, depth+1)
	}
}

// randomAccess returns an archive's content, and as much as there is of a
// damaged one's. Rotated files can be in any order in it, so one that cannot be
// read in place is unpacked into a single temporary file.
func (s *Set) randomAccess(f File) (*io.SectionReader, error) {
	stored, err := f.open()
	if err != nil {
		return nil, err
	}
	_, compression := splitCompression(f.Path)
	if at, ok := stored.(io.ReaderAt); ok && compression == "" && f.size > 0 {
		s.cleanup = append(s.cleanup, func() { _ = stored.Close() })
		return io.NewSectionReader(at, 0, f.size), nil
	}
	defer stored.Close()
	content, err := Decompress(f.Path, stored)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return s.spool(content)
}

// spool copies r to a temporary file, and returns what arrived even on error.
func (s *Set) spool(r io.Reader) (*io.SectionReader, error) {
	file, err := os.CreateTemp("", "klog2otel-")
	if err != nil {
		return io.NewSectionReader(strings.NewReader(""), 0, 0), err
	}
	// Where an open file can be removed, it then vanishes however the program ends.
	removed := os.Remove(file.Name()) == nil
	s.cleanup = append(s.cleanup, func() {
		if _ = file.Close(); !removed {
			_ = os.Remove(file.Name())
		}
	})
	size, err := io.Copy(file, io.LimitReader(r, maxSpool-s.spooled))
	if s.spooled += size; s.spooled == maxSpool {
		err = fmt.Errorf("refused: the inputs need more than %d GiB of temporary space; unpack it first", maxSpool>>30)
	}
	return io.NewSectionReader(file, 0, size), err
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

func sectionFile(path string, content *io.SectionReader) File {
	return File{Path: path, size: content.Size(), open: func() (io.ReadCloser, error) {
		return section{io.NewSectionReader(content, 0, content.Size())}, nil
	}}
}

// memberPath is only ever shown and matched, never opened.
func memberPath(archive, name string) string {
	return archive + "/" + strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "./")
}

func listTar(path string, content *io.SectionReader) (members []File, err error) {
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		switch {
		case err == io.EOF:
			return members, checkTarEnd(content)
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return members, err
		case header.Typeflag == tar.TypeGNUSparse:
			return members, fmt.Errorf("%q is stored as a sparse file: unpack the archive first", header.Name)
		case header.Typeflag == tar.TypeReg:
			offset, _ := content.Seek(0, io.SeekCurrent) // cannot fail
			size := min(header.Size, content.Size()-offset)
			members = append(members, sectionFile(memberPath(path, header.Name), io.NewSectionReader(content, offset, size)))
		}
	}
}

// checkTarEnd notices a cut between two members, which archive/tar lets pass.
func checkTarEnd(content *io.SectionReader) error {
	var last [512]byte
	if _, err := content.ReadAt(last[:], content.Size()-int64(len(last))); err != nil || last != [512]byte{} {
		return io.ErrUnexpectedEOF
	}
	return nil
}

func listZip(path string, content *io.SectionReader) (members []File, err error) {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		if members = salvageZip(path, content); len(members) > 0 {
			err = io.ErrUnexpectedEOF
		}
		return members, err
	}
	for _, f := range archive.File {
		if f.Mode().IsRegular() {
			members = append(members, File{Path: memberPath(path, f.Name), size: int64(f.UncompressedSize64), open: f.Open})
		}
	}
	return members, nil
}
