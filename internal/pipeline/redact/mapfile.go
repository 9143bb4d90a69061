package redact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/klog2otel/klog2otel/internal/output"
)

// A MapFile holds the real label for each pseudonym, as a JSON object. A run
// adds to it, so the file still explains what earlier runs gave out.
type MapFile struct {
	path   string
	labels map[string]string
	saved  int
}

var isPseudonym = regexp.MustCompile(`^(` + labelMark + `|` + addressMark + `)[a-z2-7]{8}$`).MatchString

// OpenMap reads the map at path, if there is one yet. It fails if the path
// cannot be written, or holds anything else.
func OpenMap(path string) (*MapFile, error) {
	m := &MapFile{path: path, labels: map[string]string{}}
	if err := m.read(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	m.saved = len(m.labels)
	draft, err := output.Create(path)
	if err != nil {
		return nil, err
	}
	draft.Discard()
	return m, nil
}

func (m *MapFile) read() error {
	notMap := fmt.Errorf("%s is there already, and is no map of pseudonyms", m.path)
	if info, err := os.Stat(m.path); err == nil && !info.Mode().IsRegular() {
		return notMap
	}
	file, err := os.Open(m.path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	if err := decoder.Decode(&m.labels); err != nil && !errors.Is(err, io.EOF) || m.labels == nil || decoder.More() {
		return notMap
	}
	for pseudonym := range m.labels {
		if !isPseudonym(pseudonym) {
			return notMap
		}
	}
	return nil
}

// Remember makes r add each pseudonym to m. Call it before r hides anything.
func (r *Redactor) Remember(m *MapFile) { r.mapping = m.labels }

// Save writes the file, for its owner alone, if anything was added.
func (m *MapFile) Save() error {
	if len(m.labels) == m.saved {
		return nil
	}
	file, err := output.CreatePrivate(m.path)
	if err != nil {
		return err
	}
	defer file.Discard()
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(m.labels); err != nil {
		return err
	}
	return file.Commit()
}
