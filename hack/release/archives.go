package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// writeArchives also writes checksums.txt, in the form that sha256sum --check reads.
func (r release) writeArchives(output io.Writer, binaries []binary) error {
	var checksums bytes.Buffer
	for _, b := range binaries {
		entries, err := r.readEntries(b, filepath.Base(b.path), "LICENSE")
		if err != nil {
			return err
		}
		name, pack := b.formatArtifactName(".tar.gz"), packTarGzip
		if b.os == "windows" {
			name, pack = b.formatArtifactName(".zip"), packZip
		}
		var archive bytes.Buffer
		if err := pack(&archive, entries, r.date); err != nil {
			return fmt.Errorf("packing %s: %w", name, err)
		}
		if err := r.writeArtifact(output, name, archive.Bytes()); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	}
	return r.writeArtifact(output, "checksums.txt", checksums.Bytes())
}

func (r release) writeArtifact(output io.Writer, name string, content []byte) error {
	path := filepath.Join(r.outputDirectory, name)
	if err := os.WriteFile(path, content, regularFileMode); err != nil {
		return err
	}
	fmt.Fprintln(output, "Wrote", path)
	return nil
}
