package input

import (
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// splitCompression returns the extension that says how a file is compressed, if
// it is, and the name that the file would have without.
func splitCompression(path string) (plain, extension string) {
	extension = filepath.Ext(path)
	plain = strings.TrimSuffix(path, extension)
	switch extension = strings.ToLower(extension); extension {
	case ".gz", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".7z", ".rar":
		return plain, extension
	case ".tgz":
		return plain + ".tar", ".gz"
	case ".tzst":
		return plain + ".tar", ".zst"
	case ".txz":
		return plain + ".tar", ".xz"
	}
	return path, ""
}

// Decompress returns the content of a file, by the extension of its path.
// Closing the result does not close stored.
func Decompress(path string, stored io.Reader) (io.ReadCloser, error) {
	switch _, extension := splitCompression(path); extension {
	case "":
		return io.NopCloser(stored), nil
	case ".gz":
		content, err := gzip.NewReader(stored)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return content, err
	case ".zst", ".zstd":
		const maxWindow = 128 << 20 // as the zstd command allows
		content, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return content.IOReadCloser(), nil
	case ".bz2":
		return io.NopCloser(bzip2.NewReader(stored)), nil
	default:
		return nil, fmt.Errorf("%s files are not supported: unpack it first", extension)
	}
}

// Uncompressed returns the name that a file had before it was compressed, or
// path itself if its extension says that it is not.
func Uncompressed(path string) string {
	plain, _ := splitCompression(path)
	return plain
}
