package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // for digest
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	user = 65532
	tag  = "local"
)

var schema = specs.Versioned{SchemaVersion: 2}

// pack returns an archive of one image for Linux with each architecture's program,
// and the digest that a registry will know it by.
func pack(programs map[string][]byte) (archive []byte, id digest.Digest) {
	var l layout
	index := oci.Index{Versioned: schema, MediaType: oci.MediaTypeImageIndex}
	for _, architecture := range slices.Sorted(maps.Keys(programs)) {
		index.Manifests = append(index.Manifests, l.addImage(architecture, programs[architecture]))
	}
	named := l.addBlob(index.MediaType, marshal(index))
	named.Annotations = map[string]string{
		oci.AnnotationRefName:      tag,
		"io.containerd.image.name": "docker.io/library/klog2otel:" + tag, // what a kubelet makes of klog2otel:local
	}
	index.Manifests = []oci.Descriptor{named}
	return tarOf(append([]file{
		{name: oci.ImageLayoutFile, content: marshal(oci.ImageLayout{Version: oci.ImageLayoutVersion})},
		{name: oci.ImageIndexFile, content: marshal(index)},
		{name: "blobs/"},
		{name: "blobs/sha256/"},
	}, l.blobs...)), named.Digest
}

type layout struct{ blobs []file }

func (l *layout) addBlob(mediaType string, content []byte) oci.Descriptor {
	id := digest.FromBytes(content)
	l.blobs = append(l.blobs, file{name: path.Join("blobs/sha256", id.Encoded()), content: content})
	return oci.Descriptor{MediaType: mediaType, Digest: id, Size: int64(len(content))}
}

// addImage lays the files out as the Dockerfile does.
func (l *layout) addImage(architecture string, program []byte) oci.Descriptor {
	layer := tarOf([]file{
		{name: "etc/"},
		{name: "etc/ssl/"},
		{name: "etc/ssl/certs/"},
		{name: "etc/ssl/certs/ca-certificates.crt", content: rootCertificates()},
		{name: "klog2otel", content: program, executable: true},
		{name: "tmp/", owner: user},
		{name: "var/"},
		{name: "var/lib/"},
		{name: "var/lib/klog2otel/", owner: user},
	})
	platform := oci.Platform{OS: "linux", Architecture: architecture}
	config := oci.Image{
		Platform: platform,
		Config:   oci.ImageConfig{User: fmt.Sprintf("%d:%d", user, user), Entrypoint: []string{"/klog2otel"}},
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
	}
	manifest := l.addBlob(oci.MediaTypeImageManifest, marshal(oci.Manifest{
		Versioned: schema,
		MediaType: oci.MediaTypeImageManifest,
		Config:    l.addBlob(oci.MediaTypeImageConfig, marshal(config)),
		Layers:    []oci.Descriptor{l.addBlob(oci.MediaTypeImageLayerGzip, gzipped(layer))},
	}))
	manifest.Platform = &platform
	return manifest
}

// rootCertificates leaves out those that Mozilla trusts only in part, which PEM cannot say.
func rootCertificates() (certificates []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			block := pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate}
			certificates = append(certificates, pem.EncodeToMemory(&block)...)
		}
	}
	return certificates
}

// A file is a folder if its name ends in a slash.
type file struct {
	name       string
	content    []byte
	owner      int
	executable bool
}

func tarOf(files []file) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		header := tar.Header{Name: f.name, Size: int64(len(f.content)), Mode: 0o644, Uid: f.owner, Gid: f.owner}
		if f.executable || strings.HasSuffix(f.name, "/") {
			header.Mode = 0o755
		}
		must(w.WriteHeader(&header))
		_, err := w.Write(f.content)
		must(err)
	}
	must(w.Close())
	return out.Bytes()
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(content)
	must(errors.Join(err, w.Close()))
	return out.Bytes()
}

func marshal[T oci.Index | oci.Manifest | oci.Image | oci.ImageLayout](document T) []byte {
	text, err := json.Marshal(document)
	must(err)
	return text
}

// must is for writes to memory, which only a mistake in this file can fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
