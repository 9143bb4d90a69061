package input

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
)

// A localHeader precedes each member of a zip archive.
type localHeader struct {
	Signature               [4]byte
	_, _, Method, _, _      uint16
	_, StoredSize, _        uint32
	NameLength, ExtraLength uint16
}

var localSignature = [4]byte{'P', 'K', 3, 4}

// salvageZip lists a zip archive that has lost its directory, which is at the
// end, by walking from one member to the next.
func salvageZip(path string, content *io.SectionReader) (members []File) {
	for offset := int64(0); ; {
		rest := io.NewSectionReader(content, offset, content.Size()-offset)
		var header localHeader
		if binary.Read(rest, binary.LittleEndian, &header) != nil || header.Signature != localSignature {
			return members
		}
		name := make([]byte, header.NameLength)
		if _, err := io.ReadFull(rest, name); err != nil {
			return members
		}
		offset += int64(binary.Size(header)) + int64(header.NameLength) + int64(header.ExtraLength)
		rest = io.NewSectionReader(content, offset, max(0, content.Size()-offset))

		member := sectionFile(memberPath(path, string(name)), io.NewSectionReader(rest, 0, int64(header.StoredSize)))
		if header.Method == zip.Deflate {
			member.size = deflatedSize(rest)
			member.open = func() (io.ReadCloser, error) {
				return flate.NewReader(io.NewSectionReader(rest, 0, rest.Size())), nil
			}
		}
		members = append(members, member)

		// A descriptor of one of several lengths may follow the data.
		after := make([]byte, 32)
		n, _ := content.ReadAt(after, offset+member.size)
		skip := bytes.Index(after[:n], localSignature[:])
		if skip < 0 {
			return members
		}
		offset += member.size + int64(skip)
	}
}

// deflatedSize finds where the data ends: a writer that streams leaves the size
// out of the header.
func deflatedSize(data *io.SectionReader) int64 {
	buffered := bufio.NewReader(data)
	_, _ = io.Copy(io.Discard, flate.NewReader(buffered)) // reading the member reports any error
	read, _ := data.Seek(0, io.SeekCurrent)
	return read - int64(buffered.Buffered())
}
