package redact

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
)

// A Mapping holds the real label for each pseudonym. A run adds to what its
// file had, so the file still explains what earlier runs gave out.
type Mapping map[string]string

var isPseudonym = regexp.MustCompile(`^(` + labelMark + `|` + addressMark + `)[a-z2-7]{8}$`).MatchString

// ReadMapping returns an empty Mapping if the file is empty or not there yet. It
// fails if the file holds anything else, which must then not be written over.
func ReadMapping(path string) (Mapping, error) {
	m, other := Mapping{}, errors.New(path+" is there already, and is no map of pseudonyms")
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, other
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	decoder := json.NewDecoder(file)
	if err := decoder.Decode(&m); err != nil && !errors.Is(err, io.EOF) || m == nil || decoder.More() {
		return nil, other
	}
	for pseudonym := range m {
		if !isPseudonym(pseudonym) {
			return nil, other
		}
	}
	return m, nil
}

// Write writes a JSON object, with one member on each line.
func (m Mapping) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(m)
}

// Remember makes r add each pseudonym to m. Call it before r hides anything.
func (r *Redactor) Remember(m Mapping) { r.mapping = m }
